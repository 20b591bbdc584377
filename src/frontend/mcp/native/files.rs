//! The arguments that several tools share. A hub offers none of those that name files.

use std::{path::PathBuf, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    checkout::{ScriptOptions, Workspace},
    domain::{
        Content,
        error::{Error, Result},
        limits,
    },
    engine::ops::task::Attachment,
    frontend::mcp::{arguments::Arguments, call::Call},
};

#[derive(Deserialize, JsonSchema)]
pub struct Dir {
    /// The checkout, if not the project's.
    dir: Option<PathBuf>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Attach {
    /// Paths of files.
    #[serde(default)]
    attach: Vec<PathBuf>,
}

#[derive(Deserialize, JsonSchema)]
pub struct DryRun {
    #[serde(default)]
    pub dry_run: bool,
}

pub fn workspace<'a>(call: &'a Call, arguments: &mut Arguments) -> Result<Workspace<'a>> {
    Ok(Workspace { dir: arguments.take::<Dir>()?.dir, ..own_workspace(call) })
}

/// The checkout that the server runs in.
pub fn own_workspace<'a>(call: &'a Call) -> Workspace<'a> {
    Workspace { client: &call.client, dir: None, project: call.settings.project.as_ref() }
}

/// Calls `run` with the options for checks and set-up. A model cannot choose the sandbox.
pub fn with_script_options<T>(
    call: &Call,
    limit: Option<Duration>,
    run: impl FnOnce(&ScriptOptions) -> T,
) -> T {
    let is_cancelled = &|| call.is_cancelled();
    run(&ScriptOptions { limit, sandbox: None, worktrees: None, tell: &|_| (), is_cancelled })
}

pub fn attachments(arguments: &mut Arguments) -> Result<Vec<Attachment>> {
    let paths = arguments.take::<Attach>()?.attach;
    limits::check_count("attachments", paths.len(), limits::LIST_ITEMS)?;
    let read = |path: &PathBuf| {
        let subject = format!("the attachment {}", path.display());
        let unreadable = |cause| Error::io(format!("read {subject}"), &cause);
        let metadata = path.metadata().map_err(unreadable)?;
        // A pipe or a device might never end, and `/dev/stdin` is this server's own input.
        if !metadata.is_file() {
            return Err(Error::invalid(
                format!("{subject} is not a plain file"),
                "Give a file's path.",
            ));
        }
        limits::check_size(
            &subject,
            usize::try_from(metadata.len()).unwrap_or(usize::MAX),
            limits::ARTIFACT_BYTES,
        )?;
        let name = path.file_name().and_then(|name| name.to_str()?.parse().ok());
        Ok(Attachment {
            name,
            kind: None,
            content: Content(std::fs::read(path).map_err(unreadable)?),
        })
    };
    paths.iter().map(read).collect()
}

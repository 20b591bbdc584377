//! The arguments that name files on the server's machine. A hub offers none of them.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    checkout::Workspace,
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

pub fn workspace<'a>(call: &'a Call, arguments: &mut Arguments) -> Result<Workspace<'a>> {
    Ok(Workspace { client: &call.client, dir: arguments.take::<Dir>()?.dir })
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

//! Showing a model a delivered patch, so that no large file can hide the others.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    files::own_workspace,
    page::{BRIEF_QUOTE_CHARS, Paging},
};
use crate::{
    checkout::patch_files::PatchFile,
    domain::{error::Result, text::preview},
    engine::ops::task::TaskRecord,
    frontend::{mcp::call::Call, view},
};

/// How many files a preview lists. Paging lists all of them.
const LISTED_FILES: usize = 60;
const GOAL_COLUMNS: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub struct Paths {
    /// Only these files, directories or globs of the diff.
    #[serde(default)]
    pub paths: Vec<String>,
}

/// The list of files, and then each file's part of the patch. The shortest parts come first, and
/// each is previewed by itself.
pub fn show(call: &Call, task: &TaskRecord, paths: &[String], paging: &Paging) -> Result<String> {
    let patch = own_workspace(call).delivered_patch(task)?;
    let mut files = PatchFile::choose(PatchFile::all(&patch.0), paths, Path::new(""))?;
    files.sort_by_key(|file| file.bytes.len());
    call.memory.note(task.number, |held| held.shown_delivery = task.delivery.clone());
    let writer = task.holder.as_deref().unwrap_or("its last holder");
    paging.show(call, BRIEF_QUOTE_CHARS, |text| {
        text.line(format!("Task {}: {}", task.number, preview(&task.goal, GOAL_COLUMNS)));
        text.heading_by("The files that it changes, smallest change first", writer);
        view::diff::stat(text, &files, if paging.is_asked() { usize::MAX } else { LISTED_FILES });
        text.line(r#"To read only some of them, add "paths"."#);
        let title =
            format!("The patch of delivery {}", task.delivery.as_deref().unwrap_or_default());
        text.heading_by(&title, writer);
        for file in &files {
            text.quote(&String::from_utf8_lossy(&patch.0[file.bytes.clone()]), "  ");
        }
        if files.is_empty() && paths.is_empty() {
            text.quote(&String::from_utf8_lossy(&patch.0), "  ");
        }
        view::task::next(text, task);
    })
}

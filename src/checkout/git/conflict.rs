//! The error for a patch that cannot be merged.

use super::paths::list_paths;
use crate::domain::{
    TaskStep,
    error::{Code, Error},
    phrase::phrase,
};

/// A conflict with what has been committed. The error has the fact `committed`.
pub(super) fn conflict_with_head(paths: Vec<String>) -> Error {
    conflict_with_commits("HEAD", paths)
}

pub fn conflict_with_commits(commits: &str, paths: Vec<String>) -> Error {
    let hint = phrase![
        "Send it back, with its changes on the branch's newest commit: ",
        TaskStep::Rebase.on_unnamed_task(),
        ". Or merge it by hand, commit that, and record it: ",
        TaskStep::ApplyResolved.on_unnamed_task(),
        "."
    ];
    Error { hint, ..conflict(commits, paths) }.with("committed", true)
}

/// A conflict with the user's own changes.
pub(super) fn conflict(with: &str, paths: Vec<String>) -> Error {
    let place = list_paths(&paths);
    Error::new(
        Code::Conflict,
        format!("the patch conflicts with {with}, in {place}; nothing was changed"),
        phrase![
            "Set your own changes there aside and apply again, or ask for a new patch with ",
            TaskStep::Reject.on_unnamed_task(),
            "."
        ],
    )
    .with("files", paths)
}

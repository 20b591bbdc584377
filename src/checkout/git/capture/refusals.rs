//! The errors for work that cannot be delivered as it is.

use crate::{
    checkout::git::paths::list_paths,
    domain::{
        Fence, TaskStep,
        error::{Code, Error, Result},
        phrase::{Phrase, option, phrase},
    },
};

/// Fails with `unsupported_change` if there are any `paths` with the `problem`.
pub fn refuse(problem: &str, paths: Vec<String>, hint: impl Into<Phrase>) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    Err(Error::new(Code::UnsupportedChange, format!("{problem}: {}", list_paths(&paths)), hint)
        .with("files", paths))
}

pub fn refuse_nested_repositories(paths: Vec<String>) -> Result<()> {
    let hint = phrase![
        "Leave it out with ",
        option("exclude"),
        ", or make it a submodule with `git submodule add`. To send its files, copy them to a \
         directory that is not a repository."
    ];
    refuse("a patch cannot carry a nested repository", paths, hint)
}

pub fn empty_patch(why: &str) -> Error {
    let hint = phrase![
        "Check that you are in the right checkout. To answer without a patch, use ",
        TaskStep::ReplyReady(Fence::None).on_unnamed_task(),
        "."
    ];
    Error::new(Code::EmptyPatch, format!("{why}, so there is no patch to submit"), hint)
}

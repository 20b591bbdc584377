//! The error for a patch that cannot be merged.

use super::paths::list_paths;
use crate::domain::{
    TaskStep,
    error::{Code, Error},
    phrase::phrase,
};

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

//! repo-task-proof-loop's folders, `.agent/tasks/<id>/`. They can be used without a log.

mod document;
mod folder;
mod init;
mod record;

#[cfg(any(test, fuzzing))]
pub use self::document::{Document, EVIDENCE, VERDICT};
pub use self::folder::Folder;

//! The verbs that need both the log and a git checkout. The command line, MCP and the launcher
//! share them.

mod apply;
mod check;
mod file_kinds;
pub mod git;
mod key_patterns;
mod place;
mod submit;
mod task_worktree;
mod verify;
mod workspace;

pub use self::{
    apply::{AppliedTask, ApplyOptions, ApplyResult},
    place::{Place, PlaceOptions},
    submit::{SubmitOptions, Submitted},
    verify::{CheckOptions, has_checks},
    workspace::Workspace,
};

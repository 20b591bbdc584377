//! The verbs that need both the log and a git checkout. The command line, MCP and the launcher
//! share them.

mod apply;
mod check;
pub mod git;
mod place;
mod submit;
mod task_worktree;
mod verify;
mod workspace;

pub use self::{
    apply::{AppliedTask, ApplyOptions, ApplyResult},
    place::{Place, PlaceOptions},
    verify::{CheckOptions, has_checks},
    workspace::Workspace,
};

//! The verbs that need both the log and a git checkout. The command line, MCP and the launcher
//! share them.

mod apply;
mod checks;
mod file_kinds;
pub mod git;
mod key_patterns;
mod patterns;
mod place;
pub mod project;
mod scripts;
mod submit;
mod task_worktree;
mod verify;
mod workspace;
pub mod worktrees;

pub use self::{
    apply::{AppliedTask, ApplyOptions, ApplyResult},
    checks::{Checked, has_checks},
    place::{Place, PlaceOptions},
    scripts::{ScriptOptions, describe_sandbox},
    submit::{SubmitOptions, Submitted},
    workspace::Workspace,
};

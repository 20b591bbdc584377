//! The verbs that need both the log and a git checkout. The command line, MCP and the launcher
//! share them.

mod apply;
mod checks;
mod clash;
pub mod commit_audit;
mod commit_message;
mod file_kinds;
pub mod git;
mod key_patterns;
pub mod patch_files;
mod patterns;
mod place;
pub mod plan;
pub mod project;
pub mod receipt;
mod resolved;
mod rework;
mod scripts;
mod steering;
mod submit;
mod task_start;
mod task_worktree;
mod verify;
mod workspace;
pub mod worktrees;

pub use self::{
    apply::{AppliedTask, ApplyOptions, ApplyResult},
    checks::{Check, Checked, Checks, NotRun, has_checks},
    clash::Clash,
    commit_message::commit_message,
    place::{Place, PlaceOptions},
    scripts::{ScriptOptions, ScriptRunner, describe_sandbox},
    submit::{SubmitOptions, Submitted},
    workspace::Workspace,
};

//! Trees, patches and worktrees, made by running the `git` program. Git is never run through a
//! shell, or while the log's write lock is held.

mod apply;
mod base;
mod capture;
mod change;
mod command;
mod commit;
mod config;
mod conflict;
mod delivery;
mod files;
mod index;
mod index_lock;
mod journal;
mod operation;
mod paths;
mod reflog;
mod repo;
mod safeguards;
mod scratch;
mod staging;
mod start_tree;
mod status;
mod submodules;
mod temp_dir;
mod temp_worktree;
pub mod trailers;
mod working_tree;
mod worktree;

pub use self::{
    apply::Plan,
    capture::{CaptureOptions, Captured, Choices, LeftOut, Remarks, capture, check_patch},
    change::Change,
    command::{OLDEST_VERSION, REPOSITORY_VARIABLES, version},
    delivery::Delivery,
    repo::Repo,
    start_tree::{Applied, StartTree},
    temp_worktree::TempWorktree,
};

//! Trees, patches and worktrees, made by running the `git` program. Git is never run through a
//! shell, or while the log's write lock is held.

mod apply;
mod capture;
mod command;
mod commit;
mod conflict;
mod delivery;
mod files;
mod journal;
mod repo;
mod scratch;
mod start_tree;
mod temp_worktree;
pub mod trailers;
mod worktree;

pub use self::{
    apply::Plan,
    capture::{Captured, capture, check_patch},
    command::{OLDEST_VERSION, REPOSITORY_VARIABLES, version},
    delivery::Delivery,
    repo::Repo,
    scratch::Change,
    start_tree::{Applied, StartTree},
    temp_worktree::TempWorktree,
};

//! Trees, patches and worktrees, made by running the `git` program. Git is never run through a
//! shell, or while the log's write lock is held.

mod apply;
mod base;
mod branch;
mod capture;
mod change;
mod command;
mod commit;
mod config;
mod conflict;
mod delivery;
pub mod files;
mod filling;
mod history;
mod included_files;
mod index;
mod index_lock;
mod journal;
mod kept_changes;
mod merges;
mod operation;
mod origin;
pub mod patch_syntax;
pub mod paths;
mod reflog;
mod remote;
mod repo;
mod review_commit;
mod safeguards;
pub mod same_change;
mod scratch;
mod set_up_files;
mod staging;
mod stand_in;
mod start_tree;
mod status;
mod submodules;
mod temp_dir;
pub mod trailers;
mod tree_files;
mod tree_to_check;
mod working_tree;
mod worktree;

pub use self::{
    apply::Plan,
    branch::LocalBranch,
    capture::{CaptureOptions, Captured, Choices, LeftOut, Remarks, capture, check_patch},
    change::Change,
    command::{OLDEST_VERSION, REPOSITORY_VARIABLES, version},
    conflict::conflict_with_commits,
    delivery::{Delivery, PatchEnds},
    filling::Filling,
    merges::{Merges, MovedPatch},
    origin::Origin,
    remote::Remote,
    repo::Repo,
    start_tree::{Applied, StartTree},
    temp_dir::TempDir,
    tree_files::{TreeFiles, remove_any},
    tree_to_check::TreeToCheck,
};

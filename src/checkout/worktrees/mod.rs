//! Worktrees that build: set up for an agent or a check, and reused if the project has a file.

mod agent_worktree;
mod kept_files;
mod listing;
mod preparation;
mod review_worktree;
mod slot;

pub use self::{
    agent_worktree::AgentWorktree,
    listing::{Listed, WorktreeState, list, remove},
    preparation::Unprepared,
    review_worktree::ReviewWorktree,
    slot::{LastUse, Slot, Use, Work, plain_name, root_dir},
};

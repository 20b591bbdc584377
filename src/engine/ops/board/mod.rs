//! What the board shows: every task by its state, or one task in full, now or at an earlier moment.

mod graph;
mod overview;
mod snapshot;
mod task_detail;

pub use self::{overview::Board, task_detail::TaskPage};
pub use self::{overview::Overview, task_detail::GetTaskDetail};

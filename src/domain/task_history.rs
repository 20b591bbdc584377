//! What the rules may ask about a task's earlier events.

use super::{error::Result, findings::KeptFindings, task::Task, work_so_far::WorkSoFar};

/// Facts that the stored task does not hold. The store reads them from the task's events.
pub trait TaskHistory {
    fn findings(&self, task: &Task) -> Result<KeptFindings>;

    fn work_so_far(&self, task: &Task) -> Result<WorkSoFar>;

    /// Whether anything was ever delivered to the task, even if it has been retried since.
    fn has_had_delivery(&self, task: &Task) -> Result<bool>;
}

//! What a rule may ask about other tasks. The store answers, so the rules themselves do no I/O.

use super::{
    error::{Error, Result},
    names::TaskId,
    task::Task,
};

pub trait TaskLookup {
    /// The task that a caller names by number, id, unique prefix of its id, or pasted line.
    fn find_task(&self, name: &str) -> Result<Task>;

    fn task_with_id(&self, id: &TaskId) -> Result<Option<Task>>;

    /// The waiting tasks that list exactly this id among their needs. It does not follow
    /// successors.
    fn waiting_for_id(&self, id: &TaskId) -> Result<Vec<Task>>;

    /// False only if no task is waiting, which saves looking for the dependants of a long line of tasks.
    fn has_waiting_tasks(&self) -> Result<bool> {
        Ok(true)
    }

    fn next_task_number(&self) -> Result<u64>;

    /// A task that another task points to, and that must therefore exist.
    fn linked_task(&self, id: &TaskId) -> Result<Task> {
        self.task_with_id(id)?.ok_or_else(|| Error::damaged(format!("the task {id} is missing")))
    }
}

//! What a pool takes from the log and gives to its jobs: work on tasks, or reviews of them.

use std::time::Duration;

use super::budgets::Budgets;
use crate::{
    domain::{
        EventId, Filter,
        error::{Error, Result},
        usage::Run,
    },
    engine::ops::task::TaskRecord,
};

pub trait Duty {
    /// The events after which there may be something new to take.
    fn news(&self) -> Filter;

    /// The next task that could be taken, other than those in `except`.
    fn next(&mut self, except: Vec<u64>) -> Result<Option<TaskRecord>>;

    /// How soon after the last `next` there may be something to take, although no event says so.
    fn due_in(&self) -> Option<Duration> {
        None
    }

    /// Fails if no run on this task can start here now.
    fn check_startable(&mut self, task: &TaskRecord, budgets: &mut Budgets) -> Result<()>;

    /// Returns the claim, or `None` if the task turned out to need no run.
    fn claim(&self, task: &TaskRecord) -> Result<Option<EventId>>;

    /// Ends a claim that its job has not ended. `run` is given if an agent may have been running.
    /// Returns the task as it then is.
    fn release(
        &self,
        number: u64,
        claim: &EventId,
        note: &str,
        run: Option<Run>,
    ) -> Result<TaskRecord>;

    /// Whether a failed job has cost its task nothing, so that nothing else bounds its repetition.
    fn was_free(&self, before: &TaskRecord, after: &TaskRecord) -> bool;

    /// The error for a single turn that finds nothing.
    fn nothing_to_take(&self) -> Error;
}

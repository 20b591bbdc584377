//! Changing an unfinished task.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::TaskRecord;
use crate::{
    domain::{Command, Event, Usd, Verb, error::Result, is_changed_by_edit},
    engine::{
        ops::{operation::WriteOp, recorder::Recorder},
        store::Reader,
    },
};

/// Change an unfinished task. Its holder is told. The first edit upgrades the log to format 2.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    pub task: String,
    /// Higher goes first.
    pub priority: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget_usd: Option<Usd>,
    /// Act in the requester's place. The event records it.
    #[serde(default)]
    pub force: bool,
}

impl WriteOp for Edit {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let task = recorder.store.find_task(&self.task)?;
        let verb = Verb::Edit { priority: self.priority, budget_usd: self.budget_usd };
        let draft =
            recorder.decide(&task, &Command { force: self.force, ..recorder.command(verb) })?;
        if is_changed_by_edit(&task, &draft.detail) {
            return recorder.record(draft);
        }
        // Appending it would wake the holder, and might upgrade the log, for nothing.
        recorder.warnings.push(format!(
            "the edit changes nothing in task {}, so no event was written",
            task.number
        ));
        recorder.store.event_at(task.request_seq)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<TaskRecord> {
        TaskRecord::after(store, &event)
    }
}

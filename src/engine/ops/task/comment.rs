//! Commenting on the lines of a delivery.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::TaskRecord;
use crate::{
    domain::{
        Command, Draft, Event, EventId, Verb,
        comment::{self, LineComment},
        error::Result,
    },
    engine::{
        ops::{operation::WriteOp, recorder::Recorder},
        store::Reader,
    },
};

/// Comment on lines of the latest delivery. The task's brief has the comments until the next one.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Comment {
    pub task: String,
    /// The delivery that was looked at. The comments are refused if a newer one has arrived.
    pub delivery: Option<EventId>,
    pub comments: Vec<LineComment>,
}

impl WriteOp for Comment {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let (body, task) =
            (comment::body_of(&self.comments)?, recorder.store.find_task(&self.task)?);
        let command =
            Command { delivery: self.delivery.clone(), ..recorder.command(Verb::Comment) };
        let draft = recorder.decide(&task, &command)?;
        if !recorder.store.brief_writers(&task)?.admit(recorder.agent) {
            recorder.warnings.push(format!(
                "task {} does not name you, so your comment is in its history and not in its brief",
                task.number
            ));
        }
        recorder.record(Draft { body, ..draft })
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<TaskRecord> {
        TaskRecord::after(store, &event)
    }
}

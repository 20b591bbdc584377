//! Commenting on the lines of a delivery, and sending it back with such comments.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::TaskRecord;
use crate::{
    domain::{
        Command, Draft, Event, EventId, Verb,
        comment::{self, LineComment},
        error::{Error, Result},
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

/// Offer a delivered task again with its changes in place, and with what must change in its brief.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RequestChanges {
    pub task: String,
    /// The delivery that was looked at. The request is refused if a newer one has arrived.
    pub delivery: Option<EventId>,
    /// It may be empty if there are comments.
    #[serde(default)]
    pub note: String,
    #[serde(default)]
    pub comments: Vec<LineComment>,
    /// Act in the requester's place. The event records it.
    #[serde(default)]
    pub force: bool,
}

impl WriteOp for RequestChanges {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let (delivery, force) = (self.delivery.clone(), self.force);
        let command = Command { delivery, force, ..recorder.command(Verb::RequestChanges) };
        let mut draft = recorder.decide(&recorder.store.find_task(&self.task)?, &command)?;
        self.note.trim().clone_into(&mut draft.body);
        if !self.comments.is_empty() {
            draft.detail.comments = comment::write(&mut draft.body, &self.comments)?;
        } else if draft.body.is_empty() {
            let hint = "Say what must change, or comment on a line.";
            return Err(Error::invalid("the note is empty", hint).with("field", "note"));
        }
        recorder.record(draft)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<TaskRecord> {
        TaskRecord::after(store, &event)
    }
}

impl WriteOp for Comment {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let mut body = String::new();
        let comments = comment::write(&mut body, &self.comments)?;
        let task = recorder.store.find_task(&self.task)?;
        let command =
            Command { delivery: self.delivery.clone(), ..recorder.command(Verb::Comment) };
        let mut draft = recorder.decide(&task, &command)?;
        draft.detail.comments = comments;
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

//! Saying why a task waits.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{progress::Files, record::TaskRecord, requester::Judgement};
use crate::{
    domain::{
        Command, Event, EventId, TaskHistory, Verb, error::Result, request, setback::Obstacle,
    },
    engine::{
        ops::{operation::WriteOp, recorder::Recorder},
        store::Reader,
    },
};

/// Tell a task's requester why it waits. Nothing is appended if the task has this obstacle already.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoteObstacle {
    pub task: String,
    /// The delivery that met it. The request is refused if a newer one has arrived.
    pub delivery: Option<EventId>,
    #[serde(deserialize_with = "crate::engine::ops::known_fields::only")]
    pub obstacle: Obstacle,
    /// A paragraph that says what is wrong and what would help, and then anything else.
    pub note: String,
    /// The files that it is about.
    #[serde(default)]
    pub files: Vec<String>,
}

/// Let a delivery past the obstacle at which it waits for a person: a protected path, or the lack of a
/// check. A lander then takes it as any other, and still runs its checks.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct LetThrough(pub Judgement);

impl WriteOp for LetThrough {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        self.0.run(recorder, Verb::LetThrough)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<TaskRecord> {
        TaskRecord::after(store, &event)
    }
}

impl WriteOp for NoteObstacle {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        request::check_not_blank("the note", "note", &self.note)?;
        let task = recorder.store.find_task(&self.task)?;
        let verb = Verb::Note(self.obstacle.clone());
        let command = Command { delivery: self.delivery.clone(), ..recorder.command(verb) };
        let mut draft = recorder.decide(&task, &command)?;
        let known = recorder.store.work_so_far(&task)?.obstacle;
        if let Some(known) = known
            && self.obstacle.repeats(
                &self.note,
                &known.fact,
                &recorder.store.summary_at(known.seq)?,
            )
        {
            return recorder.store.event_at(known.seq);
        }
        (draft.body, draft.metadata) = (self.note.clone(), Files::metadata(&self.files));
        recorder.record(draft)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<TaskRecord> {
        TaskRecord::after(store, &event)
    }
}

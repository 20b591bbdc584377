//! Taking a task, keeping it and giving it back.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    brief::Brief,
    deliver::Attachment,
    record::{TaskRecord, task_of},
};
use crate::{
    domain::{
        Command, Event, EventId, Name, NextStep, TaskStep, Verb, checked_lease,
        error::{Code, Error, Result},
        phrase::phrase,
        release_counts,
        usage::Run,
    },
    engine::{
        ops::{operation::WriteOp, recorder::Recorder},
        store::{OfferQuery, Reader},
    },
};

/// Become a task's one holder, and get its brief.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    /// A task's number, its id, a unique prefix of its id, or its pasted line.
    pub task: String,
    /// How long the holder may be silent. The default is an hour.
    pub lease_ms: Option<i64>,
}

/// Claim the open task with the highest priority, then the lowest number.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Next {
    pub project: Option<Name>,
    pub lease_ms: Option<i64>,
}

/// Restart the holder's lease, even if it ran out, unless somebody has claimed the task since.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Renew {
    pub task: String,
    /// The fencing token.
    pub claim: Option<EventId>,
    /// The default is the length that the lease had.
    pub lease_ms: Option<i64>,
    pub note: Option<String>,
}

/// Give a task back, so that it can be claimed again.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub task: String,
    pub claim: Option<EventId>,
    /// Count this claim as a used attempt.
    #[serde(default)]
    pub failed: bool,
    pub note: Option<String>,
    /// What the next attempt may build on.
    #[serde(default)]
    pub attachments: Vec<Attachment>,
    /// The run of an agent that led to this.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "crate::engine::ops::known_fields::only")]
    pub run: Option<Run>,
}

impl WriteOp for Claim {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        recorder.act(
            &self.task,
            &recorder.command(Verb::Claim { lease_ms: checked_lease(self.lease_ms)? }),
            None,
        )
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<Brief> {
        brief_if_held(store, &event)
    }
}

impl WriteOp for Next {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let command = recorder.command(Verb::Claim { lease_ms: checked_lease(self.lease_ms)? });
        let query = OfferQuery { projects: self.project.as_slice(), ..OfferQuery::default() };
        let task = recorder.store.next_offer(recorder.agent, &query)?.ok_or_else(|| {
            Error::new(
                Code::NothingToClaim,
                format!("there is no open task for {}", recorder.agent),
                phrase!["Wait for one with ", NextStep::WaitForNextTask, "."],
            )
        })?;
        let draft = recorder.decide(&task, &command)?;
        recorder.record(draft)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<Brief> {
        brief_if_held(store, &event)
    }
}

impl WriteOp for Renew {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let verb = Verb::Renew { lease_ms: checked_lease(self.lease_ms)? };
        recorder.act(
            &self.task,
            &Command { claim: self.claim.clone(), ..recorder.command(verb) },
            self.note.as_deref(),
        )
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<TaskRecord> {
        TaskRecord::after(store, &event)
    }
}

impl Release {
    pub fn counted_if_launched(self, is_launched: bool) -> Self {
        Self { failed: release_counts(self.failed, is_launched), ..self }
    }
}

impl WriteOp for Release {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let verb = Verb::Release { failed: self.failed };
        let command = Command { claim: self.claim.clone(), ..recorder.command(verb) };
        let mut draft = recorder.decide(&recorder.store.find_task(&self.task)?, &command)?;
        (draft.body, draft.detail.run) = (self.note.clone().unwrap_or_default(), self.run.clone());
        draft.detail.artifacts = Attachment::store_all(&self.attachments, recorder.store)?;
        recorder.record(draft)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<TaskRecord> {
        TaskRecord::after(store, &event)
    }
}

/// Refuses to replay a claim that has since been lost. Otherwise the caller would keep working on a
/// task that it no longer holds.
pub fn check_still_held(store: &Reader, claim: &Event) -> Result<()> {
    let task = task_of(store, claim)?;
    if !task.is_held_under(&claim.id) {
        let (number, state) = (task.number, task.state);
        return Err(Error::new(
            Code::StaleClaim,
            format!("the claim made with this key has since been lost: task {number} is {state}"),
            phrase![
                "See what happened with ",
                TaskStep::History.on(number),
                ". A new claim needs a new key."
            ],
        )
        .with("holder", task.holder()));
    }
    Ok(())
}

fn brief_if_held(store: &Reader, claim: &Event) -> Result<Brief> {
    check_still_held(store, claim)?;
    Brief::of(store, task_of(store, claim)?)
}

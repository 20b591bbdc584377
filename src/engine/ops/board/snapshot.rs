//! The log at one moment, as the board shows it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    domain::{
        Agent, Diagnosis, EventType, Kind, Moment, Name, State, Task, TaskHistory, Timestamp,
        error::Result,
    },
    engine::store::Reader,
};

const HEADLINE_CHARS: usize = 200;

/// A place in the log.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Position")]
pub struct LogPosition {
    /// The last event that is taken into account.
    pub seq: u64,
    /// The last event that the log has now.
    pub head_seq: u64,
    /// The latest redaction's event, or 0. An artifact that was fetched before that event may since
    /// have been erased.
    pub redaction_seq: u64,
    /// The time that ages are measured against.
    pub now: Timestamp,
    /// Null before the first event.
    pub event: Option<EventSummary>,
}

/// An event, without its content.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Happening")]
pub struct EventSummary {
    #[serde(rename = "type")]
    pub kind: EventType,
    pub effect: Option<String>,
    pub from_agent: Agent,
    pub task: Option<u64>,
    pub created_at: Timestamp,
}

/// A summary of a task.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Card {
    pub number: u64,
    pub state: State,
    pub kind: Kind,
    /// The start of the task's goal.
    pub headline: String,
    pub project: Name,
    pub from_agent: Agent,
    pub to_agent: Option<Agent>,
    /// Every addressee.
    pub to_agents: Vec<Agent>,
    pub holder: Option<Agent>,
    pub priority: i32,
    pub criteria: usize,
    /// How many of the criteria have a `PASS` for the current delivery.
    pub passing: usize,
    pub diagnosis: Diagnosis,
}

/// The log at one moment, and who was listening then if that is known.
pub(super) struct Snapshot<'db> {
    pub(super) store: Reader<'db>,
    pub(super) listeners: Option<Vec<Agent>>,
    head_seq: u64,
}

impl<'db> Snapshot<'db> {
    pub(super) fn new(store: &Reader<'db>, at: Option<Moment>) -> Result<Self> {
        let at = at.map(|moment| match moment {
            Moment::Time(time) => Moment::Time(time.min(store.clock.now)),
            Moment::Seq(_) => moment,
        });
        let listeners = at.is_none().then(|| store.listeners(None));
        Ok(Self {
            store: at.map_or_else(|| Ok(store.clone()), |moment| store.at(moment))?,
            listeners,
            head_seq: store.head().last.seq,
        })
    }

    pub(super) fn position(&self) -> Result<LogPosition> {
        let seq = self.store.head().last.seq;
        let event = (seq > 0).then(|| self.store.event_at(seq)).transpose()?;
        let event = event.map(|event| EventSummary {
            task: event.parse_detail().ok().and_then(|detail| detail.task),
            kind: event.kind,
            effect: event.effect,
            from_agent: event.from_agent,
            created_at: event.created_at,
        });
        Ok(LogPosition {
            seq,
            head_seq: self.head_seq,
            redaction_seq: self.store.last_redaction()?,
            now: self.store.clock.machine(),
            event,
        })
    }

    pub(super) fn diagnose(&self, task: &Task) -> Result<Diagnosis> {
        self.store.diagnose(task, &self.store.findings(task)?, self.listeners.as_deref())
    }

    pub(super) fn urgency(&self, task: &Task) -> Result<Option<(usize, Timestamp)>> {
        self.store.urgency(task, self.listeners.as_deref())
    }

    pub(super) fn headline(&self, task: &Task) -> Result<String> {
        let goal = self.store.task_text(task).get(task.goal)?;
        let mut chars = goal.trim().chars();
        let mut headline: String = chars.by_ref().take(HEADLINE_CHARS).collect();
        headline.extend(chars.next().map(|_| '…'));
        Ok(headline)
    }

    pub(super) fn cards(&self, numbers: impl Iterator<Item = u64>) -> Result<Vec<Card>> {
        let tasks = numbers.filter_map(|number| self.store.task_numbered(number).transpose());
        tasks.map(|task| self.card(task?)).collect()
    }

    fn card(&self, task: Task) -> Result<Card> {
        Ok(Card {
            headline: self.headline(&task)?,
            diagnosis: self.diagnose(&task)?,
            holder: task.holder().cloned(),
            criteria: task.criteria.len(),
            passing: task.criteria.len() - self.store.findings(&task)?.gaps(&task).len(),
            to_agents: task.addressees().cloned().collect(),
            number: task.number,
            state: task.state,
            kind: task.kind,
            project: task.project,
            from_agent: task.requester,
            to_agent: task.addressee,
            priority: task.priority,
        })
    }
}

//! The log at one moment, as the board shows it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    domain::{
        Agent, Detail, Diagnosis, Event, EventType, Filter, Kind, Moment, Name, State, Task,
        TaskHistory, Timestamp, WordStep, error::Result, request, text::title_of,
    },
    engine::store::{EventQuery, Order, Reader},
};

pub(super) const MOST_PROJECTS: usize = 1000;
/// A view that does not read every task offers the projects of this many of the newest.
const TASKS_FOR_PROJECTS: usize = 5000;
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
    /// The line of the goal that stands for it.
    pub title: String,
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
        self.store.task_text(task).get(task.goal).map(|goal| start_of(&goal))
    }

    pub(super) fn title(&self, task: &Task) -> Result<String> {
        self.store.task_text(task).get(task.goal).map(|goal| start_of(title_of(&goal)))
    }

    /// The latest `limit` events of a type that batonlog writes for a whole project, the latest first.
    pub(super) fn latest_of_project(
        &self,
        kind: &str,
        project: Option<&Name>,
        limit: usize,
    ) -> Result<Vec<(Event, Detail)>> {
        let stream = project.map(|project| request::stream_of(project)).into_iter().collect();
        let filter = Filter { kind: vec![EventType::trusted(kind)], stream, ..Filter::default() };
        let page = self
            .store
            .events(&EventQuery { order: Order::Desc, ..EventQuery::new(&filter, limit) })?;
        let with_detail = page.items.into_iter().filter_map(|event| {
            let detail = event.parse_detail().ok()?;
            project
                .is_none_or(|project| detail.project.as_ref() == Some(project))
                .then_some((event, detail))
        });
        Ok(with_detail.collect())
    }

    /// The choices for a page's filter.
    pub(super) fn projects(&self) -> Result<Vec<Name>> {
        let mut projects = self.store.recent_projects(TASKS_FOR_PROJECTS)?;
        projects.truncate(MOST_PROJECTS);
        Ok(projects)
    }

    pub(super) fn cards(&self, numbers: impl Iterator<Item = u64>) -> Result<Vec<Card>> {
        let tasks = numbers.filter_map(|number| self.store.task_numbered(number).transpose());
        tasks.map(|task| self.card(task?)).collect()
    }

    pub(super) fn card(&self, task: Task) -> Result<Card> {
        Ok(Card {
            headline: self.headline(&task)?,
            title: self.title(&task)?,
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

/// Words the commands of some cards, for a hub's reply.
pub(super) fn word_cards<'a>(cards: impl IntoIterator<Item = &'a mut Card>, word: WordStep) {
    for card in cards {
        card.diagnosis.finish(&|_, step| word(None, step));
    }
}

fn start_of(text: &str) -> String {
    let mut chars = text.trim().chars();
    let mut start: String = chars.by_ref().take(HEADLINE_CHARS).collect();
    start.extend(chars.next().map(|_| '…'));
    start
}

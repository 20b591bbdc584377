//! Looking at tasks.

use std::ops::ControlFlow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{brief::Brief, criteria::Proof, record::TaskRecord};
use crate::{
    domain::{
        Agent, Diagnosis, EventId, Filter, Moment, Name, State, Task, TaskHistory, WordStep,
        error::{Code, Error, Result},
        limits, search,
        text_budget::TextBudget,
    },
    engine::{
        ops::{event_read::Events, operation::ReadOp},
        store::{EventQuery, Page, Reader, TaskQuery},
    },
};

/// One task, with what has been said about it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Get {
    /// A task's number, id or pasted line, or the commit that applying it made.
    pub task: String,
    /// The task as it was then.
    pub at: Option<Moment>,
}

impl Get {
    pub fn now(task: String) -> Self {
        Self { task, at: None }
    }
}

/// One task, and whether somebody who waits on it can stop.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Poll {
    pub task: String,
    /// Who waits. A holder waits for the requester's answer, and others for the holder's.
    pub agent: Agent,
    /// The log's last event when the wait began.
    pub since_seq: u64,
    /// Wait for one of these states instead, or a final one.
    #[serde(default)]
    pub states: Vec<State>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Polled {
    #[serde(flatten)]
    pub brief: Brief,
    /// True while the wait is not over.
    pub timed_out: bool,
}

/// The newest tasks that match, oldest first.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    #[serde(default)]
    pub states: Vec<State>,
    pub project: Option<Name>,
    /// Only tasks that one of these requested.
    #[serde(default)]
    pub from_agent: Vec<Agent>,
    /// Only tasks that have this among their addressees.
    pub to_agent: Option<Agent>,
    /// Only tasks that have all of these tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Name>,
    /// Words of a goal, a criterion, a note or a result. Each must begin a word there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search: Option<String>,
    /// Only tasks that have had an event after this one, or from this time on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Moment>,
    /// Only tasks that will not move until somebody steps in.
    #[serde(default)]
    pub stuck: bool,
    /// Archived tasks too.
    #[serde(default)]
    pub archived: bool,
    /// The tasks as they were then.
    pub at: Option<Moment>,
    /// Only tasks with a lower number.
    pub before: Option<u64>,
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Tasks {
    pub tasks: Vec<Listed>,
    pub count: usize,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_more: bool,
}

/// A task, with its diagnosis if `stuck` was asked for.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Listed {
    #[serde(flatten)]
    pub task: TaskRecord,
    #[serde(flatten)]
    pub diagnosis: Option<Diagnosis>,
}

/// A task's events, oldest first.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct History {
    pub task: String,
    pub since_event_id: Option<EventId>,
    /// The default is the largest page.
    pub limit: Option<usize>,
}

/// Why a task is not moving, for how long, whose turn it is, and the command to run next.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Status {
    pub task: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Diagnosed {
    #[serde(flatten)]
    pub task: TaskRecord,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    #[serde(flatten)]
    pub proof: Proof,
}

impl ReadOp for Get {
    fn read(&self, store: &Reader, warnings: &mut Vec<String>) -> Result<Brief> {
        warnings.extend(store.warning_about(&[self.at])?);
        let task = match (store.find_task(&self.task), self.task.parse()) {
            (Err(error), Ok(commit)) if error.code == Code::NotFound => {
                store.applied_as(&commit)?.ok_or(error)?
            }
            (found, _) => found?,
        };
        let Some(moment) = self.at else { return Brief::of(store, task) };
        let (number, created) = (task.number, task.request_seq);
        let past = store.at(moment)?;
        let task = past.task_numbered(number)?.ok_or_else(|| {
            Error::new(
                Code::NotFound,
                format!("task {number} did not exist yet"),
                format!("It was created by event {created}."),
            )
        })?;
        Brief::of(&past, task)
    }
}

impl ReadOp for Poll {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<Polled> {
        let task = store.find_task(&self.task)?;
        let over = match &*self.states {
            [] => task.ends_wait_of(&self.agent, self.since_seq),
            states => states.contains(&task.state) || task.state.is_final(),
        };
        Ok(Polled { brief: Brief::of(store, task)?, timed_out: !over })
    }
}

impl ReadOp for List {
    fn word_commands(reply: &mut Tasks, word: WordStep) {
        for diagnosis in reply.tasks.iter_mut().filter_map(|task| task.diagnosis.as_mut()) {
            diagnosis.word_for_hub(word);
        }
    }

    fn is_bulk(&self) -> bool {
        self.at.is_some() || self.search.is_some()
    }

    fn read(&self, store: &Reader, warnings: &mut Vec<String>) -> Result<Tasks> {
        warnings.extend(store.warning_about(&[self.at, self.since])?);
        limits::check_count("tags", self.tags.len(), limits::TAGS)?;
        let words = self.search.as_deref().map(search::Query::parse).transpose()?;
        let active_after = self.since.map(|since| store.seq_before(since)).transpose()?;
        let past = self.at.map(|moment| store.at(moment)).transpose()?;
        let store = past.as_ref().unwrap_or(store);
        let unfinished: Vec<_> =
            State::ALL.iter().copied().filter(|state| !state.is_final()).collect();
        let query = TaskQuery {
            states: if self.stuck && self.states.is_empty() { &unfinished } else { &self.states },
            project: self.project.as_ref(),
            requesters: &self.from_agent,
            addressee: self.to_agent.as_ref(),
            with_archived: self.archived,
            before: self.before,
            active_after,
            tags: &self.tags,
            ..TaskQuery::default()
        };
        let listeners = self.stuck.then(|| past.is_none().then(|| store.listeners(None)));
        let mut page = Page::new(limits::page(self.limit)?);
        let list = |task: Task| {
            let diagnosis = match &listeners {
                Some(listeners) => {
                    Some(store.diagnose(&task, &store.findings(&task)?, listeners.as_deref())?)
                }
                None => None,
            };
            if diagnosis.as_ref().is_some_and(|diagnosis| !diagnosis.stuck) {
                return Ok(ControlFlow::Continue(()));
            }
            let task = TaskRecord::of(store, task)?;
            let size_bytes = task.size_bytes();
            Ok(page.offer(Listed { task, diagnosis }, size_bytes))
        };
        match &words {
            Some(words) => store.search_tasks(words, &query, list)?,
            None => store.scan_tasks(&query, list)?,
        }
        page.items.reverse();
        Ok(Tasks { count: page.items.len(), tasks: page.items, has_more: page.has_more })
    }
}

impl ReadOp for History {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<Events> {
        let filter = Filter::of_task(&store.find_task(&self.task)?.id);
        let limit = limits::page(self.limit.or(Some(limits::PAGE_MAX)))?;
        let after = store.seq_after(self.since_event_id.as_ref())?;
        Ok(store.events(&EventQuery { after, ..EventQuery::new(&filter, limit) })?.into())
    }
}

impl ReadOp for Status {
    fn word_commands(reply: &mut Diagnosed, word: WordStep) {
        reply.diagnosis.word_for_hub(word);
    }

    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<Diagnosed> {
        let task = store.find_task(&self.task)?;
        let findings = store.findings(&task)?;
        let diagnosis = store.diagnose(&task, &findings, Some(&store.listeners(None)))?;
        let task = TaskRecord::with_findings(store, task, &findings, &mut TextBudget::unlimited())?;
        Ok(Diagnosed { proof: Proof::of(&task.criteria), task, diagnosis })
    }
}

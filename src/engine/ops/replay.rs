//! History, with each change of state.

use std::ops::ControlFlow;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{answer::both, operation::ReadOp};
use crate::{
    domain::{Agent, Event, Filter, Moment, Name, State, TaskId, error::Result, limits, request},
    engine::store::{EventQuery, Page, Reader},
};

const SCANNED_EVENTS: usize = 1000;

/// The events that match, oldest first, each with what it did to its task.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Replay {
    pub task: Option<String>,
    /// Only what this agent wrote or was sent by name.
    pub agent: Option<Agent>,
    pub project: Option<Name>,
    /// After this event, or from this time on.
    pub since: Option<Moment>,
    /// Up to and including this event or time.
    pub until: Option<Moment>,
    /// The default is the largest page.
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Timeline {
    pub events: Vec<Replayed>,
    pub count: usize,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_more: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Replayed {
    #[serde(flatten)]
    pub event: Event,
    /// The number of the task that it belongs to.
    pub task: Option<u64>,
    /// Null for a request. Both states are null for an event that has no effect on a task.
    pub state_before: Option<State>,
    pub state_after: Option<State>,
}

impl<'de> Deserialize<'de> for Replayed {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Rest {
            task: Option<u64>,
            state_before: Option<State>,
            state_after: Option<State>,
        }
        both(from).map(|(event, Rest { task, state_before, state_after })| Self {
            event,
            task,
            state_before,
            state_after,
        })
    }
}

impl ReadOp for Replay {
    fn read(&self, store: &Reader, warnings: &mut Vec<String>) -> Result<Timeline> {
        warnings.extend(store.warning_about(&[self.since, self.until])?);
        let seq_of = |moment, otherwise| match moment {
            Some(moment @ Moment::Seq(_)) => store.seq_at(moment),
            _ => Ok(otherwise),
        };
        let (after, last) = (seq_of(self.since, 0)?, seq_of(self.until, u64::MAX)?);
        let mut page = Page::new(limits::page(self.limit.or(Some(limits::PAGE_MAX)))?);
        let mut offer = |event: Event| {
            if event.seq > last {
                return Ok(ControlFlow::Break(()));
            } else if !self.matches(store, &event)? {
                return Ok(ControlFlow::Continue(()));
            }
            let size_bytes = event.size_bytes();
            Ok(page.offer(Replayed::of(store, event)?, size_bytes))
        };
        match &self.task {
            None => store.scan_events(Some(after), |_, event| offer(event?))?,
            Some(name) => scan_task(store, &store.find_task(name)?.id, after, offer)?,
        }
        Ok(Timeline { count: page.items.len(), events: page.items, has_more: page.has_more })
    }
}

impl Replay {
    fn matches(&self, store: &Reader, event: &Event) -> Result<bool> {
        let early = matches!(self.since, Some(Moment::Time(since)) if event.created_at < since);
        let late = matches!(self.until, Some(Moment::Time(until)) if event.created_at > until);
        let is_other_agents = self.agent.as_ref().is_some_and(|agent| {
            event.from_agent != *agent
                && event.to_agent.as_ref() != Some(agent)
                && !event.also_to().contains(agent)
        });
        if early || late || is_other_agents {
            return Ok(false);
        }
        let Some(project) = &self.project else { return Ok(true) };
        match event.correlation_id.as_ref().map(|id| store.task_with_id(id)).transpose()?.flatten()
        {
            Some(task) => Ok(task.project == *project),
            None => Ok(event.stream == request::stream_of(project)),
        }
    }
}

impl Replayed {
    fn of(store: &Reader, event: Event) -> Result<Self> {
        let detail = event.parse_detail().unwrap_or_default();
        let state_before = detail.state.map(|_| store.state_before(&event)).transpose()?.flatten();
        Ok(Self { event, task: detail.task, state_before, state_after: detail.state })
    }
}

/// Calls `each` with a task's events after the event `after`, in order, until it breaks.
fn scan_task(
    store: &Reader,
    id: &TaskId,
    mut after: u64,
    mut each: impl FnMut(Event) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let filter = Filter::of_task(id);
    loop {
        let page =
            store.events(&EventQuery { after, ..EventQuery::new(&filter, SCANNED_EVENTS) })?;
        for event in page.items {
            after = event.seq;
            if each(event)?.is_break() {
                return Ok(());
            }
        }
        if !page.has_more {
            return Ok(());
        }
    }
}

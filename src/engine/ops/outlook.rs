//! Asking whether anybody outside a run may still move one of its tasks.

use std::ops::ControlFlow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::operation::ReadOp;
use crate::{
    domain::{Agent, Name, State, TaskHistory, TaskNumbers, error::Result, outlook::awaited_agent},
    engine::store::{Reader, TaskQuery},
};

/// A task that is under a live lease, or is the turn of an agent that listens.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FindAwaited {
    pub project: Name,
    pub among: TaskNumbers,
    /// The agents that do not count as listening, because they are known to have nothing to do.
    #[serde(default)]
    pub idle: Vec<Agent>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Outlook {
    /// Null if only a person can move any of the tasks.
    pub awaited: Option<Awaited>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Awaited {
    pub task: u64,
    pub agent: Agent,
}

impl ReadOp for FindAwaited {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<Outlook> {
        let mut others = store.listeners(None);
        others.retain(|agent| !self.idle.contains(agent));
        let states = &[State::Open, State::Claimed, State::Ready, State::Blocked];
        let query = TaskQuery { states, project: Some(&self.project), ..TaskQuery::default() };
        let mut awaited = None;
        store.scan_tasks(&query, |task| {
            if self.among.contains(task.number) {
                let agent = awaited_agent(
                    &task,
                    &store.work_so_far(&task)?,
                    store.timing_of(&task)?,
                    &others,
                );
                awaited = agent.map(|agent| Awaited { task: task.number, agent });
            }
            Ok(if awaited.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        Ok(Outlook { awaited })
    }
}

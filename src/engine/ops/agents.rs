//! Listing the agents that the log has seen.

use std::{collections::HashMap, ops::ControlFlow};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::operation::ReadOp;
use crate::{
    domain::{Agent, State, TaskId, Timestamp, error::Result, pause::Pause},
    engine::store::{Reader, TaskQuery},
};

/// Each agent: whether it is listening, when it was last seen, and what it holds.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Agents {
    pub agents: Vec<Seen>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Seen {
    pub name: Agent,
    /// Whether it is waiting on the log now.
    pub listening: bool,
    /// When it last wrote or waited.
    pub last_seen_at: Timestamp,
    /// The tasks that it has claimed and not yet delivered.
    pub holding: Vec<TaskId>,
    /// Why it takes no work, if its vendor cannot serve it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused: Option<Pause>,
}

impl ReadOp for List {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<Agents> {
        let mut held: HashMap<Agent, Vec<TaskId>> = HashMap::new();
        store.scan_tasks(
            &TaskQuery { states: &[State::Claimed, State::Blocked], ..TaskQuery::default() },
            |task| {
                if let Some(holder) = task.holder() {
                    held.entry(holder.clone()).or_default().push(task.id);
                }
                Ok(ControlFlow::Continue(()))
            },
        )?;
        let agents = store.agents()?.into_iter().map(|known| {
            Ok(Seen {
                paused: store.current_pause(&known.agent, known.listening)?,
                holding: held.remove(&known.agent).unwrap_or_default().into_iter().rev().collect(),
                name: known.agent,
                listening: known.listening,
                last_seen_at: known.seen_at,
            })
        });
        Ok(Agents { agents: agents.collect::<Result<_>>()? })
    }
}

//! What the landers have said that they are checking.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::snapshot::Snapshot;
use crate::domain::{Agent, EventType, Name, State, Timestamp, error::Result};

/// How many of the landers' latest notices are read.
const NOTICES: usize = 200;
/// A lander that was killed never says that it has stopped.
const BELIEVED_FOR_MS: i64 = 6 * 3_600_000;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CheckInProgress {
    pub project: Name,
    pub branch: Name,
    pub lander: Agent,
    pub began_at: Timestamp,
    pub tasks: Vec<u64>,
}

impl CheckInProgress {
    /// The latest notice of each lander on each branch, unless it is over or its deliveries have moved on.
    pub(super) fn all(snapshot: &Snapshot, project: Option<&Name>) -> Result<Vec<Self>> {
        let (store, mut seen, mut all) = (&snapshot.store, HashSet::new(), Vec::new());
        for (event, detail) in snapshot.latest_of_project(EventType::CHECKING, project, NOTICES)? {
            let (Some(checking), Some(project), Some(branch)) =
                (detail.checking, detail.project, event.branch)
            else {
                continue;
            };
            let (lander, began_at) = (event.from_agent, event.created_at);
            let is_latest = seen.insert((project.clone(), branch.clone(), lander.clone()));
            if !is_latest || store.clock.now.ms_since(began_at) > BELIEVED_FOR_MS {
                continue;
            }
            let mut tasks = Vec::new();
            for number in &checking.tasks {
                let task = store.task_numbered(*number)?;
                tasks.extend(
                    task.filter(|it| it.state == State::Ready && it.turn_seq < event.seq)
                        .map(|it| it.number),
                );
            }
            if !tasks.is_empty() {
                all.push(Self { project, branch, lander, began_at, tasks });
            }
        }
        Ok(all)
    }
}

//! The agents that a log knows of, and what each holds.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::snapshot::Snapshot;
use crate::{
    domain::{Agent, State, Timestamp, error::Result},
    engine::store::TaskRow,
};

const MOST_HELD: usize = 20;
/// The most agents to list that have never been seen.
const MOST_UNSEEN: usize = 1000;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Member {
    pub name: Agent,
    /// Null at an earlier moment, since the log does not record it.
    pub listening: Option<bool>,
    /// Null for an agent that has only been sent tasks.
    pub last_seen_at: Option<Timestamp>,
    /// How many tasks it has claimed and not yet delivered.
    pub holds: usize,
    /// The numbers of the newest twenty of those tasks.
    pub holding: Vec<u64>,
}

/// The holders and addressees of the tasks that it has been shown, which must come newest first.
#[derive(Default)]
pub(super) struct Roster {
    held: BTreeMap<String, Vec<u64>>,
    addressed: BTreeSet<String>,
}

impl Roster {
    pub(super) fn add(&mut self, row: &TaskRow) {
        match (row.glance.state, row.holder, row.addressee) {
            (State::Claimed | State::Blocked, Some(holder), _) => match self.held.get_mut(holder) {
                Some(numbers) => numbers.push(row.number),
                None => drop(self.held.insert(holder.to_owned(), vec![row.number])),
            },
            (State::Waiting | State::Open, _, Some(name))
                if self.addressed.len() < MOST_UNSEEN && !self.addressed.contains(name) =>
            {
                self.addressed.insert(name.to_owned());
            }
            _ => {}
        }
    }

    /// By name. For an earlier moment, only the agents that held a task then.
    pub(super) fn members(mut self, snapshot: &Snapshot) -> Result<Vec<Member>> {
        let mut known = BTreeMap::new();
        if snapshot.listeners.is_some() {
            let others = snapshot.store.other_awaited_agents(MOST_UNSEEN)?;
            let awaited = self.addressed.into_iter().map(Agent::trusted).chain(others);
            known.extend(
                awaited.filter(|name| !name.is_everyone()).map(|name| (name, (Some(false), None))),
            );
            let seen = snapshot.store.agents()?.into_iter();
            known.extend(seen.map(|it| (it.agent, (Some(it.listening), Some(it.seen_at)))));
        } else {
            known.extend(self.held.keys().map(|name| (Agent::trusted(name), (None, None))));
        }
        let members = known.into_iter().map(|(name, (listening, last_seen_at))| {
            let numbers = self.held.remove(&*name).unwrap_or_default();
            let holding = numbers.iter().copied().take(MOST_HELD).collect();
            Member { name, listening, last_seen_at, holds: numbers.len(), holding }
        });
        Ok(members.collect())
    }
}

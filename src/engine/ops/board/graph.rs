//! What a task needs, and what needs it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::snapshot::Snapshot;
use crate::domain::{State, Task, error::Result, needs};

/// The most needs, and the most dependants, to include. A larger graph would be unreadable.
const MOST_EACH_WAY: usize = 24;

/// A task, with its nearest needs and dependants.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Graph {
    pub nodes: BTreeMap<u64, Node>,
    /// Each edge is the number of a need, then the number of the task that needs it.
    pub edges: BTreeSet<[u64; 2]>,
    /// Whether some tasks were left out.
    pub has_more: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Node {
    pub state: State,
    /// The start of the task's goal.
    pub headline: String,
    /// The line of the goal that stands for it.
    pub title: String,
}

impl Graph {
    pub(super) fn around(snapshot: &Snapshot, task: &Task) -> Result<Self> {
        let mut graph = Self::default();
        graph.add(snapshot, task)?;
        graph.add_reachable(
            snapshot,
            task,
            |task| needs::of(&snapshot.store, task),
            |near, far| [far, near],
        )?;
        let dependants = |task: &Task| match task.state {
            State::Superseded => Ok(Vec::new()),
            _ => snapshot.store.needing(task, MOST_EACH_WAY + 1),
        };
        graph.add_reachable(snapshot, task, dependants, |near, far| [near, far])?;
        // Neither walk meets an edge from one of the task's needs straight to one of its dependants.
        for number in graph.nodes.keys().filter(|number| **number != task.number) {
            let needs = needs::of(&snapshot.store, &snapshot.store.task(*number)?)?;
            let drawn = needs.iter().filter(|need| graph.nodes.contains_key(&need.number));
            graph.edges.extend(drawn.map(|need| [need.number, *number]));
        }
        Ok(graph)
    }

    /// Adds the tasks that `next` leads to from `start`, nearest first.
    fn add_reachable(
        &mut self,
        snapshot: &Snapshot,
        start: &Task,
        next: impl Fn(&Task) -> Result<Vec<Task>>,
        edge: fn(u64, u64) -> [u64; 2],
    ) -> Result<()> {
        let (most, mut todo) = (self.nodes.len() + MOST_EACH_WAY, VecDeque::from([start.clone()]));
        while let Some(near) = todo.pop_front() {
            for far in next(&near)? {
                let is_new = !self.nodes.contains_key(&far.number);
                if is_new && self.nodes.len() >= most {
                    self.has_more = true;
                    continue;
                }
                self.edges.insert(edge(near.number, far.number));
                if is_new {
                    self.add(snapshot, &far)?;
                    todo.push_back(far);
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, snapshot: &Snapshot, task: &Task) -> Result<()> {
        let (headline, title) = (snapshot.headline(task)?, snapshot.title(task)?);
        self.nodes.insert(task.number, Node { state: task.state, headline, title });
        Ok(())
    }
}

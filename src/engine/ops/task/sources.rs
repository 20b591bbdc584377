//! The patches that a task's starting tree is made from.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    domain::{CommitId, Name, Patch, State, Task, error::Result},
    engine::{ops::operation::ReadOp, store::Reader},
};

/// The applied patches of the tasks that a task needs, directly or not, in the order of applying.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sources {
    pub task: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StartPatches {
    pub sources: Vec<AppliedPatch>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Source")]
pub struct AppliedPatch {
    pub number: u64,
    pub project: Name,
    pub base_commit: Option<CommitId>,
    /// The commit that applying it made.
    pub commit: Option<CommitId>,
    pub patch: Patch,
    /// The places in `sources` of the patches in its own starting tree.
    pub builds_on: Vec<usize>,
}

impl ReadOp for Sources {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<StartPatches> {
        // By the event that met each need, which comes before that of any task that needed it.
        let mut reached: BTreeMap<u64, (Task, Vec<u64>)> = BTreeMap::new();
        let mut todo = met_needs(store, &store.find_task(&self.task)?)?;
        while let Some(task) = todo.pop() {
            if let std::collections::btree_map::Entry::Vacant(place) = reached.entry(task.turn_seq)
            {
                let needs = met_needs(store, &task)?;
                place.insert((task, needs.iter().map(|need| need.number).collect()));
                todo.extend(needs);
            }
        }
        let (mut sources, mut leaves) = (Vec::new(), HashMap::<u64, BTreeSet<usize>>::new());
        for (task, needs) in reached.into_values() {
            let mut patches: BTreeSet<_> =
                needs.iter().filter_map(|need| leaves.get(need)).flatten().copied().collect();
            if let (
                State::Applied,
                Task { number, project, base_commit, commit, patch: Some(patch), .. },
            ) = (task.state, task.clone())
            {
                let builds_on = patches.iter().copied().collect();
                patches.insert(sources.len());
                sources.push(AppliedPatch {
                    number,
                    project,
                    base_commit,
                    commit,
                    patch,
                    builds_on,
                });
            }
            leaves.insert(task.number, patches);
        }
        Ok(StartPatches { sources })
    }
}

/// A need that was met after a forced opening must not change the tree under the worker.
fn met_needs(store: &Reader, task: &Task) -> Result<Vec<Task>> {
    let in_time = |need: &Task| {
        need.state.is_done() && task.opened_seq.is_none_or(|opened| need.turn_seq < opened)
    };
    Ok(store.needs_of(task)?.into_iter().filter(in_time).collect())
}

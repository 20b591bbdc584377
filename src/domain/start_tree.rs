//! What a task's starting tree holds: its base commit, and the applied patches of what it needs.

use std::collections::{BTreeMap, BTreeSet, HashMap, btree_map::Entry};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    error::{Error, Result},
    names::{CommitId, Name},
    needs,
    task::{Patch, State, Task},
    task_lookup::TaskLookup,
};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Source")]
pub struct AppliedPatch {
    pub number: u64,
    pub project: Name,
    /// The base commit that the task was requested with. The patch may name a later one.
    pub base_commit: Option<CommitId>,
    /// The commit that was made when the patch was applied.
    pub commit: Option<CommitId>,
    pub patch: Patch,
    /// The indexes in `sources` of the patches that this patch's own starting tree holds. If the
    /// request said `direct`, it leaves out those that are reached only through others.
    pub builds_on: Vec<usize>,
}

/// The applied patches of the tasks that `task` needs, directly or not, in the order in which to
/// apply them. Each lists only the patches that it builds on directly.
pub fn applied_patches(log: &dyn TaskLookup, task: &Task) -> Result<Vec<AppliedPatch>> {
    // Keyed by the event that finished each need, which sorts every task before the tasks that need
    // it.
    let mut reached: BTreeMap<u64, (Box<Task>, Vec<u64>)> = BTreeMap::new();
    let mut todo = needs_met_in_time(log, task)?;
    while let Some(task) = todo.pop() {
        if let Entry::Vacant(place) = reached.entry(task.turn_seq) {
            let needs = needs_met_in_time(log, &task)?;
            place.insert((Box::new(task), needs.iter().map(|need| need.number).collect()));
            todo.extend(needs);
        }
    }
    let mut patches = Vec::new();
    // For each task, the indexes in `patches` of the latest patches that its tree holds once it is done.
    let mut trees = HashMap::<u64, BTreeSet<usize>>::new();
    for (task, needs) in reached.into_values() {
        let mut tree: BTreeSet<_> =
            needs.iter().filter_map(|need| trees.get(need)).flatten().copied().collect();
        let Task {
            number, state, project, mut base_commit, commit, patch, first_base_commit, ..
        } = *task;
        if let (State::Applied, Some(mut patch)) = (state, patch) {
            if let Some(first) = first_base_commit {
                patch.base_commit = patch.base_commit.or(base_commit.replace(first));
            }
            let builds_on =
                std::mem::replace(&mut tree, [patches.len()].into()).into_iter().collect();
            patches.push(AppliedPatch { number, project, base_commit, commit, patch, builds_on });
        }
        trees.insert(number, tree);
    }
    Ok(patches)
}

/// The indexes of all the patches that `sources[index]` builds on, directly or not.
pub fn all_built_on(sources: &[AppliedPatch], index: usize) -> Vec<usize> {
    let mut is_held = vec![false; index + 1];
    is_held[index] = true;
    // A patch builds only on earlier ones, so one pass backwards reaches them all.
    for later in (0..=index).rev() {
        if is_held[later] {
            let earlier = sources[later].builds_on.iter().filter(|it| **it < later);
            earlier.for_each(|earlier| is_held[*earlier] = true);
        }
    }
    (0..index).filter(|earlier| is_held[*earlier]).collect()
}

/// The base commit for a delivery to record: `named`, unless that is the task's own.
pub fn base_of_delivery(task: &Task, named: Option<&CommitId>) -> Result<Option<CommitId>> {
    match (&task.base_commit, named) {
        (None, Some(_)) => Err(Error::invalid(
            format!("task {} has no repository, so its patch has no base commit", task.number),
            "Leave the base commit out.",
        )),
        (Some(own), Some(named)) if !named.starts_with(&**own) => Ok(Some(named.clone())),
        _ => Ok(None),
    }
}

/// The commit that a task's starting tree is built on, given its own base commit and its `sources`.
///
/// A needed patch that names a later base no longer applies to the base that its task had. So a task
/// with that same base moves on to the later one too.
pub fn base_with_needs(base: &CommitId, sources: &[AppliedPatch]) -> CommitId {
    let later = |source: &AppliedPatch| {
        source.patch.base_commit.clone().filter(|_| source.base_commit.as_ref() == Some(base))
    };
    sources.iter().rev().find_map(later).unwrap_or_else(|| base.clone())
}

/// The needs that were done before `task` opened. If the task was forced open, a need that finishes
/// later must not change the tree that its worker has started from.
fn needs_met_in_time(log: &dyn TaskLookup, task: &Task) -> Result<Vec<Task>> {
    let in_time = |need: &Task| {
        need.state.is_done() && task.opened_seq.is_none_or(|opened| need.turn_seq < opened)
    };
    Ok(needs::of(log, task)?.into_iter().filter(in_time).collect())
}

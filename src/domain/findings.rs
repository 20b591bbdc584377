//! The findings that are kept for a task's criteria: the latest of each judge, on each tree.
//!
//! They are folded from the task's `judged` events whenever they are needed. The stored task cannot
//! hold them, because a batonlog that knows only format 1 must be able to write the same row.

use super::{
    criteria::{Grade, Sandbox},
    detail::Detail,
    names::{Agent, EventId},
    task::Task,
};

/// The most findings that are kept for one criterion. The task's history has the others.
pub const KEPT_PER_CRITERION: usize = 128;

#[derive(Debug, Clone, Default)]
pub struct KeptFindings {
    /// Each criterion's findings, oldest first.
    by_criterion: Vec<Vec<KeptFinding>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct KeptFinding {
    pub judge: Agent,
    pub grade: Grade,
    /// The event that has the finding's reason and output.
    pub seq: u64,
    pub delivery: Option<EventId>,
    /// The delivered tree, if that is what was judged.
    pub delivered_tree: Option<String>,
    /// The tree that was judged, if that was a merge and not the delivered tree.
    pub merged_tree: Option<String>,
    /// Whether the judge ran the criterion's check. Any other finding is an opinion.
    pub is_run: bool,
    /// Whether the judge was the holder.
    pub is_evidence: bool,
    pub exit_code: Option<i32>,
    pub sandbox: Option<Sandbox>,
}

impl KeptFindings {
    /// The findings for the criterion with this number, oldest first.
    pub fn of(&self, number: usize) -> &[KeptFinding] {
        self.by_criterion.get(number - 1).map_or(&[], Vec::as_slice)
    }

    /// Adds the findings of the `judged` event `seq`, which must be newer than all earlier ones.
    pub fn add(&mut self, task: &Task, judge: &Agent, seq: u64, detail: &Detail) {
        self.by_criterion.resize_with(task.criteria.len(), Vec::new);
        for finding in &detail.findings {
            let place = finding.criterion.checked_sub(1);
            let Some(place) = place.filter(|place| *place < task.criteria.len()) else { continue };
            let new = KeptFinding {
                judge: judge.clone(),
                grade: finding.status,
                seq,
                delivery: detail.delivery.clone(),
                delivered_tree: detail
                    .tree
                    .clone()
                    .filter(|_| !detail.merged && Some(seq) > task.criteria_seq),
                merged_tree: detail.tree.clone().filter(|_| detail.merged),
                is_run: task.criteria[place].requirement.check && finding.is_from_run(),
                is_evidence: detail.evidence,
                exit_code: finding.exit_code,
                sandbox: finding.sandbox,
            };
            let kept = &mut self.by_criterion[place];
            kept.retain(|old| !new.replaces(old));
            kept.push(new);
            if kept.len() > KEPT_PER_CRITERION {
                drop_least_needed(kept, task);
            }
        }
    }
}

impl KeptFinding {
    pub fn is_failed_run(&self) -> bool {
        self.is_run && self.grade == Grade::Fail
    }

    pub fn is_passing_run(&self) -> bool {
        self.is_run && self.grade == Grade::Pass
    }

    /// Whether the judge tried to run the check, and could not. An opinion names no sandbox.
    pub fn could_not_run(&self) -> bool {
        self.grade == Grade::Unknown && (self.is_run || self.sandbox.is_some())
    }

    /// A judge may change an opinion. But an `UNKNOWN` takes nothing back, and a run that failed
    /// stays beside one that passed.
    fn replaces(&self, old: &Self) -> bool {
        let is_change_of_mind = !self.is_run && ![self.grade, old.grade].contains(&Grade::Unknown);
        self.judge == old.judge
            && self.merged_tree == old.merged_tree
            && self.could_not_run() == old.could_not_run()
            && (self.is_run, self.is_evidence) == (old.is_run, old.is_evidence)
            && (self.grade == old.grade || is_change_of_mind)
    }

    fn sort(&self) -> (Grade, bool, bool, bool) {
        (self.grade, self.is_run, self.is_evidence, self.merged_tree.is_some())
    }
}

/// Drops the oldest finding that the gate does not rest on. The newest of each sort stays, and so do
/// the verdicts on the delivery by the agents whom the task names. So no flood of findings can push
/// a failure out.
fn drop_least_needed(kept: &mut Vec<KeptFinding>, task: &Task) {
    let need = |place: &usize| {
        let finding = &kept[*place];
        let is_newest = kept[place + 1..].iter().all(|later| later.sort() != finding.sort());
        let is_named = task.judges().any(|judge| *judge == finding.judge);
        (is_newest, is_named && !finding.is_evidence && finding.merged_tree.is_none())
    };
    if let Some(place) = (0..kept.len()).min_by_key(need) {
        kept.remove(place);
    }
}

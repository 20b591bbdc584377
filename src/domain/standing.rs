//! What the findings for a criterion say of the current delivery: who counts, and what outranks
//! what.

use super::{
    criteria::{Gap, Grade, Standing},
    findings::{KeptFinding, KeptFindings},
    names::Agent,
    task::Task,
};

/// One criterion of a task, with its findings.
///
/// If the task has a `landed_tree`, the findings on that merged tree apply as well as those on the
/// delivery.
#[derive(Clone, Copy)]
pub struct Judged<'a> {
    task: &'a Task,
    pub number: usize,
    pub is_check: bool,
    /// Oldest first.
    all: &'a [KeptFinding],
}

impl KeptFindings {
    pub fn criteria<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = Judged<'a>> {
        (1..=task.criteria.len()).map(|number| self.criterion(task, number))
    }

    pub fn criterion<'a>(&'a self, task: &'a Task, number: usize) -> Judged<'a> {
        let is_check = task.criteria[number - 1].requirement.check;
        Judged { task, number, is_check, all: self.of(number) }
    }

    /// The criteria that keep the gate shut.
    pub fn gaps(&self, task: &Task) -> Vec<Gap> {
        self.criteria(task).filter_map(Judged::gap).collect()
    }
}

impl<'a> Judged<'a> {
    pub fn standing(self) -> Standing {
        match self.verdict() {
            None => Standing::Missing,
            Some(verdict) if self.is_stale(verdict) => Standing::Stale,
            Some(_) if self.failed_run().is_some() => Standing::Failing,
            Some(KeptFinding { grade: Grade::Pass, .. }) => Standing::Passing,
            Some(KeptFinding { grade: Grade::Fail, .. }) => Standing::Failing,
            Some(KeptFinding { grade: Grade::Unknown, .. }) => Standing::Unknown,
        }
    }

    pub fn gap(self) -> Option<Gap> {
        let verdict = self.verdict().map(|verdict| (verdict.grade, verdict.exit_code));
        let verdict = verdict.filter(|_| !self.has_passed_since());
        Gap::new(self.number, self.is_check, self.standing(), verdict)
    }

    /// Whether this is a check that somebody has found to fail on this delivery, and that no run has
    /// passed since.
    pub fn is_failing_check(self) -> bool {
        let has_failed = self.failed_run().is_some() || self.standing() == Standing::Failing;
        self.is_check && has_failed && !self.has_passed_since()
    }

    /// Whether the latest word on a check is a run that passed, on whichever tree. A check that fails
    /// on the delivery and passes on the branch is no reason to send the work back, or to put off its
    /// review.
    pub fn has_passed_since(self) -> bool {
        let is_result = |it: &&KeptFinding| {
            it.is_failed_run() || (self.counts(it) && it.grade != Grade::Unknown)
        };
        self.current().rfind(is_result).is_some_and(KeptFinding::is_passing_run)
    }

    /// The verdict that decides the standing. If none applies, it is the latest that counts.
    pub fn verdict(self) -> Option<&'a KeptFinding> {
        let latest = || self.all.iter().rfind(|finding| self.counts(finding));
        match self.failed_run().filter(|failed| !failed.is_evidence) {
            Some(failed) if self.applies(failed) => Some(failed),
            // The failure was on some other merge, and a later merge may have passed.
            Some(_) => self.current().rfind(|finding| {
                self.counts(finding) && (finding.is_failed_run() || finding.is_passing_run())
            }),
            None => self.verdict_that_applies().or_else(latest),
        }
    }

    /// The holder's latest finding. A run of the check outranks the holder's opinion too.
    pub fn evidence(self) -> Option<&'a KeptFinding> {
        let own = self.all.iter().filter(|finding| finding.is_evidence);
        own.max_by_key(|it| (!self.is_stale(it), self.is_current(it) && it.is_run, it.seq))
    }

    /// A run of the check that failed on this delivery, and that no passing run has made up for.
    /// While there is one, no opinion can pass the check. The holder's own run counts here.
    pub fn failed_run(self) -> Option<&'a KeptFinding> {
        let is_made_up_for = |failed: &KeptFinding| {
            self.verdicts().filter(|run| run.is_passing_run()).any(|run| {
                // A failure on a merge that is not landing says nothing against the tree that is.
                !self.applies(failed)
                    || (run.seq > failed.seq
                        && (failed.merged_tree.is_none() || run.merged_tree.is_some()))
            })
        };
        let failed = self.current().filter(|it| it.is_failed_run() && !is_made_up_for(it));
        failed.max_by_key(|it| (!it.is_evidence, self.applies(it), it.seq))
    }

    /// A failed run on an earlier delivery of the very same tree, if no run has passed on that tree since.
    /// Delivering the same work again must not let an opinion pass it.
    pub fn failed_run_on_same_tree(self) -> Option<&'a KeptFinding> {
        let tree = self.task.patch.as_ref()?.tree.as_ref()?;
        let is_result =
            |it: &&KeptFinding| it.is_failed_run() || it.is_passing_run() && !it.is_evidence;
        let mut runs = self.all.iter().filter(|it| it.delivered_tree.as_ref() == Some(tree));
        runs.rfind(is_result).filter(|run| run.is_failed_run() && !self.is_current(run))
    }

    /// An attempt to run the check on this delivery that could not run it, if no run has passed there.
    pub fn attempt_not_run(self) -> Option<&'a KeptFinding> {
        let has_passed = self.verdicts().any(KeptFinding::is_passing_run);
        self.current().rfind(|finding| finding.could_not_run()).filter(|_| !has_passed)
    }

    /// The latest run on a merge of this delivery, if it failed.
    pub fn failed_merge(self) -> Option<&'a KeptFinding> {
        let is_result = |it: &&KeptFinding| it.is_failed_run() || it.is_passing_run();
        let mut runs = self.current().filter(|it| it.merged_tree.is_some());
        runs.rfind(is_result).filter(|run| run.grade == Grade::Fail)
    }

    /// The failures to tell the next worker of: those that the admitted judges found, or else a failed
    /// run by anybody, since that shuts the gate too.
    pub fn failures(self, admits: impl Fn(&Agent) -> bool) -> Vec<&'a KeptFinding> {
        let mut failures = self.failures_by(admits);
        if failures.is_empty() {
            failures.extend(self.failures_by(|_| true).into_iter().filter(|found| found.is_run));
        }
        failures
    }

    /// The failures that stand on the last delivery that an admitted judge looked at. A check has at
    /// most one, and any other criterion one for each reviewer.
    fn failures_by(self, admits: impl Fn(&Agent) -> bool) -> Vec<&'a KeptFinding> {
        let Some(last) = self.all.iter().rfind(|it| admits(&it.judge)) else { return Vec::new() };
        let is_about_it = |it: &&KeptFinding| Some(it.seq) > self.task.criteria_seq;
        let findings =
            || self.all.iter().filter(|it| it.delivery == last.delivery).filter(is_about_it);
        let stands = |failure: &&KeptFinding| {
            !findings().any(|it| (it.is_run || admits(&it.judge)) && self.overrules(it, failure))
        };
        let mut failures: Vec<_> =
            findings().filter(|it| it.grade == Grade::Fail && admits(&it.judge)).collect();
        failures.retain(stands);
        if self.is_check || self.task.reviewers.is_empty() {
            return Vec::from_iter(failures.into_iter().max_by_key(|it| (it.is_run, it.seq)));
        }
        failures
    }

    /// The findings on the current delivery, oldest first.
    pub fn current(self) -> impl DoubleEndedIterator<Item = &'a KeptFinding> + Clone {
        self.all.iter().filter(move |finding| self.is_current(finding))
    }

    /// Whether a finding is a verdict. Anybody but the holder may run a check. If the task names
    /// reviewers, only their opinions and the requester's count.
    pub fn counts(self, finding: &KeptFinding) -> bool {
        let is_no_opinion = finding.is_run || (self.is_check && finding.grade == Grade::Unknown);
        !finding.is_evidence && (is_no_opinion || self.task.takes_opinion_of(&finding.judge))
    }

    /// Whether a finding is for an earlier delivery or wording, or is a `PASS` of a merge that has not
    /// landed.
    pub fn is_stale(self, finding: &KeptFinding) -> bool {
        !self.is_current(finding) || (finding.grade == Grade::Pass && !self.applies(finding))
    }

    fn verdict_that_applies(self) -> Option<&'a KeptFinding> {
        // What could not be checked on the tree that lands must not rest on another tree's pass.
        let on_merge = self.verdicts().rfind(|it| it.merged_tree.is_some());
        if on_merge.is_some_and(|verdict| verdict.grade == Grade::Unknown) {
            return on_merge;
        }
        let Some(run) = self.verdicts().rfind(|it| it.is_passing_run()) else {
            return self.strongest(self.verdicts());
        };
        // An opinion can still object to a run that passed. Failing to run it again cannot.
        let since = self.verdicts().filter(|it| it.seq > run.seq && it.grade != Grade::Unknown);
        self.strongest(since).filter(|opinion| opinion.grade == Grade::Fail).or(Some(run))
    }

    /// With no reviewers named, the latest verdict. Otherwise the requester's `PASS` or `FAIL`, then
    /// any `FAIL`, and then any `PASS`.
    fn strongest(self, verdicts: impl Iterator<Item = &'a KeptFinding>) -> Option<&'a KeptFinding> {
        verdicts.max_by_key(|verdict| {
            let rank = match verdict.grade {
                _ if self.task.reviewers.is_empty() => 0,
                Grade::Unknown => 0,
                Grade::Pass | Grade::Fail if verdict.judge == self.task.requester => 3,
                Grade::Fail => 2,
                Grade::Pass => 1,
            };
            (rank, verdict.seq)
        })
    }

    fn overrules(self, finding: &KeptFinding, failure: &KeptFinding) -> bool {
        let is_later = finding.seq > failure.seq;
        let outranks = match (finding.is_run, failure.is_run) {
            (true, _) => is_later,
            (false, true) => false,
            (false, false) if self.task.reviewers.is_empty() => is_later,
            (false, false) => finding.judge == self.task.requester,
        };
        finding.grade == Grade::Pass
            && outranks
            && (failure.is_evidence || !finding.is_evidence)
            && (self.applies(failure) && self.applies(finding)
                || finding.merged_tree.is_some() == failure.merged_tree.is_some())
    }

    /// The findings that count, on the current delivery or on the tree that lands.
    fn verdicts(self) -> impl DoubleEndedIterator<Item = &'a KeptFinding> + Clone {
        self.current().filter(move |finding| self.counts(finding) && self.applies(finding))
    }

    fn is_current(self, finding: &KeptFinding) -> bool {
        // A check that failed still fails, whatever the goal says now.
        let edit =
            if finding.is_failed_run() { self.task.criteria_seq } else { self.task.restated_seq };
        finding.delivery.is_some()
            && finding.delivery == self.task.delivery
            && Some(finding.seq) > edit
    }

    /// Whether a finding is about the delivered tree or the one that lands, and not another merge.
    fn applies(self, finding: &KeptFinding) -> bool {
        finding.merged_tree.is_none() || finding.merged_tree == self.task.landed_tree
    }
}

//! One claimed review: running the agent on the delivery, and recording what it says.

use serde::Serialize;

use super::{
    duty::{giving_back, start_of_delivery},
    lease_renewer::{LeaseRenewer, renewal},
    prompt,
};
use crate::{
    checkout::{has_checks, worktrees::ReviewWorktree},
    domain::{
        ArtifactKind, Content, EventId, Name,
        criteria::Grade,
        error::{Code, Error, Result},
        review_answer::{self, ReviewVerdict},
        string_enum,
        text::preview,
    },
    engine::ops::{
        Mode,
        review::EndReview,
        task::{Attachment, Get, NewFinding, TaskRecord},
        usage::RecordRun,
    },
    fleet::{
        launch::{
            AgentChanges, Budgets, ClaimWriter, Ended, Launcher, OUTPUT, RunRecord, RunRequest,
            Worktrees,
        },
        runner::AgentRun,
        vetting::Extent,
    },
    process::interrupt,
};

const NOT_WANTED: &str =
    "The review is no longer wanted, because a check has failed or the task has moved on.";

#[derive(Serialize)]
pub struct ReviewReport {
    #[serde(flatten)]
    pub task: TaskRecord,
    pub outcome: ReviewOutcome,
    /// Null unless a verdict was recorded.
    pub verdict: Option<Grade>,
    /// The reviewer's reason, or why there is no verdict.
    pub reason: String,
    /// Null if no agent was started.
    pub run: Option<RunRecord>,
}

string_enum! {
    ReviewOutcome("an outcome") {
        Judged = "judged",
        /// The vendor could not serve the agent, or the day's budget ran out. The review does not count.
        Deferred = "deferred",
        Interrupted = "interrupted",
        /// The review is no longer wanted, as after a new delivery.
        Withdrawn = "withdrawn",
    }
}

pub struct ReviewJob<'a> {
    pub launcher: &'a Launcher<'a>,
    pub worktrees: &'a Worktrees,
    pub number: u64,
    pub claim: EventId,
}

impl ReviewJob<'_> {
    pub fn run(self) -> Result<ReviewReport> {
        let (launcher, _defer_signals) = (self.launcher, interrupt::defer());
        let log =
            ClaimWriter { launcher, task: self.number.to_string(), claim: self.claim.clone() };
        let task = launcher.client.get(&Get::now(log.task.clone()))?.task;
        let ran = LeaseRenewer::start(launcher, &task, &self.claim).and_then(|renewer| {
            Ok((self.run_agent(&task, &|| (launcher.is_stopped)() || renewer.is_lost())?, renewer))
        });
        let note = match ran {
            Ok((Some((run, record)), renewer)) => {
                return self.record(&log, &task, &run, record, renewer);
            }
            Ok((None, _)) => NOT_WANTED.to_owned(),
            Err(why) => {
                // If this fails too, the claim ends when its lease expires.
                let _ =
                    log.write(&self.giving_back(format!("The agent could not be started: {why}.")));
                return Err(why);
            }
        };
        let _ = log.write(&self.giving_back(note.clone()));
        self.report(ReviewOutcome::Withdrawn, None, note, None)
    }

    /// `None` if the review stopped being wanted before the agent was started.
    fn run_agent(
        &self,
        task: &TaskRecord,
        is_stopped: &dyn Fn() -> bool,
    ) -> Result<Option<(AgentRun, RunRecord)>> {
        let Self { launcher, worktrees, .. } = self;
        let workspace = launcher.workspace(&worktrees.repo.top);
        if launcher.runs_checks && has_checks(task) {
            let (name, options) = (task.number.to_string(), launcher.script_options(is_stopped));
            workspace.verify(launcher.caller(), &name, task.delivery.clone(), &options)?;
        }
        let patch = task.patch.as_ref().map(|_| workspace.delivered_patch(task)).transpose()?;
        let (patch, start) =
            (patch.unwrap_or_default().0, start_of_delivery(launcher, worktrees, task)?);
        let tree =
            ReviewWorktree::make(&workspace, &worktrees.repo, &worktrees.dir, start, &patch)?;
        let ran = self.run_in(&tree, &patch, is_stopped);
        if let Err(error) = tree.release() {
            launcher.client.warn(format!("the worktree was not freed: {error}"));
        }
        ran
    }

    fn run_in(
        &self,
        tree: &ReviewWorktree,
        patch: &[u8],
        is_stopped: &dyn Fn() -> bool,
    ) -> Result<Option<(AgentRun, RunRecord)>> {
        let (launcher, label) = (self.launcher, self.number.to_string());
        // The results of the worker's checks follow its delivery, so the task is read as late as can be.
        let brief = launcher.client.get(&Get::now(label.clone()))?;
        let renewal = renewal(launcher, &brief.task, &self.claim);
        match launcher.client.write(&launcher.caller().in_mode(Mode::DryRun), &renewal) {
            Err(refusal) if refusal.is_refusal() => return Ok(None),
            tried => tried.map(drop)?,
        }
        launcher.vetting.require(&launcher.agent, &brief.task, Extent::Delivery)?;
        let run = launcher.run_agent(RunRequest {
            dir: &tree.path,
            label: &label,
            brief: prompt::of_review(&launcher.agent, &brief, patch, &tree.held_back),
            schema: Some(&review_answer::schema()),
            session: None,
            budget_usd: Budgets::new(launcher).allowance_for_review(&brief.task)?,
            variables: vec![("BATONLOG_TASK", label.clone().into())],
            is_stopped,
        })?;
        let record = RunRecord::new(launcher, &run, &tree.path, &AgentChanges::unexamined(), false);
        Ok(Some((run, record)))
    }

    fn record(
        &self,
        log: &ClaimWriter,
        task: &TaskRecord,
        run: &AgentRun,
        record: RunRecord,
        renewer: LeaseRenewer,
    ) -> Result<ReviewReport> {
        let (outcome, verdict) = match record.outcome {
            Ended::Interrupted if renewer.is_lost() => (ReviewOutcome::Withdrawn, None),
            Ended::Interrupted => (ReviewOutcome::Interrupted, None),
            Ended::Deferred => (ReviewOutcome::Deferred, None),
            _ => (ReviewOutcome::Judged, Some(verdict_of(task, run, &record))),
        };
        drop(renewer);
        let reason = match (&verdict, outcome) {
            (Some(verdict), _) => verdict.reason.clone(),
            (None, ReviewOutcome::Withdrawn) => NOT_WANTED.to_owned(),
            (None, _) => record.reason.clone(),
        };
        let output = Attachment {
            name: Some(Name::trusted(OUTPUT)),
            kind: Some(ArtifactKind::Log),
            content: Content(run.output.clone()),
        };
        let mut op = EndReview {
            trouble: record.trouble,
            until: record.paused_until,
            run: Some(record.logged(run)),
            attachments: Vec::from_iter((!run.output.is_empty()).then_some(output)),
            ..self.giving_back(reason.clone())
        };
        let grade = verdict.as_ref().map(|verdict| verdict.verdict);
        if let Some(ReviewVerdict { criteria, comments, .. }) = verdict {
            let findings = criteria.into_iter();
            let findings = findings
                .map(|it| NewFinding { reason: it.reason, ..NewFinding::new(it.id, it.status) });
            (op.findings, op.comments) = (findings.collect(), comments);
        }
        let refusal = match log.write(&op) {
            Ok(_) => return self.report(outcome, grade, reason, Some(record)),
            Err(fault) if fault.is_fault() => return Err(fault),
            Err(refusal) => refusal,
        };
        // The log would not take the verdict, but the run has been paid for.
        log.write(&RecordRun { task: op.task, claim: None, run: record.logged(run) })?;
        match refusal {
            Error { code: Code::StaleClaim | Code::WrongState, .. } => {
                self.report(ReviewOutcome::Withdrawn, None, NOT_WANTED.to_owned(), Some(record))
            }
            error => Err(error),
        }
    }

    fn giving_back(&self, note: String) -> EndReview {
        giving_back(self.number, &self.claim, note)
    }

    fn report(
        &self,
        outcome: ReviewOutcome,
        verdict: Option<Grade>,
        reason: String,
        run: Option<RunRecord>,
    ) -> Result<ReviewReport> {
        let task = self.launcher.client.get(&Get::now(self.number.to_string()))?.task;
        Ok(ReviewReport { task, outcome, verdict, reason, run })
    }
}

/// A run that failed gives no verdict, whatever it printed.
fn verdict_of(task: &TaskRecord, run: &AgentRun, record: &RunRecord) -> ReviewVerdict {
    let criteria: Vec<_> = task.criteria.iter().map(|it| (&*it.id, it.check.is_some())).collect();
    if !run.succeeded() {
        return ReviewVerdict::unknown(record.reason.clone(), &criteria);
    }
    ReviewVerdict::read(&run.last_message, &criteria).unwrap_or_else(|why| {
        let why = preview(&why, 300);
        ReviewVerdict::unknown(format!("The reviewer's answer is no verdict: {why}."), &criteria)
    })
}

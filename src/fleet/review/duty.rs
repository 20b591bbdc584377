//! Claiming the reviews of deliveries, for `review`.

use std::time::Duration;

use crate::{
    checkout::git::StartTree,
    domain::{
        EventId, Filter, State,
        error::{Code, Error, Result},
        parties::one_of,
        usage::Run,
    },
    engine::ops::{
        review::{BeginReview, EndReview, NextReview},
        task::{Get, TaskRecord},
    },
    fleet::{
        launch::{Bases, Budgets, Duty, Launcher, TaskSpec, Worktrees},
        vetting::Extent,
    },
};

/// Shorter than any useful lease, so that a review that was abandoned is soon taken over.
const LEASE_POLL: Duration = Duration::from_secs(1);

pub struct ReviewDuty<'a> {
    launcher: &'a Launcher<'a>,
    worktrees: &'a Worktrees,
    bases: Bases<'a>,
    wanted: NextReview,
    waits_for_lease: bool,
}

impl<'a> ReviewDuty<'a> {
    pub fn new(launcher: &'a Launcher<'a>, worktrees: &'a Worktrees, wanted: NextReview) -> Self {
        let bases = Bases::new(launcher, worktrees);
        Self { launcher, worktrees, bases, wanted, waits_for_lease: false }
    }
}

impl Duty for ReviewDuty<'_> {
    /// A review is wanted after a delivery, a verdict, an edit or the end of another review.
    fn news(&self) -> Filter {
        Filter::default()
    }

    fn next(&mut self, except: Vec<u64>) -> Result<Option<TaskRecord>> {
        let offer = self.launcher.client.get(&NextReview { except, ..self.wanted.clone() })?;
        self.waits_for_lease = offer.lease_left_ms.is_some();
        Ok(offer.task)
    }

    fn due_in(&self) -> Option<Duration> {
        self.waits_for_lease.then_some(LEASE_POLL)
    }

    fn check_startable(&mut self, task: &TaskRecord, budgets: &mut Budgets) -> Result<()> {
        TaskSpec::from(task).check_not_redacted()?;
        self.launcher.vetting.require(&self.launcher.agent, task, Extent::Delivery)?;
        self.bases.require(task, || start_of_delivery(self.launcher, self.worktrees, task))?;
        budgets.allowance_for_review(task).map(drop)
    }

    fn claim(&self, task: &TaskRecord) -> Result<Option<EventId>> {
        let (launcher, delivery) = (self.launcher, task.delivery.clone());
        let op = BeginReview {
            task: task.number.to_string(),
            delivery,
            lease_ms: launcher.lease_ms,
            signers: self.wanted.signers.clone(),
        };
        Ok(launcher.client.write(&launcher.caller(), &op)?.reply.claim)
    }

    fn release(
        &self,
        number: u64,
        claim: &EventId,
        note: &str,
        run: Option<Run>,
    ) -> Result<TaskRecord> {
        let launcher = self.launcher;
        let op = EndReview {
            abandoned: run.is_some(),
            run,
            ..giving_back(number, claim, note.to_owned())
        };
        match launcher.client.write(&launcher.caller(), &op) {
            Err(over) if over.is_refusal() => Ok(launcher.client.get(&Get::now(op.task))?.task),
            ended => Ok(ended?.reply),
        }
    }

    fn was_free(&self, before: &TaskRecord, after: &TaskRecord) -> bool {
        after.state == State::Ready
            && after.delivery == before.delivery
            && after.progress.usage.runs == before.progress.usage.runs
    }

    fn nothing_to_take(&self) -> Error {
        let (agent, from) = (&self.wanted.agent, one_of(&self.wanted.from_agent));
        Error::new(
            Code::NothingToClaim,
            format!("no delivery to a task from {from} waits for a review by {agent}"),
            "Leave out --once to wait for one. A task names its reviewers with --reviewer.",
        )
    }
}

/// Ends a review with no verdict, in a way that does not count.
pub(super) fn giving_back(number: u64, claim: &EventId, note: String) -> EndReview {
    EndReview {
        task: number.to_string(),
        claim: claim.clone(),
        findings: Vec::new(),
        comments: Vec::new(),
        note,
        trouble: None,
        until: None,
        abandoned: false,
        run: None,
        attachments: Vec::new(),
    }
}

/// A task with no repository gets `HEAD`, so that the reviewer can read the code.
pub(super) fn start_of_delivery(
    launcher: &Launcher,
    worktrees: &Worktrees,
    task: &TaskRecord,
) -> Result<StartTree> {
    let start = launcher.workspace(&worktrees.repo.top).start_of_delivery(task)?;
    start.map_or_else(|| worktrees.start_of(launcher, task), Ok)
}

//! Offering a task again with its work in place: after a delivery, a vendor's limit or a question.

use super::{
    command::{Outcome, Rebased},
    guards::Case,
};
use crate::domain::{
    drafts,
    effect::Effect,
    error::{Code, Error, Result},
    event::Draft,
    limits,
    names::Agent,
    next_step::TaskStep,
    phrase::phrase,
    setback::{Obstacle, SentBack, Trouble},
    task::{Kept, Patch, State},
    time::Timestamp,
};

impl Case<'_> {
    pub(super) fn rework(&self, rebased: Option<&Rebased>) -> Result<Draft> {
        let (mut event, number) = (self.retry(rebased.is_some())?, self.task.number);
        self.require_latest_delivery()?;
        self.keep_work(&mut event, rebased)?;
        if rebased.is_none() && event.detail.kept.is_none() {
            return Err(Error::new(
                Code::NoPatch,
                format!("task {number} has no delivered changes to keep"),
                phrase!["Offer it again with ", TaskStep::Retry.on(number), "."],
            ));
        }
        Ok(event)
    }

    pub(super) fn request_changes(&self) -> Result<Draft> {
        let (mut event, task) = (self.retry(false)?, self.task);
        let has_delivery = task.delivery.is_some() && task.state != State::Blocked;
        self.require_state("send back", has_delivery)?;
        self.require_latest_delivery()?;
        event.detail.delivery = task.delivery.clone();
        self.keep_work(&mut event, None).map(|()| event)
    }

    pub(super) fn send_back(
        &self,
        why: &SentBack,
        rounds: u32,
        rebased: Option<&Rebased>,
    ) -> Result<Draft> {
        limits::check_count(
            "tasks",
            why.with_tasks.len() + why.with_commits.len(),
            limits::LIST_ITEMS,
        )?;
        let mut event = self.decide_delivery("send back", Effect::Rejected, State::Failed)?;
        let round = self.task.round + u32::from(why.costs_round());
        if round <= rounds || !why.costs_round() {
            event = self.retry(false)?;
            (event.detail.round, event.detail.delivery) = (Some(round), self.task.delivery.clone());
            self.keep_work(&mut event, rebased)?;
        }
        event.detail.sent_back = Some(why.clone());
        Ok(event)
    }

    pub(super) fn defer(
        &self,
        trouble: Option<Trouble>,
        until: Option<Timestamp>,
        changes: Option<Patch>,
    ) -> Result<Draft> {
        let mut event = self.release(false)?;
        event.detail.obstacle = trouble.map(|trouble| Obstacle::of_vendor(trouble, until));
        self.keep_own_changes(&mut event, changes).map(|()| event)
    }

    pub(super) fn ask(&self, changes: Option<Patch>) -> Result<Draft> {
        let mut event = self.report(Outcome::Blocked)?;
        event.detail.reopens_on_answer = true;
        self.keep_own_changes(&mut event, changes).map(|()| event)
    }

    /// The event for a message that answers such a question, or `None` if this is any other message.
    /// The run that asked costs no attempt.
    pub(super) fn answer(&self) -> Result<Option<Draft>> {
        let (task, command) = (self.task, self.command);
        let is_answer =
            task.state == State::Blocked && (command.actor == task.requester || command.force);
        if !is_answer || !self.history.work_so_far(task)?.reopens_on_answer {
            return Ok(None);
        }
        let mut event = self.retry(false)?;
        event.detail.attempt = Some(task.attempt.saturating_sub(1));
        (event.detail.round, event.detail.answers) = (self.round(), true);
        Ok(Some(event))
    }

    /// Keeps the delivered patch or, if there is none, what was kept before.
    fn keep_work(&self, event: &mut Draft, rebased: Option<&Rebased>) -> Result<()> {
        let (task, so_far) = (self.task, self.history.work_so_far(self.task)?);
        let (patch, contributors) = match (&task.patch, so_far.kept) {
            (Some(patch), _) => (Some(patch.clone()), so_far.contributors),
            (None, Some(kept)) => (Some(kept.fact.patch), kept.fact.contributors),
            (None, None) => (None, Vec::new()),
        };
        let Some(Rebased { base_commit, patch }) = rebased else {
            patch.into_iter().for_each(|patch| self.keep(event, patch, &contributors));
            return Ok(());
        };
        if task.base_commit.is_none() {
            let message =
                format!("task {} has no repository, so it has no base commit", task.number);
            let hint = phrase!["Offer it again with ", TaskStep::Retry.on(task.number), "."];
            return Err(Error::new(Code::NoRepository, message, hint));
        }
        drafts::move_base(event, task, base_commit);
        patch.iter().for_each(|patch| self.keep(event, patch.clone(), &contributors));
        Ok(())
    }

    fn keep_own_changes(&self, event: &mut Draft, changes: Option<Patch>) -> Result<()> {
        if let Some(patch) = changes {
            let author = &self.command.actor;
            let others = self.history.work_so_far(self.task)?.contributors_besides(author);
            self.keep(event, patch, &[&[author.clone()][..], &others].concat());
        }
        Ok(())
    }

    /// Kept changes are always against the starting tree, so the task takes the base that they name.
    fn keep(&self, event: &mut Draft, mut patch: Patch, contributors: &[Agent]) {
        if let Some(base) = patch.base_commit.take() {
            drafts::move_base(event, self.task, &base);
        }
        let contributors = contributors.iter().take(limits::LIST_ITEMS).cloned().collect();
        event.detail.kept = Some(Kept { patch, contributors });
    }
}

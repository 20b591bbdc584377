//! The worker's verbs.

use super::{
    command::{Command, Outcome},
    guards::Case,
};
use crate::domain::{
    drafts,
    effect::Effect,
    error::{Code, Error, Result},
    event::Draft,
    event_type::EventType,
    json::JsonObject,
    lease::Lease,
    names::Name,
    next_step::TaskStep,
    phrase::phrase,
    task::{Hold, Patch, State},
};

impl Case<'_> {
    pub(super) fn claim(&self, lease_ms: Option<i64>) -> Result<Draft> {
        let task = self.task;
        self.require_claimant()?;
        if let (State::Claimed, Some(holder)) = (task.state, task.holder()) {
            return Err(self.already_claimed(holder));
        }
        self.require_state("claim", task.state == State::Open)?;
        let mut event = self.event(Effect::Claimed, State::Claimed);
        event.metadata = JsonObject::of(&serde_json::json!({"ack_of": task.request_id}));
        event.detail.attempt = Some(task.attempt + 1);
        event.detail.lease = self.lease(lease_ms);
        Ok(event)
    }

    pub(super) fn renew(&self, lease_ms: Option<i64>) -> Result<Draft> {
        let hold = self.require_hold("renew")?;
        let can_renew = matches!(self.task.state, State::Claimed | State::Open | State::Failed);
        self.require_state("renew", can_renew)?;
        let mut event = self.event_under(hold, Effect::Renewed, State::Claimed);
        event.detail.lease = self.renewed_lease(hold, lease_ms);
        Ok(event)
    }

    pub(super) fn release(&self, failed: bool) -> Result<Draft> {
        let hold = self.require_hold("release")?;
        self.require_state("release", self.task.state == State::Claimed)?;
        let attempt = self.task.attempt.saturating_sub(u32::from(!failed));
        let state = if failed { drafts::state_after_loss(self.task, attempt) } else { State::Open };
        let mut event = self.event_under(hold, Effect::Released, state);
        event.detail.attempt = Some(attempt);
        Ok(event)
    }

    pub(super) fn submit(&self, patch: Option<Patch>) -> Result<Draft> {
        let mut event = self.deliver("submit to", Effect::Delivered, State::Ready)?;
        event.kind = EventType::trusted(EventType::PATCH);
        event.room = Name::trusted(drafts::PATCHES_ROOM);
        event.branch = self.task.branch.clone();
        let own_base = patch.as_ref().and_then(|patch| patch.base_commit.clone());
        event.base_commit = own_base.or_else(|| self.task.base_commit.clone());
        if patch.is_some() {
            let (task, author) = (self.task, &self.command.actor);
            let contributors = self.history.work_so_far(task)?.contributors_besides(author);
            if !contributors.is_empty() && event.to_agent.is_some() {
                event.detail.also_to.clear();
                event.send_to(drafts::judges_of(task, author, &contributors));
            }
            event.detail.contributors = contributors;
        }
        event.detail.patch = patch;
        Ok(event)
    }

    pub(super) fn report(&self, outcome: Outcome) -> Result<Draft> {
        let (effect, state) = match outcome {
            Outcome::Ready if !self.needs_review()? => (Effect::Delivered, State::Completed),
            Outcome::Ready => (Effect::Delivered, State::Ready),
            Outcome::Blocked => (Effect::Blocked, State::Blocked),
            Outcome::Failed => (Effect::Failed, State::Failed),
        };
        let event = self.deliver("report on", effect, state)?;
        self.require_state("report on", self.task.state != State::Ready)?;
        Ok(event)
    }

    /// Whether a `ready` reply waits for review. Once a delivery has been turned down or sent back,
    /// every later one does, or the worker could overrule the requester by answering in words.
    fn needs_review(&self) -> Result<bool> {
        Ok(self.task.needs_review() || self.history.has_had_delivery(self.task)?)
    }

    /// Builds a worker's answer. It is made under the worker's latest claim, even if that has
    /// expired. An answer to an open task by an agent that is not its last holder counts as a claim
    /// too.
    pub(super) fn deliver(&self, verb: &str, effect: Effect, state: State) -> Result<Draft> {
        let (task, command) = (self.task, self.command);
        if task.state == State::Open
            && task.kind.policy().takes_unclaimed_work
            && !task.last_held_by(&command.actor)
            && command.claim.is_none()
        {
            self.require_claimant()?;
            let mut event = self.event(effect, state);
            event.detail.attempt = Some(task.attempt + 1);
            return Ok(event);
        }
        let hold = self.require_hold(verb)?;
        Ok(self.event_under(hold, effect, state))
    }

    /// Anyone may send a message. It changes no state, but a message from the holder renews its
    /// lease.
    pub(super) fn message(&self) -> Draft {
        let mut event = drafts::about(self.task, EventType::REPLY, &self.command.actor);
        let Command { actor, force, .. } = self.command;
        event.detail.forced = *force && *actor != self.task.requester;
        event.send_to(self.task.other_party(if *force { &self.task.requester } else { actor }));
        if let (State::Claimed, Ok(hold)) = (self.task.state, self.require_hold("reply to")) {
            event.detail.lease = self.renewed_lease(hold, None);
        }
        event
    }

    /// A message about a delivery.
    pub(super) fn comment(&self) -> Result<Draft> {
        let (task, actor) = (self.task, &self.command.actor);
        self.require_state("comment on", !task.state.is_final())?;
        if !self.history.has_had_delivery(task)? {
            let hint =
                phrase!["Send a message with ", TaskStep::AnswerQuestion.on(task.number), "."];
            return Err(Error::new(
                Code::NoPatch,
                format!("nothing has been delivered to task {}", task.number),
                hint,
            ));
        }
        self.require_latest_delivery()?;
        let mut event = drafts::about(task, EventType::COMMENT, actor);
        event.send_to(task.other_party(actor));
        event.detail.delivery = task.delivery.clone();
        Ok(event)
    }

    fn renewed_lease(&self, hold: &Hold, lease_ms: Option<i64>) -> Option<Lease> {
        self.lease(lease_ms.or(hold.lease.map(|lease| lease.lease_ms)))
    }

    fn lease(&self, lease_ms: Option<i64>) -> Option<Lease> {
        let default = self.task.kind.policy().has_default_lease.then_some(Lease::DEFAULT_MS);
        lease_ms.or(default).map(|lease_ms| Lease::starting(lease_ms, self.clock))
    }

    pub(super) fn event_under(&self, hold: &Hold, effect: Effect, state: State) -> Draft {
        let mut event = self.event(effect, state);
        event.detail.claim = Some(hold.claim.clone());
        event.detail.attempt = Some(self.task.attempt + u32::from(!hold.counted));
        event
    }
}

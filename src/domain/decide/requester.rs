//! The requester's verbs.

use super::guards::Case;
use crate::domain::{
    effect::Effect,
    error::{Code, Error, Result},
    event::Draft,
    event_type::EventType,
    json::JsonObject,
    names::{Agent, CommitId},
    next_step::TaskStep,
    phrase::{option, override_advice, phrase},
    task::{State, Task},
};

impl Case<'_> {
    pub(super) fn apply(&self, commit: Option<CommitId>, tree: Option<String>) -> Result<Draft> {
        let number = self.task.number;
        let mut event = self.decide_delivery("apply", Effect::Applied, State::Applied)?;
        if self.task.patch.is_none() {
            return Err(Error::new(
                Code::NoPatch,
                format!("task {number} was answered without a patch, so there is nothing to apply"),
                phrase!["Close it with ", TaskStep::Accept.on(number), "."],
            ));
        }
        event.detail.patch = self.task.patch.clone();
        (event.detail.commit, event.detail.tree) = (commit, tree);
        self.gate("apply", event)
    }

    pub(super) fn decide_delivery(
        &self,
        verb: &str,
        effect: Effect,
        state: State,
    ) -> Result<Draft> {
        let task = self.task;
        let mut event = self.as_requester(verb, effect, state)?;
        self.require_state(verb, task.state == State::Ready)?;
        self.require_latest_delivery()?;
        if *event.kind == *EventType::ACK {
            event.metadata = JsonObject::of(&serde_json::json!({"ack_of": task.delivery}));
        }
        event.detail.delivery = task.delivery.clone();
        Ok(event)
    }

    /// With `moves_base`, an open task can be retried too.
    pub(super) fn retry(&self, moves_base: bool) -> Result<Draft> {
        let mut event = self.as_requester("retry", Effect::Retried, State::Open)?;
        let (number, state) = (self.task.number, self.task.state);
        if state == State::Waiting && !self.command.force {
            let hint = phrase![
                "Retry the task that it needs.",
                override_advice(phrase![
                    " Or open it anyway with ",
                    TaskStep::ForceOpen.on(number),
                    "."
                ])
            ];
            return Err(Error { hint, ..self.wrong_state("retry") });
        }
        self.require_state(
            "retry",
            matches!(state, State::Waiting | State::Ready | State::Blocked | State::Failed)
                || (moves_base && state == State::Open),
        )?;
        event.detail.forced |= state == State::Waiting;
        event.detail.attempt = Some(0);
        // Only a person's retry starts the rounds again, or a lander could go on for ever.
        let is_by_lander = self.task.is_lander(&self.command.actor) && !event.detail.forced;
        event.detail.round = self.round().filter(|_| is_by_lander);
        Ok(event)
    }

    pub(super) fn close(&self, verb: &str, effect: Effect, state: State) -> Result<Draft> {
        let event = if effect == Effect::Cancelled && self.task.kind.policy().anyone_may_close {
            self.event(effect, state)
        } else {
            self.as_requester(verb, effect, state)?
        };
        self.require_state(verb, !self.task.state.is_final())?;
        Ok(event)
    }

    pub(super) fn archive(&self) -> Result<Draft> {
        let task = self.task;
        let event = self.as_requester("archive", Effect::Archived, task.state)?;
        let settled = task.state == State::Failed || task.state.is_final();
        self.require_state("archive", settled && !task.archived)?;
        Ok(event)
    }

    /// Builds the event of a verb that is the requester's. The lander may use those that decide what
    /// becomes of a delivery.
    pub(super) fn as_requester(&self, verb: &str, effect: Effect, state: State) -> Result<Draft> {
        let task = self.task;
        let is_for_lander = matches!(effect, Effect::Applied | Effect::Accepted | Effect::Rejected)
            || matches!(effect, Effect::Landing | Effect::LandingReleased)
            || (effect == Effect::Retried && task.can_be_sent_back());
        let lander = task.lander.as_ref().filter(|lander| is_for_lander && task.is_lander(lander));
        let mut event = self.event(effect, state);
        event.detail.forced = self.require_requester(verb, lander)?;
        Ok(event)
    }

    /// Refuses everybody but the requester and `lander`, unless the command is forced. Returns whether
    /// it had to be.
    pub(super) fn require_requester(&self, verb: &str, lander: Option<&Agent>) -> Result<bool> {
        let (Task { number, requester, .. }, actor) = (self.task, &self.command.actor);
        let is_entitled = actor == requester || Some(actor) == lander;
        if !is_entitled && !self.command.force {
            let or_lander = lander.map(|it| format!(" or its lander, {it},")).unwrap_or_default();
            return Err(Error::new(
                Code::WrongAgent,
                format!(
                    "only its requester, {requester},{or_lander} may {verb} task {number}; \
                     you are {actor}"
                ),
                override_advice(phrase![
                    "If that is you, say so with ",
                    option("agent"),
                    ". An operator can add ",
                    option("force"),
                    ", which the log records."
                ]),
            ));
        }
        Ok(!is_entitled)
    }
}

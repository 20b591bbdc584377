//! The rules: whether an agent may use a verb on a task, and the event that records it.

use super::{
    Agent, Clock, CommitId, Draft, Effect, EventId, EventType, Hold, JsonObject, Lease, Name,
    Patch, State, Task, TaskId, ruling, words,
};
use crate::error::{Code, Error, Result};

/// What an agent asks to do to a task.
#[derive(Debug, Clone)]
pub struct Command {
    pub actor: Agent,
    pub verb: Verb,
    /// The fencing token that a holder's verb was given.
    pub claim: Option<EventId>,
    /// The delivery that a judgement looked at.
    pub delivery: Option<EventId>,
    /// Act in the requester's place.
    pub force: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Verb {
    Claim { lease_ms: Option<i64> },
    Renew { lease_ms: Option<i64> },
    Release { failed: bool },
    Submit { patch: Option<Patch> },
    Report(Outcome),
    Message,
    Apply { commit: Option<CommitId> },
    Accept,
    Reject,
    Retry,
    Cancel,
    Supersede { successor: Option<TaskId> },
    Archive,
}

words! {
    /// How a holder says that its work ended.
    Outcome("a status that a reply can have") {
        Ready = "ready",
        Blocked = "blocked",
        Failed = "failed",
    }
}

impl Command {
    pub fn new(actor: Agent, verb: Verb) -> Self {
        Self { actor, verb, claim: None, delivery: None, force: false }
    }
}

/// The event that `command` appends, or the reason why it may not.
pub fn decide(task: &Task, command: &Command, clock: Clock) -> Result<Draft> {
    let case = Case { task, command, clock };
    match &command.verb {
        Verb::Claim { lease_ms } => case.claim(*lease_ms),
        Verb::Renew { lease_ms } => case.renew(*lease_ms),
        Verb::Release { failed } => case.release(*failed),
        Verb::Submit { patch } => case.submit(patch.clone()),
        Verb::Report(outcome) => case.report(*outcome),
        Verb::Message => Ok(case.message()),
        Verb::Apply { commit } => case.apply(commit.clone()),
        Verb::Accept => case.judge("accept", Effect::Accepted, State::Completed),
        Verb::Reject => case.judge("reject", Effect::Rejected, State::Failed),
        Verb::Retry => case.retry(),
        Verb::Cancel => case.close("cancel", Effect::Cancelled, State::Cancelled),
        Verb::Supersede { successor } => {
            let mut event = case.close("supersede", Effect::Superseded, State::Superseded)?;
            event.detail.successor = successor.clone();
            Ok(event)
        }
        Verb::Archive => case.archive(),
    }
}

struct Case<'a> {
    task: &'a Task,
    command: &'a Command,
    clock: Clock,
}

/// The worker's verbs.
impl Case<'_> {
    fn claim(&self, lease_ms: Option<i64>) -> Result<Draft> {
        let task = self.task;
        self.require_addressee()?;
        if let (State::Claimed, Some(holder)) = (task.state, task.holder()) {
            return Err(self.already_claimed(holder));
        }
        self.require_state("claim", task.state == State::Open)?;
        let mut event = self.event(Effect::Claimed, State::Claimed);
        event.metadata = JsonObject::of(&serde_json::json!({"ack_of": task.request_id}));
        event.detail.attempt = Some(task.attempt + 1);
        event.detail.lease =
            Some(Lease::starting(lease_ms.unwrap_or(Lease::DEFAULT_MS), self.clock));
        Ok(event)
    }

    fn renew(&self, lease_ms: Option<i64>) -> Result<Draft> {
        let hold = self.require_hold("renew")?;
        let may = matches!(self.task.state, State::Claimed | State::Open | State::Failed);
        self.require_state("renew", may)?;
        let mut event = self.event_under(hold, Effect::Renewed, State::Claimed);
        event.detail.lease = Some(self.renewed_lease(hold, lease_ms));
        Ok(event)
    }

    fn release(&self, failed: bool) -> Result<Draft> {
        let hold = self.require_hold("release")?;
        self.require_state("release", self.task.state == State::Claimed)?;
        let attempt = self.task.attempt.saturating_sub(u32::from(!failed));
        let state = if failed { ruling::state_after_loss(self.task, attempt) } else { State::Open };
        let mut event = self.event_under(hold, Effect::Released, state);
        event.detail.attempt = Some(attempt);
        Ok(event)
    }

    fn submit(&self, patch: Option<Patch>) -> Result<Draft> {
        let mut event = self.deliver("submit to", Effect::Delivered, State::Ready)?;
        event.kind = EventType::trusted(EventType::PATCH);
        event.room = Name::trusted(ruling::PATCHES_ROOM);
        event.branch = self.task.branch.clone();
        event.base_commit = self.task.base_commit.clone();
        event.detail.patch = patch;
        Ok(event)
    }

    fn report(&self, outcome: Outcome) -> Result<Draft> {
        let (effect, state) = match outcome {
            Outcome::Ready => (Effect::Delivered, State::Ready),
            Outcome::Blocked => (Effect::Blocked, State::Blocked),
            Outcome::Failed => (Effect::Failed, State::Failed),
        };
        let event = self.deliver("report on", effect, state)?;
        self.require_state("report on", self.task.state != State::Ready)?;
        Ok(event)
    }

    /// A holder's answer: under its claim, late, or straight to an open task in place of a claim.
    fn deliver(&self, verb: &str, effect: Effect, state: State) -> Result<Draft> {
        let (task, command) = (self.task, self.command);
        if task.state == State::Open
            && !task.last_held_by(&command.actor)
            && command.claim.is_none()
        {
            self.require_addressee()?;
            let mut event = self.event(effect, state);
            event.detail.attempt = Some(task.attempt + 1);
            return Ok(event);
        }
        let hold = self.require_hold(verb)?;
        Ok(self.event_under(hold, effect, state))
    }

    /// Anyone may send a message. It changes no state, but a holder that speaks is not silent.
    fn message(&self) -> Draft {
        let mut event = ruling::about(self.task, EventType::REPLY, &self.command.actor);
        event.to_agent = self.task.other_party(&self.command.actor);
        if let (State::Claimed, Ok(hold)) = (self.task.state, self.require_hold("reply to")) {
            event.detail.lease = Some(self.renewed_lease(hold, None));
        }
        event
    }

    fn renewed_lease(&self, hold: &Hold, lease_ms: Option<i64>) -> Lease {
        let lease_ms = lease_ms.or(hold.lease.map(|lease| lease.lease_ms));
        Lease::starting(lease_ms.unwrap_or(Lease::DEFAULT_MS), self.clock)
    }

    fn event_under(&self, hold: &Hold, effect: Effect, state: State) -> Draft {
        let mut event = self.event(effect, state);
        event.detail.claim = Some(hold.claim.clone());
        event.detail.attempt = Some(self.task.attempt + u32::from(!hold.counted));
        event
    }
}

/// The requester's verbs.
impl Case<'_> {
    fn apply(&self, commit: Option<CommitId>) -> Result<Draft> {
        let number = self.task.number;
        let mut event = self.judge("apply", Effect::Applied, State::Applied)?;
        if self.task.patch.is_none() {
            return Err(Error::new(
                Code::NoPatch,
                format!("task {number} was answered without a patch, so there is nothing to apply"),
                format!("Close it with `batonlog task accept {number}`."),
            ));
        }
        event.detail.patch = self.task.patch.clone();
        event.detail.commit = commit;
        Ok(event)
    }

    fn judge(&self, verb: &str, effect: Effect, state: State) -> Result<Draft> {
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

    fn retry(&self) -> Result<Draft> {
        let mut event = self.as_requester("retry", Effect::Retried, State::Open)?;
        let may = matches!(self.task.state, State::Ready | State::Blocked | State::Failed);
        self.require_state("retry", may)?;
        event.detail.attempt = Some(0);
        Ok(event)
    }

    fn close(&self, verb: &str, effect: Effect, state: State) -> Result<Draft> {
        let event = self.as_requester(verb, effect, state)?;
        self.require_state(verb, !self.task.state.is_final())?;
        Ok(event)
    }

    fn archive(&self) -> Result<Draft> {
        let task = self.task;
        let event = self.as_requester("archive", Effect::Archived, task.state)?;
        let settled = task.state == State::Failed || task.state.is_final();
        self.require_state("archive", settled && !task.archived)?;
        Ok(event)
    }

    fn as_requester(&self, verb: &str, effect: Effect, state: State) -> Result<Draft> {
        let Task { number, requester, .. } = self.task;
        let actor = &self.command.actor;
        if actor != requester && !self.command.force {
            return Err(Error::new(
                Code::WrongAgent,
                format!(
                    "only its requester, {requester}, may {verb} task {number}; you are {actor}"
                ),
                "If that is you, say so with --agent. An operator can add --force, which the log records.",
            ));
        }
        let mut event = self.event(effect, state);
        event.detail.forced = actor != requester;
        Ok(event)
    }
}

/// The guards, each with its own refusal.
impl Case<'_> {
    fn event(&self, effect: Effect, state: State) -> Draft {
        ruling::draft(self.task, &self.command.actor, effect, state)
    }

    fn require_addressee(&self) -> Result<()> {
        let (task, actor) = (self.task, &self.command.actor);
        match task.named_addressee() {
            Some(addressee) if addressee != actor => Err(Error::new(
                Code::WrongAgent,
                format!("task {} is addressed to {addressee}; you are {actor}", task.number),
                "If that is you, say so with --agent. `batonlog inbox` shows what is for you.",
            )),
            _ => Ok(()),
        }
    }

    /// The actor's claim, if it is the latest one on a task that is not closed.
    fn require_hold(&self, verb: &str) -> Result<&Hold> {
        let (task, actor) = (self.task, &self.command.actor);
        let number = task.number;
        self.require_state(verb, task.state != State::Waiting && !task.state.is_final())?;
        let look = format!(
            "Stop working on it, and see what happened with `batonlog task history {number}`."
        );
        match (&task.hold, &self.command.claim) {
            (None, None) => Err(self.wrong_state(verb)),
            (Some(hold), None) if hold.agent == *actor => Ok(hold),
            (Some(hold), Some(claim)) if hold.agent == *actor && hold.claim == *claim => Ok(hold),
            (hold, Some(claim)) if hold.as_ref().is_none_or(|hold| hold.claim != *claim) => {
                let latest = match hold {
                    Some(hold) => format!("the latest was made by {}", hold.agent),
                    None => "nobody has claimed it".to_owned(),
                };
                let message = format!("{claim} is not the latest claim on task {number}: {latest}");
                Err(Error::new(Code::StaleClaim, message, look).with("holder", task.holder()))
            }
            (hold, _) => {
                let holder = hold.as_ref().map_or("nobody", |hold| &hold.agent);
                let message =
                    format!("task {number} was last claimed by {holder}; you are {actor}");
                Err(Error::new(Code::WrongAgent, message, look).with("holder", task.holder()))
            }
        }
    }

    fn require_latest_delivery(&self) -> Result<()> {
        let (task, number) = (self.task, self.task.number);
        match &self.command.delivery {
            Some(seen) if task.delivery.as_ref() != Some(seen) => Err(Error::new(
                Code::StaleDelivery,
                format!("{seen} is not the latest delivery to task {number}"),
                format!(
                    "Look at the latest one with `batonlog task get {number}`, then decide again."
                ),
            )
            .with("delivery", &task.delivery)),
            _ => Ok(()),
        }
    }

    fn require_state(&self, verb: &str, allowed: bool) -> Result<()> {
        if allowed { Ok(()) } else { Err(self.wrong_state(verb)) }
    }

    fn wrong_state(&self, verb: &str) -> Error {
        let Task { number, state, archived, .. } = self.task;
        let archived = if *archived { " and archived" } else { "" };
        let holder = self.task.holder().filter(|_| !state.is_final());
        let held = holder.map(|holder| format!(" (its holder is {holder})")).unwrap_or_default();
        Error::new(
            Code::WrongState,
            format!("cannot {verb} task {number}: it is {state}{archived}{held}"),
            format!("See whose turn it is with `batonlog task status {number}`."),
        )
        .with("state", state)
        .with("holder", self.task.holder())
    }

    fn already_claimed(&self, holder: &Agent) -> Error {
        let number = self.task.number;
        let hint = if *holder == self.command.actor {
            format!(
                "Another process may be working under your name. If the claim is yours, \
                 `batonlog task get {number}` shows the task again."
            )
        } else {
            "Take another task with `batonlog task next`.".to_owned()
        };
        Error::new(
            Code::AlreadyClaimed,
            format!("task {number} is already claimed by {holder}"),
            hint,
        )
        .with("holder", holder)
    }
}

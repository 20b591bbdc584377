//! One task, and who may do what to it.

use super::{
    gate::{Criterion, Gate, Voice},
    request::{State::*, *},
};

/// The length of the lease of a queue entry that has none.
const ENDLESS: i64 = i64::MAX / 2;

#[derive(Clone, Default)]
pub struct Task {
    pub number: usize,
    pub kind: Kind,
    /// The request that created its chain, and its place there.
    pub step: Option<(usize, usize)>,
    pub requester: Agent,
    pub terms: Terms,
    pub state: State,
    /// The last agent to hold it, whether or not it still does.
    pub holder: Option<Agent>,
    pub claim: Option<usize>,
    pub attempt: usize,
    /// The last delivery, even if the task has been retried since.
    pub delivery: Option<usize>,
    pub has_patch: bool,
    pub is_archived: bool,
    pub gate: Gate,
    /// The tree that applying it now would give, known by how many patches have been applied.
    pub merge: usize,
    /// The holder says that it passes, which must not count.
    pub has_own_pass: bool,
    /// Whether the last claim was released, expired or retried, and has not been taken up late.
    pub(super) is_given_up: bool,
    /// Whether the last claim's attempt was given back. Late work uses it again.
    pub(super) is_refunded: bool,
    /// Who rejected its delivery, if that is why it last failed.
    pub(super) rejected_by: Option<Agent>,
    pub(super) successor: Option<usize>,
    pub(super) lease: Lease,
}

#[derive(Clone, Default)]
pub(super) struct Lease {
    pub length: i64,
    /// How far the clock has moved forwards since the holder was last heard.
    pub silence: i64,
    /// The same, counted afresh at each step back.
    pub steady: i64,
    /// By the log's time, which stands still while the clock is behind it.
    pub started: i64,
}

impl Task {
    pub fn is_queued(&self) -> bool {
        self.kind == Kind::QueueEntry
    }

    /// The reviewers who may judge the holder's work.
    pub fn reviewers(&self) -> Vec<Agent> {
        self.terms.reviewers().into_iter().filter(|it| Some(*it) != self.holder).collect()
    }

    pub(super) fn is_only_reviewer(&self, agent: Agent) -> bool {
        self.terms.reviewers() == [agent]
    }

    pub(super) fn check_claimant(&self, agent: Agent) -> Result<(), &'static str> {
        let addressees = self.terms.addressees();
        let is_named = addressees.contains(&agent) || addressees.contains(&ANYONE);
        require(is_named || addressees.is_empty(), "wrong agent")?;
        require(!self.is_only_reviewer(agent), "no reviewer left")
    }

    /// Whether `task next` may give the task to the agent.
    pub(super) fn is_offered_to(&self, agent: Agent) -> bool {
        let is_own_broadcast = self.terms.addressees() == [ANYONE] && self.requester == agent;
        self.state == Open
            && !self.is_queued()
            && !is_own_broadcast
            && self.check_claimant(agent).is_ok()
    }

    pub(super) fn is_review_settled(&self) -> bool {
        self.gate.passes(Criterion::Plain) || self.gate.has_failed()
    }

    pub(super) fn awaits_review_by(&self, agent: Agent) -> bool {
        let is_settled = self.is_review_settled();
        self.terms.lander == Some(agent) || (self.reviewers().contains(&agent) && !is_settled)
    }

    /// `None` if the agent's opinion does not count.
    pub(super) fn voice_of(&self, agent: Agent) -> Option<Voice> {
        match self.terms.reviewers() {
            _ if self.holder == Some(agent) => None,
            reviewers if reviewers.is_empty() => Some(Voice::Anybody),
            _ if agent == self.requester => Some(Voice::Requester),
            reviewers => reviewers.contains(&agent).then_some(Voice::Reviewer(agent)),
        }
    }

    pub(super) fn workers(&self) -> Vec<Agent> {
        let holder = self.holder.filter(|_| !self.is_given_up);
        holder.map_or(self.terms.addressees(), |holder| vec![holder])
    }

    pub(super) fn other_party(&self, writer: Agent) -> Vec<Agent> {
        if writer == self.requester { self.workers() } else { vec![self.requester] }
    }

    /// An event that moves the task. The requester hears of whatever the lander does.
    pub(super) fn event(&self, effect: &'static str, writer: Agent, mut to: Vec<Agent>) -> Event {
        if self.is_queued() {
            to.clear();
        } else if self.terms.lander == Some(writer) && writer != self.requester && !to.is_empty() {
            to.push(self.requester);
        }
        Event::new(self.number, effect, writer, to)
    }

    /// The length of the lease that a claim gets. A claim that asks for the default names none.
    pub(super) fn lease_for(&self, asked: i64) -> i64 {
        if self.is_queued() && asked == DEFAULT_LEASE { ENDLESS } else { asked }
    }

    pub(super) fn check_holder(
        &self,
        request: Request,
        from: &[State],
    ) -> Result<(), &'static str> {
        require(from.contains(&self.state), "wrong state")?;
        require(!self.is_queued() || self.state.is_held(), "late work on an entry")?;
        require(self.holder == Some(request.agent), "not the holder")?;
        require(request.token.is_none() || request.token == self.claim, "stale claim")
    }

    /// Whoever could claim an open task may deliver to it, and so becomes its holder.
    pub(super) fn check_deliverer(
        &mut self,
        request: Request,
        from: &[State],
    ) -> Result<(), &'static str> {
        let is_newcomer = self.holder != Some(request.agent) && request.token.is_none();
        if self.state == Open && is_newcomer && !self.is_queued() {
            self.check_claimant(request.agent)?;
            self.take(request);
            self.lease.length = DEFAULT_LEASE;
        }
        self.check_holder(request, from).map(|()| self.resume())
    }

    pub(super) fn check_delivery(&self, request: Request) -> Result<(), &'static str> {
        require(self.state == Ready, "wrong state")?;
        require(request.token.is_none() || request.token == self.delivery, "stale delivery")
    }

    /// Returns whether it takes `--force` for the agent to act in the requester's place.
    pub(super) fn check_authority(&self, request: Request) -> Result<bool, &'static str> {
        let is_rejected = self.state == Failed && self.rejected_by.is_some();
        let lander_may = match request.verb {
            Verb::Retry => self.state == Ready || is_rejected,
            verb => verb.is_judgement(),
        };
        let is_entitled = request.agent == self.requester
            || (lander_may && self.terms.lander == Some(request.agent));
        require(is_entitled || request.force, "wrong agent").map(|()| !is_entitled)
    }

    pub(super) fn take(&mut self, request: Request) {
        (self.holder, self.claim) = (Some(request.agent), Some(request.number));
        (self.is_given_up, self.is_refunded) = (false, false);
        self.attempt += 1;
    }

    pub(super) fn resume(&mut self) {
        self.attempt += usize::from(self.is_refunded);
        (self.is_given_up, self.is_refunded) = (false, false);
    }

    pub(super) fn deliver(&mut self, request: Request, state: State) -> Event {
        (self.state, self.delivery) = (state, Some(request.number));
        (self.has_patch, self.has_own_pass) = (request.verb == Verb::Submit, false);
        self.gate = Gate::default();
        let judges = [self.requester].into_iter().chain(self.reviewers()).chain(self.terms.lander);
        self.event("delivered", request.agent, judges.collect())
    }

    /// Returns the notice to the addressees, unless the task has failed.
    pub(super) fn give_back(&mut self, has_failed: bool) -> Option<Event> {
        let is_over = has_failed && self.attempt >= self.terms.max_attempts;
        (self.state, self.rejected_by) = (if is_over { Failed } else { Open }, None);
        self.is_given_up = true;
        (!is_over).then(|| self.event("opened", ENGINE, self.terms.addressees()))
    }

    pub(super) fn withdraw(
        &mut self,
        request: Request,
        state: State,
    ) -> Result<Event, &'static str> {
        let anyone_may = self.is_queued() && state == Cancelled;
        let is_forced = !anyone_may && self.check_authority(request)?;
        require(!self.state.is_final(), "wrong state")?;
        let told = if self.state == Waiting { Vec::new() } else { self.workers() };
        self.state = state;
        let effect = if state == Cancelled { "cancelled" } else { "superseded" };
        Ok(Event { is_forced, ..self.event(effect, request.agent, told) })
    }
}

//! What each verb does to a task.

use super::{
    gate::{Criterion, Gate, Grade, Run},
    request::{State::*, *},
    task::{Lease, Task},
};

type Outcome<T> = Result<T, &'static str>;

impl Task {
    /// Returns the events that the request appends. `now` is the log's time.
    pub(super) fn carry_out(&mut self, request: Request, now: i64) -> Outcome<Vec<Event>> {
        let Request { agent, verb, force, .. } = request;
        let lease = |length| Lease { length, silence: 0, steady: 0, started: now };
        let (before, requester) = (self.state, vec![self.requester]);
        let mut notice = None;
        let event = match verb {
            Verb::Create(_) | Verb::Enqueue | Verb::Chain { .. } => unreachable!(),
            Verb::Claim { lease: asked }
            | Verb::Next { lease: asked }
            | Verb::Pickup { lease: asked } => {
                self.check_claimant(agent)?;
                require(before != Claimed, "second claim")?;
                require(before == Open, "wrong state")?;
                self.take(request);
                (self.state, self.lease) = (Claimed, lease(self.lease_for(asked)));
                self.event("claimed", agent, requester)
            }
            Verb::Renew => {
                self.check_holder(request, &[Claimed, Open, Failed])?;
                self.resume();
                (self.state, self.lease) = (Claimed, lease(self.lease.length));
                self.event("renewed", agent, if before == Claimed { Vec::new() } else { requester })
            }
            Verb::Release { failed } => {
                self.check_holder(request, &[Claimed])?;
                self.attempt -= usize::from(!failed);
                self.is_refunded = !failed;
                notice = self.give_back(failed);
                self.event("released", agent, requester)
            }
            Verb::Submit => {
                self.check_deliverer(request, &[Claimed, Blocked, Ready, Open, Failed])?;
                self.deliver(request, Ready)
            }
            Verb::Report(state) => self.report(request, state)?,
            Verb::Settle(state) => self.settle(request, state)?,
            Verb::Note => {
                if self.holder == Some(agent) {
                    self.lease = lease(self.lease.length);
                }
                let told = self.other_party(if force { self.requester } else { agent });
                let is_forced = force && agent != self.requester;
                return Ok(vec![Event { is_forced, ..Event::new(self.number, "-", agent, told) }]);
            }
            Verb::Opinion(criterion, grade) => self.hear(request, criterion, grade)?,
            Verb::Run { passes } => {
                self.check_delivery(request)?;
                self.run(agent, passes, None)
            }
            Verb::CannotRun => {
                let event = self.hear(request, Criterion::Check, Grade::Unknown)?;
                self.gate.could_not_run = true;
                event
            }
            Verb::RunAndApply { .. } | Verb::Apply | Verb::Accept => self.close(request)?,
            Verb::Reject => {
                let is_forced = self.check_authority(request)?;
                self.check_delivery(request)?;
                (self.state, self.rejected_by) = (Failed, Some(agent));
                Event { is_forced, ..self.event("rejected", agent, self.workers()) }
            }
            Verb::Retry => {
                let is_forced = self.check_authority(request)? || before == Waiting;
                let is_due = matches!(before, Ready | Blocked | Failed);
                require(is_due || (before == Waiting && force), "wrong state")?;
                (self.state, self.attempt) = (Open, 0);
                (self.is_given_up, self.is_refunded) = (true, true);
                Event { is_forced, ..self.event("retried", agent, self.terms.addressees()) }
            }
            Verb::Cancel => self.withdraw(request, Cancelled)?,
            Verb::Archive => {
                let is_forced = self.check_authority(request)?;
                require(before == Failed || before.is_final(), "wrong state")?;
                require(!self.is_archived, "wrong state")?;
                Event { is_forced, ..self.event("archived", agent, Vec::new()) }
            }
        };
        self.is_archived = verb == Verb::Archive;
        Ok([event].into_iter().chain(notice).collect())
    }

    /// Checks all that `apply` and `accept` need but the gate, and returns whether that took force.
    pub(super) fn check_closer(&self, request: Request) -> Outcome<bool> {
        let is_forced = self.check_authority(request)?;
        self.check_delivery(request)?;
        require(self.has_patch || request.verb == Verb::Accept, "no patch").map(|()| is_forced)
    }

    pub(super) fn run(&mut self, agent: Agent, passes: bool, merge: Option<usize>) -> Event {
        let run = Run { passes, is_holders: self.holder == Some(agent), merge };
        self.judge(agent, |gate| gate.record(run))
    }

    fn report(&mut self, request: Request, state: State) -> Outcome<Event> {
        self.check_deliverer(request, &[Claimed, Blocked, Open, Failed])?;
        (self.state, self.rejected_by) = (state, None);
        let needs_review = self.kind == Kind::HandOff || self.delivery.is_some();
        Ok(match state {
            Ready => self.deliver(request, if needs_review { Ready } else { Completed }),
            Blocked => self.event("blocked", request.agent, vec![self.requester]),
            _ => self.event("failed", request.agent, vec![self.requester]),
        })
    }

    fn settle(&mut self, request: Request, state: State) -> Outcome<Event> {
        let before = self.state;
        require(before.is_held() || (before == Open && state == Cancelled), "wrong state")?;
        (self.state, self.rejected_by) = (state, None);
        let effect = match state {
            Completed if before == Ready => "accepted",
            Completed => return Ok(self.deliver(request, Completed)),
            Failed => "failed",
            _ => "cancelled",
        };
        Ok(self.event(effect, request.agent, Vec::new()))
    }

    fn hear(&mut self, request: Request, criterion: Criterion, grade: Grade) -> Outcome<Event> {
        self.check_delivery(request)?;
        if self.holder == Some(request.agent) {
            self.has_own_pass = grade == Grade::Pass;
        } else if (criterion, grade) == (Criterion::Check, Grade::Pass) {
            require(!self.gate.needs_run(), "an opinion against a run")?;
            let may_pass = !self.gate.was_not_run() || request.agent == self.requester;
            require(may_pass, "an opinion of what could not be run")?;
        }
        let voice = self.voice_of(request.agent);
        Ok(self.judge(request.agent, |gate| {
            voice.into_iter().for_each(|it| gate.hear(criterion, it, grade))
        }))
    }

    fn judge(&mut self, agent: Agent, record: impl FnOnce(&mut Gate)) -> Event {
        let was_settled = self.is_review_settled();
        record(&mut self.gate);
        let mut told = self.other_party(agent);
        told.extend(self.terms.lander.filter(|lander| *lander != agent));
        if was_settled && !self.is_review_settled() {
            told.extend(self.reviewers().into_iter().filter(|reviewer| *reviewer != agent));
        }
        Event::new(self.number, "judged", agent, told)
    }

    fn close(&mut self, request: Request) -> Outcome<Event> {
        let took_force = self.check_closer(request)?;
        let landing = (request.verb != Verb::Accept).then_some(self.merge);
        let passes = |criterion| self.gate.passes_for(criterion, landing);
        let is_open = self.terms.criteria().into_iter().all(passes);
        let lack = if self.has_own_pass { "only its own pass" } else { "criterion not met" };
        require(is_open || request.force, lack)?;
        let (state, effect) = if request.verb == Verb::Accept {
            (Completed, "accepted")
        } else {
            (Applied, "applied")
        };
        self.state = state;
        let is_forced = took_force || !is_open;
        Ok(Event { is_forced, ..self.event(effect, request.agent, self.workers()) })
    }
}

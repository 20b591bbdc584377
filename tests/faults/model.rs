//! What should happen, written from `protocol/rules.md` and `docs/`. It shares no code with `src/`.
//!
//! A claim or a delivery is known by the number of the request that made it. Time is in minutes.

use std::collections::BTreeMap;

use State::*;

pub type Agent = &'static str;
pub const ENGINE: Agent = "batonlog";
pub const ANYONE: Agent = "*";
pub const NOBODY: Agent = "-";
pub const DEFAULT_LEASE: i64 = 60;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum State {
    #[default]
    Waiting,
    Open,
    Claimed,
    Ready,
    Blocked,
    Failed,
    Applied,
    Completed,
    Cancelled,
    Superseded,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Terms {
    pub addressee: Agent,
    pub need: Option<usize>,
    pub supersedes: Option<usize>,
    pub priority: usize,
    pub max_attempts: usize,
    pub has_criterion: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Create(Terms),
    Claim { lease: i64 },
    Next { lease: i64 },
    Renew,
    Release { failed: bool },
    Submit,
    Report(State),
    Note,
    Verdict { pass: bool },
    Apply,
    Accept,
    Reject,
    Retry,
    Cancel,
    Archive,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Request {
    /// Also its idempotency key.
    pub number: usize,
    pub agent: Agent,
    pub verb: Verb,
    pub task: usize,
    /// The claim that a holder's verb gives, or the delivery that a judgement names.
    pub token: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Done,
    Replayed,
    KeyReused,
    NothingToClaim,
    Refused(&'static str),
}

/// An event: its task, its effect, its writer and its recipient.
pub type Event = (usize, &'static str, Agent, Agent);

#[derive(Clone, Default)]
pub struct Task {
    pub requester: Agent,
    pub terms: Terms,
    pub state: State,
    /// The last agent to hold it, whether or not it still does.
    pub holder: Option<Agent>,
    pub claim: Option<usize>,
    pub attempt: usize,
    pub delivery: Option<usize>,
    pub has_patch: bool,
    pub is_archived: bool,
    /// Whether the last claim was released, expired or retried, and has not been taken up late.
    is_given_up: bool,
    /// Whether the last claim's attempt was given back. Late work uses it again.
    is_refunded: bool,
    has_passed: bool,
    /// The holder says that it passes, which must not count.
    pub has_own_pass: bool,
    is_rejected: bool,
    successor: Option<usize>,
    lease: Lease,
}

#[derive(Clone, Default)]
struct Lease {
    length: i64,
    /// How far the clock has moved forwards since the holder was last heard.
    silence: i64,
    /// The same, counted afresh at each step back.
    steady: i64,
    /// By the log's time, which stands still while the clock is behind it.
    started: i64,
}

#[derive(Clone, Default)]
pub struct Model {
    pub tasks: BTreeMap<usize, Task>,
    /// What should have been appended since the caller last took these.
    pub events: Vec<Event>,
    /// Each request that was carried out, and its task.
    done: BTreeMap<usize, (Request, usize)>,
    clock: i64,
    log_time: i64,
}

impl State {
    pub fn is_final(self) -> bool {
        matches!(self, Applied | Completed | Cancelled | Superseded)
    }

    pub fn is_held(self) -> bool {
        matches!(self, Claimed | Blocked | Ready)
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Model {
    /// Moves the clock and records expiries, as the next write must.
    ///
    /// A lease never ends early, and under a steady clock it ends on time. After a step back, a
    /// clock that has reached the lease's start may have been put right, so how long the holder
    /// was silent cannot be told. Only in that case does the program's answer, `has_expired`, decide.
    pub fn pass(&mut self, minutes: i64, has_expired: impl Fn(usize) -> bool) {
        self.clock += minutes;
        for (&number, task) in self.tasks.iter_mut().filter(|(_, task)| task.state == Claimed) {
            let Lease { length, silence, steady, started } = &mut task.lease;
            *silence += minutes.max(0);
            *steady = if minutes < 0 { 0 } else { *steady + minutes };
            let must_end =
                self.clock > *started + *length || (self.clock < *started && steady > length);
            if silence > length && (must_end || has_expired(number)) {
                self.events.push((number, "expired", ENGINE, task.requester));
                self.events.extend(task.give_back(number, true));
            }
        }
    }

    pub fn note_write(&mut self) {
        self.log_time = self.log_time.max(self.clock);
    }

    pub fn answer(&mut self, request: Request) -> Answer {
        if let Some((earlier, number)) = self.done.get(&request.number) {
            let task = &self.tasks[number];
            let is_lost = task.claim != Some(request.number)
                || task.is_given_up
                || matches!(task.state, Cancelled | Superseded);
            return match request.verb {
                _ if *earlier != request => Answer::KeyReused,
                Verb::Claim { .. } | Verb::Next { .. } if is_lost => Answer::Refused("lost claim"),
                _ => Answer::Replayed,
            };
        }
        let number = match request.verb {
            Verb::Create(_) => self.tasks.len() + 1,
            Verb::Next { .. } => match self.next_for(request.agent) {
                Some(number) => number,
                None => return Answer::NothingToClaim,
            },
            _ => request.task,
        };
        let mut after = self.clone();
        if let Err(reason) = after.carry_out(number, request) {
            return Answer::Refused(reason);
        }
        after.open_what_can_start();
        after.done.insert(request.number, (request, number));
        *self = after;
        Answer::Done
    }

    /// Each item's task and action.
    pub fn inbox(&self, agent: Agent) -> Vec<(usize, &'static str)> {
        let action = |task: &Task| match task.state {
            _ if task.is_archived => None,
            Open if task.is_offered_to(agent) => Some("claim"),
            Claimed if task.holder == Some(agent) => Some("work"),
            _ if task.requester != agent => None,
            Ready => Some("review"),
            Blocked => Some("answer"),
            Failed if !task.is_rejected => Some("decide"),
            Waiting if matches!(self.need_of(task), Failed | Cancelled) => Some("decide"),
            _ => None,
        };
        self.tasks.iter().filter_map(|(number, task)| Some((*number, action(task)?))).collect()
    }

    fn carry_out(&mut self, number: usize, request: Request) -> Result<(), &'static str> {
        let Request { agent, verb, .. } = request;
        if let Verb::Create(terms) = verb {
            return self.create(number, agent, terms);
        }
        let started = self.log_time.max(self.clock);
        let lease = |length| Lease { length, silence: 0, steady: 0, started };
        let task = self.tasks.get_mut(&number).unwrap();
        let (before, requester, worker) = (task.state, task.requester, task.worker());
        let other_party = if agent == requester { worker } else { requester };
        let mut notice = None;
        let (effect, recipient) = match verb {
            Verb::Create(_) => unreachable!(),
            Verb::Claim { lease: length } | Verb::Next { lease: length } => {
                require(task.can_be_claimed_by(agent), "wrong agent")?;
                require(before != Claimed, "second claim")?;
                require(before == Open, "wrong state")?;
                task.take(request);
                (task.state, task.lease) = (Claimed, lease(length));
                ("claimed", requester)
            }
            Verb::Renew => {
                task.check_holder(request, &[Claimed, Open, Failed])?;
                task.resume();
                (task.state, task.lease) = (Claimed, lease(task.lease.length));
                ("renewed", if before == Claimed { NOBODY } else { requester })
            }
            Verb::Release { failed } => {
                task.check_holder(request, &[Claimed])?;
                task.attempt -= usize::from(!failed);
                task.is_refunded = !failed;
                notice = task.give_back(number, failed);
                ("released", requester)
            }
            Verb::Submit => {
                task.check_deliverer(request, &[Claimed, Blocked, Ready, Open, Failed])?;
                task.deliver(request);
                ("delivered", requester)
            }
            Verb::Report(state) => {
                task.check_deliverer(request, &[Claimed, Blocked, Open, Failed])?;
                (task.state, task.is_rejected) = (state, false);
                if state == Ready {
                    task.deliver(request);
                }
                let effect = if state == Blocked { "blocked" } else { "failed" };
                (if state == Ready { "delivered" } else { effect }, requester)
            }
            Verb::Note => {
                if task.holder == Some(agent) {
                    task.lease = lease(task.lease.length);
                }
                ("-", other_party)
            }
            Verb::Verdict { pass } => {
                task.check_delivery(request)?;
                if task.holder != Some(agent) {
                    task.has_passed = pass;
                } else {
                    task.has_own_pass = pass;
                }
                ("judged", other_party)
            }
            Verb::Apply | Verb::Accept => {
                require(agent == requester, "wrong agent")?;
                task.check_delivery(request)?;
                require(task.has_patch || verb == Verb::Accept, "no patch")?;
                let lack =
                    if task.has_own_pass { "only its own pass" } else { "criterion not met" };
                require(task.has_passed || !task.terms.has_criterion, lack)?;
                task.state = if verb == Verb::Apply { Applied } else { Completed };
                (if verb == Verb::Apply { "applied" } else { "accepted" }, worker)
            }
            Verb::Reject => {
                require(agent == requester, "wrong agent")?;
                task.check_delivery(request)?;
                (task.state, task.is_rejected) = (Failed, true);
                ("rejected", worker)
            }
            Verb::Retry => {
                require(agent == requester, "wrong agent")?;
                require(matches!(before, Ready | Blocked | Failed), "wrong state")?;
                (task.state, task.attempt) = (Open, 0);
                (task.is_given_up, task.is_refunded) = (true, true);
                ("retried", task.terms.addressee)
            }
            Verb::Cancel => ("cancelled", task.withdraw(agent, Cancelled)?),
            Verb::Archive => {
                require(agent == requester, "wrong agent")?;
                require(before == Failed || before.is_final(), "wrong state")?;
                require(!task.is_archived, "wrong state")?;
                ("archived", NOBODY)
            }
        };
        if verb != Verb::Note {
            task.is_archived = verb == Verb::Archive;
        }
        self.events.push((number, effect, agent, recipient));
        self.events.extend(notice);
        Ok(())
    }

    fn create(&mut self, number: usize, agent: Agent, terms: Terms) -> Result<(), &'static str> {
        if let Some(old) = terms.supersedes {
            let task = self.tasks.get_mut(&old).unwrap();
            self.events.push((old, "superseded", agent, task.withdraw(agent, Superseded)?));
            (task.successor, task.is_archived) = (Some(number), false);
        }
        let mut task = Task { requester: agent, terms, ..Task::default() };
        task.lease.length = DEFAULT_LEASE;
        let can_start = matches!(self.need_of(&task), Applied | Completed);
        task.state = if can_start { Open } else { Waiting };
        let recipient = if can_start { terms.addressee } else { NOBODY };
        self.events.push((number, "requested", agent, recipient));
        self.tasks.insert(number, task);
        Ok(())
    }

    fn open_what_can_start(&mut self) {
        for number in 1..=self.tasks.len() {
            let task = &self.tasks[&number];
            if task.state == Waiting && matches!(self.need_of(task), Applied | Completed) {
                self.events.push((number, "opened", ENGINE, task.terms.addressee));
                self.tasks.get_mut(&number).unwrap().state = Open;
            }
        }
    }

    /// The state of the task's need, or of that need's last successor.
    fn need_of(&self, task: &Task) -> State {
        let line = std::iter::successors(task.terms.need, |need| self.tasks[need].successor);
        line.last().map_or(Completed, |need| self.tasks[&need].state)
    }

    fn next_for(&self, agent: Agent) -> Option<usize> {
        let offers = self.inbox(agent).into_iter().filter(|(_, action)| *action == "claim");
        let rank = |number: &usize| std::cmp::Reverse(self.tasks[number].terms.priority);
        offers.map(|(number, _)| number).min_by_key(rank)
    }
}

impl Task {
    fn can_be_claimed_by(&self, agent: Agent) -> bool {
        [agent, ANYONE].contains(&self.terms.addressee)
    }

    fn is_offered_to(&self, agent: Agent) -> bool {
        self.terms.addressee == agent || (self.terms.addressee == ANYONE && self.requester != agent)
    }

    fn worker(&self) -> Agent {
        self.holder.filter(|_| !self.is_given_up).unwrap_or(self.terms.addressee)
    }

    fn check_holder(&self, request: Request, from: &[State]) -> Result<(), &'static str> {
        require(from.contains(&self.state), "wrong state")?;
        require(self.holder == Some(request.agent), "not the holder")?;
        require(request.token.is_none() || request.token == self.claim, "stale claim")
    }

    /// Whoever could claim an open task may deliver to it, and so becomes its holder.
    fn check_deliverer(&mut self, request: Request, from: &[State]) -> Result<(), &'static str> {
        let is_newcomer = self.holder != Some(request.agent) && request.token.is_none();
        if self.state == Open && is_newcomer && self.can_be_claimed_by(request.agent) {
            self.take(request);
            self.lease.length = DEFAULT_LEASE;
        }
        self.check_holder(request, from).map(|()| self.resume())
    }

    fn check_delivery(&self, request: Request) -> Result<(), &'static str> {
        require(self.state == Ready, "wrong state")?;
        require(request.token.is_none() || request.token == self.delivery, "stale delivery")
    }

    fn take(&mut self, request: Request) {
        (self.holder, self.claim) = (Some(request.agent), Some(request.number));
        (self.is_given_up, self.is_refunded) = (false, false);
        self.attempt += 1;
    }

    fn resume(&mut self) {
        self.attempt += usize::from(self.is_refunded);
        (self.is_given_up, self.is_refunded) = (false, false);
    }

    fn deliver(&mut self, request: Request) {
        (self.state, self.delivery) = (Ready, Some(request.number));
        (self.has_patch, self.has_passed) = (request.verb == Verb::Submit, false);
        self.has_own_pass = false;
    }

    /// Returns the notice to the addressee, unless the task has failed.
    fn give_back(&mut self, number: usize, has_failed: bool) -> Option<Event> {
        let is_over = has_failed && self.attempt >= self.terms.max_attempts;
        (self.state, self.is_rejected) = (if is_over { Failed } else { Open }, false);
        self.is_given_up = true;
        (!is_over).then_some((number, "opened", ENGINE, self.terms.addressee))
    }

    /// Returns who is told.
    fn withdraw(&mut self, agent: Agent, state: State) -> Result<Agent, &'static str> {
        require(agent == self.requester, "wrong agent")?;
        require(!self.state.is_final(), "wrong state")?;
        let recipient = if self.state == Waiting { NOBODY } else { self.worker() };
        self.state = state;
        Ok(recipient)
    }
}

fn require(is_so: bool, otherwise: &'static str) -> Result<(), &'static str> {
    if is_so { Ok(()) } else { Err(otherwise) }
}

//! All the tasks, the clock, and the requests that have been carried out.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{
    request::{State::*, *},
    task::{Lease, Task},
};

/// The attempts of a queue entry or a chain's step, for which there is no option.
const PLAIN_ATTEMPTS: usize = 3;

#[derive(Clone, Default)]
pub struct Model {
    pub tasks: BTreeMap<usize, Task>,
    /// What should have been appended since the caller last took these.
    pub events: Vec<Event>,
    /// Each request that was carried out, and its task.
    done: BTreeMap<usize, (Request, usize)>,
    is_upgraded: bool,
    clock: i64,
    log_time: i64,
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
                self.events.push(task.event("expired", ENGINE, vec![task.requester]));
                self.events.extend(task.give_back(true));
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
                verb if verb.is_claim() && is_lost => Answer::Refused("lost claim"),
                _ => Answer::Replayed,
            };
        }
        let Some(number) = self.task_for(request) else { return Answer::NothingToClaim };
        let merge = self.tasks.values().filter(|task| task.state == Applied).count();
        self.tasks.entry(number).and_modify(|task| task.merge = merge);
        // The run is recorded whatever becomes of the apply.
        if let Verb::RunAndApply { passes } = request.verb {
            let task = self.tasks.get_mut(&number).unwrap();
            if let Err(reason) = task.check_closer(request) {
                return Answer::Refused(reason);
            }
            self.events.push(task.run(request.agent, passes, Some(merge)));
            if !passes && !request.force {
                return Answer::CheckFailed;
            }
        }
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
            _ if task.is_archived || task.is_queued() => None,
            Open if task.is_offered_to(agent) && !task.terms.addressees().is_empty() => {
                Some("claim")
            }
            Claimed if task.holder == Some(agent) => Some("work"),
            Ready if task.awaits_review_by(agent) => Some("review"),
            _ if task.requester != agent => None,
            Ready => Some("review"),
            Blocked => Some("answer"),
            Failed if task.rejected_by != Some(agent) => Some("decide"),
            Waiting if matches!(self.need_of(task), Failed | Cancelled) => Some("decide"),
            _ => None,
        };
        self.tasks.iter().filter_map(|(number, task)| Some((*number, action(task)?))).collect()
    }

    /// The task that the request is about, or `None` if it finds nothing to claim.
    fn task_for(&self, request: Request) -> Option<usize> {
        let mut tasks = self.tasks.values();
        let found = match request.verb {
            Verb::Create(_) | Verb::Enqueue | Verb::Chain { .. } => return Some(tasks.len() + 1),
            Verb::Next { .. } => tasks
                .filter(|task| task.is_offered_to(request.agent))
                .min_by_key(|task| Reverse(task.terms.priority)),
            Verb::Pickup { .. } => tasks.find(|task| task.is_queued() && task.state == Open),
            _ => return Some(request.task),
        };
        found.map(|task| task.number)
    }

    fn carry_out(&mut self, number: usize, request: Request) -> Result<(), &'static str> {
        let terms = Terms { max_attempts: PLAIN_ATTEMPTS, ..Terms::default() };
        let mut new = Task { requester: request.agent, terms, ..Task::default() };
        match request.verb {
            Verb::Create(terms) => {
                new.terms = terms;
                if let Some(old) = terms.supersedes.and_then(|old| self.tasks.get_mut(&old)) {
                    self.events.push(old.withdraw(request, Superseded)?);
                    (old.successor, old.is_archived) = (Some(number), false);
                    // It takes the old task's place in a chain, after the step before.
                    if old.step.is_some() {
                        (new.step, new.terms.need) = (old.step, old.terms.need);
                    }
                }
                self.add(new);
            }
            Verb::Enqueue => self.add(Task { kind: Kind::QueueEntry, ..new }),
            Verb::Chain { addressee } => {
                self.events.push(Event::of_log("chained", request.agent));
                (new.kind, new.terms.addressees) = (Kind::ChainStep, [addressee, None]);
                self.add(Task { step: Some((request.number, 1)), ..new.clone() });
                new.terms.need = Some(number);
                self.add(Task { step: Some((request.number, 2)), ..new });
            }
            _ => {
                let (task, now) = (self.tasks.get_mut(&number), self.log_time.max(self.clock));
                self.events.extend(task.unwrap().carry_out(request, now)?);
            }
        }
        Ok(())
    }

    fn add(&mut self, mut task: Task) {
        if task.terms.needs_format_2() && !std::mem::replace(&mut self.is_upgraded, true) {
            self.events.push(Event::of_log("upgraded", ENGINE));
        }
        (task.number, task.lease.length) = (self.tasks.len() + 1, DEFAULT_LEASE);
        let can_start = matches!(self.need_of(&task), Applied | Completed);
        task.state = if can_start { Open } else { Waiting };
        let told = if can_start { task.terms.addressees() } else { Vec::new() };
        self.events.push(Event::new(task.number, "requested", task.requester, told));
        self.tasks.insert(task.number, task);
    }

    fn open_what_can_start(&mut self) {
        for number in 1..=self.tasks.len() {
            let task = &self.tasks[&number];
            if task.state == Waiting && matches!(self.need_of(task), Applied | Completed) {
                self.events.push(task.event("opened", ENGINE, task.terms.addressees()));
                self.tasks.get_mut(&number).unwrap().state = Open;
            }
        }
    }

    /// The state of the task's need, or of that need's last successor.
    fn need_of(&self, task: &Task) -> State {
        let line = std::iter::successors(task.terms.need, |need| self.tasks[need].successor);
        line.last().map_or(Completed, |need| self.tasks[&need].state)
    }
}

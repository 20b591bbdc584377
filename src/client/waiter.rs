//! The one loop that waits, and the waits that every front end offers.

use std::{
    ops::ControlFlow,
    time::{Duration, Instant},
};

use super::Client;
use crate::{
    domain::{Agent, State},
    error::Result,
    ops::{
        Answer,
        inbox::{self, Inbox},
        log::Describe,
        task::{Poll, Polled},
    },
    service::Changes,
};

/// Makes attempts as the log changes. It is subscribed before the first, so it misses nothing.
pub struct Waiter<'a> {
    client: &'a Client,
    changes: Changes<'a>,
    /// Asked between attempts. An error ends the wait.
    pub still_wanted: Box<dyn Fn() -> Result<()> + 'a>,
}

impl Client {
    /// Creates the store if need be, since workers often start first. `listener` counts as present.
    pub fn waiter(&self, listener: Option<&Agent>) -> Result<Waiter<'_>> {
        let Self::Local(local) = self;
        Ok(Waiter {
            changes: Changes::subscribe(local.created()?, listener)?,
            client: self,
            still_wanted: Box::new(|| Ok(())),
        })
    }

    /// A wait for what happens to a task from now on.
    pub fn poll_from_now(&self, task: String, agent: Agent, states: Vec<State>) -> Result<Poll> {
        let since_seq = self.get(&Describe {})?.head.seq;
        let op = Poll { task, agent, since_seq, states };
        // By its number from here on: a prefix may stop being unique while it waits.
        Ok(Poll { task: format!("#{}", self.get(&op)?.brief.task.number), ..op })
    }
}

impl Waiter<'_> {
    /// Runs `attempt` now and after every change, until it breaks or the time is up, and returns
    /// the last thing that it gave.
    pub fn until<B, C>(
        &mut self,
        timeout: Option<Duration>,
        mut attempt: impl FnMut() -> Result<ControlFlow<B, C>>,
    ) -> Result<ControlFlow<B, C>> {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        loop {
            let outcome = attempt()?;
            if outcome.is_break() {
                return Ok(outcome);
            }
            loop {
                if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                    return Ok(outcome);
                }
                let changed = self.changes.wait(deadline)?;
                (self.still_wanted)()?;
                if changed {
                    break;
                }
            }
        }
    }

    pub fn for_task(&mut self, op: &Poll, timeout: Option<Duration>) -> Result<Polled> {
        let client = self.client;
        self.until_it(timeout, || client.get(op), |polled| !polled.timed_out)
    }

    /// The inbox, once it has news or the time is up.
    pub fn for_news(
        &mut self,
        op: &inbox::Read,
        timeout: Option<Duration>,
    ) -> Result<Answer<Inbox>> {
        let client = self.client;
        self.until_it(timeout, || client.read(op), |inbox| inbox.reply.has_news())
    }

    fn until_it<T>(
        &mut self,
        timeout: Option<Duration>,
        look: impl Fn() -> Result<T>,
        is_over: fn(&T) -> bool,
    ) -> Result<T> {
        let flow = |seen| {
            if is_over(&seen) { ControlFlow::Break(seen) } else { ControlFlow::Continue(seen) }
        };
        let (ControlFlow::Break(seen) | ControlFlow::Continue(seen)) =
            self.until(timeout, || look().map(flow))?;
        Ok(seen)
    }
}

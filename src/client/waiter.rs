//! The one loop that waits, and the waits that every front end offers.

use std::{
    ops::ControlFlow,
    thread,
    time::{Duration, Instant},
};

use super::{
    dispatch::{Backend, Client},
    remote::ChangeStream,
};
use crate::{
    domain::{
        Agent, Filter, State,
        error::{Code, Result},
    },
    engine::{
        ops::{
            Answer, Caller, WriteOp,
            inbox::{self, Inbox},
            log::Describe,
            task::{Poll, Polled},
        },
        service::Changes,
    },
};

/// Makes attempts as the log changes. It is subscribed before the first, so it misses nothing.
pub struct Waiter<'a> {
    client: &'a Client,
    source: ChangeSource<'a>,
    /// Whether the store has answered once. From then on, an outage is waited out.
    has_begun: bool,
    /// Asked between attempts. An error ends the wait.
    pub still_wanted: Box<dyn Fn() -> Result<()> + 'a>,
}

enum ChangeSource<'a> {
    Log(Changes<'a>),
    Hub(Box<ChangeStream<'a>>),
}

const AFTER_OUTAGE: Duration = Duration::from_millis(250);

impl Client {
    /// Creates the store if need be, since workers often start first. `listener` counts as present.
    pub fn waiter(&self, listener: Option<&Agent>) -> Result<Waiter<'_>> {
        let source = match &self.backend {
            Backend::Local(local) => {
                ChangeSource::Log(Changes::subscribe(local.created()?, listener)?)
            }
            Backend::Remote(remote) => {
                let own = &remote.grant()?.agent;
                if let Some(other) = listener.filter(|listener| *listener != own) {
                    self.warn(format!(
                        "the token is {own}'s, so {other} does not count as listening"
                    ));
                }
                ChangeSource::Hub(Box::new(ChangeStream::new(remote, listener == Some(own))))
            }
        };
        Ok(Waiter { source, client: self, has_begun: false, still_wanted: Box::new(|| Ok(())) })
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
            match self.until_deadline(deadline, &mut attempt) {
                Err(error) if error.is_outage() && self.has_begun && !has_passed(deadline) => {
                    thread::sleep(AFTER_OUTAGE);
                    (self.still_wanted)()?;
                }
                outcome => return outcome,
            }
        }
    }

    /// Says which events matter, so that a hub need not wake it for others. Call it before waiting.
    pub fn narrow(&mut self, filter: &Filter) {
        if let ChangeSource::Hub(stream) = &mut self.source {
            stream.filter = filter.clone();
        }
    }

    fn until_deadline<B, C>(
        &mut self,
        deadline: Option<Instant>,
        mut attempt: impl FnMut() -> Result<ControlFlow<B, C>>,
    ) -> Result<ControlFlow<B, C>> {
        if let ChangeSource::Hub(stream) = &mut self.source {
            stream.connect()?;
        }
        self.has_begun = true;
        loop {
            let outcome = attempt()?;
            if outcome.is_break() {
                return Ok(outcome);
            }
            loop {
                if has_passed(deadline) {
                    return Ok(outcome);
                }
                let changed = match &mut self.source {
                    ChangeSource::Log(changes) => changes.wait(deadline)?,
                    ChangeSource::Hub(stream) => stream.wait(deadline)?,
                };
                (self.still_wanted)()?;
                if changed {
                    break;
                }
            }
        }
    }

    pub fn for_task(&mut self, op: &Poll, timeout: Option<Duration>) -> Result<Polled> {
        let client = self.client;
        if client.location.is_hub() {
            self.narrow(&Filter::of_task(&client.read(op)?.reply.brief.task.id));
        }
        self.until_it(timeout, || client.get(op), |polled| !polled.timed_out)
    }

    /// Repeats a write that claims something until there is something. When the time is up, it
    /// fails as its last attempt did.
    pub fn for_claim<O: WriteOp>(
        &mut self,
        caller: &Caller,
        op: &O,
        timeout: Option<Duration>,
    ) -> Result<Answer<O::Reply>> {
        let client = self.client;
        self.narrow(&Filter::offers());
        let attempt = || match client.write(caller, op) {
            Err(nothing) if nothing.code == Code::NothingToClaim => {
                Ok(ControlFlow::Continue(nothing))
            }
            claimed => claimed.map(ControlFlow::Break),
        };
        match self.until(timeout, attempt)? {
            ControlFlow::Break(answer) => Ok(answer),
            ControlFlow::Continue(nothing) => Err(nothing),
        }
    }

    /// The inbox, once it has news or the time is up.
    pub fn for_news(
        &mut self,
        op: &inbox::Read,
        timeout: Option<Duration>,
    ) -> Result<Answer<Inbox>> {
        let client = self.client;
        self.narrow(&Filter::inbox_of(&op.agent));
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

fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

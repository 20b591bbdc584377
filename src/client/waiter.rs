//! The loop that waits for the log to change, and the kinds of wait that the front ends offer.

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

/// Repeats an attempt whenever the log changes. It subscribes to changes before the first attempt,
/// so it misses none.
pub struct Waiter<'a> {
    client: &'a Client,
    source: ChangeSource<'a>,
    /// Whether the store has been reached once. After that, an outage causes a retry and not an
    /// error.
    has_connected: bool,
    /// Called between attempts. If it returns an error, the wait ends with that error.
    pub still_wanted: Box<dyn Fn() -> Result<()> + 'a>,
    /// Called between attempts. Once it returns false, the waiter no longer counts as listening.
    pub still_listening: Option<Box<dyn Fn() -> bool + 'a>>,
}

enum ChangeSource<'a> {
    Log(Changes<'a>),
    Hub(Box<ChangeStream<'a>>),
}

const OUTAGE_RETRY_PAUSE: Duration = Duration::from_millis(250);

impl Client {
    /// Creates the store if it is missing, since a worker often starts before any task exists.
    /// Other agents see `listener` as listening while the waiter lives.
    pub fn waiter(&self, listener: Option<&Agent>) -> Result<Waiter<'_>> {
        let source = match &self.backend {
            Backend::Local(local) => {
                ChangeSource::Log(Changes::subscribe(local.open_or_create()?, listener)?)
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
        Ok(Waiter {
            source,
            client: self,
            has_connected: false,
            still_wanted: Box::new(|| Ok(())),
            still_listening: None,
        })
    }

    /// Builds the request that polls for what happens to a task from now on.
    pub fn poll_from_now(&self, task: String, agent: Agent, states: Vec<State>) -> Result<Poll> {
        let since_seq = self.get(&Describe {})?.head.seq;
        let op = Poll { task, agent, since_seq, states };
        // Name the task by its number, since an id prefix may stop being unique during the wait.
        Ok(Poll { task: format!("#{}", self.get(&op)?.brief.task.number), ..op })
    }
}

impl Waiter<'_> {
    /// Runs `attempt` now and after every change, until it returns `Break` or the time is up.
    /// Returns the result of the last attempt.
    pub fn until<B, C>(
        &mut self,
        timeout: Option<Duration>,
        mut attempt: impl FnMut() -> Result<ControlFlow<B, C>>,
    ) -> Result<ControlFlow<B, C>> {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        loop {
            match self.until_deadline(deadline, &mut attempt) {
                Err(error) if error.is_outage() && self.has_connected && !has_passed(deadline) => {
                    thread::sleep(OUTAGE_RETRY_PAUSE);
                    (self.still_wanted)()?;
                }
                outcome => return outcome,
            }
        }
    }

    /// Says which events matter, so that a hub need not wake this waiter for others. Call it before
    /// waiting.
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
        self.has_connected = true;
        loop {
            let outcome = attempt()?;
            if outcome.is_break() {
                return Ok(outcome);
            }
            loop {
                if has_passed(deadline) {
                    return Ok(outcome);
                }
                if self.still_listening.take_if(|is_listening| !is_listening()).is_some() {
                    match &mut self.source {
                        ChangeSource::Log(changes) => changes.stop_listening(),
                        ChangeSource::Hub(stream) => stream.stop_listening(),
                    }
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
        self.poll_until(timeout, || client.get(op), |polled| !polled.timed_out)
    }

    /// Repeats a claiming write until there is something to claim. When the time is up, it returns
    /// the last attempt's error.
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

    /// Returns the inbox as soon as it has news, or when the time is up.
    pub fn for_news(
        &mut self,
        op: &inbox::Read,
        timeout: Option<Duration>,
    ) -> Result<Answer<Inbox>> {
        let client = self.client;
        self.narrow(&Filter::inbox_of(&op.agent));
        self.poll_until(timeout, || client.read(op), |inbox| inbox.reply.has_news())
    }

    fn poll_until<T>(
        &mut self,
        timeout: Option<Duration>,
        read: impl Fn() -> Result<T>,
        is_over: fn(&T) -> bool,
    ) -> Result<T> {
        let flow = |seen| {
            if is_over(&seen) { ControlFlow::Break(seen) } else { ControlFlow::Continue(seen) }
        };
        let (ControlFlow::Break(seen) | ControlFlow::Continue(seen)) =
            self.until(timeout, || read().map(flow))?;
        Ok(seen)
    }
}

fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

//! `Log`, through which a program reads and writes a store.

use std::{ffi::OsStr, fmt, ops::ControlFlow, path::Path, time::Duration};

use super::{
    error::Error,
    task::{NewTask, Note, Reply, Task, parsed},
};
use crate::{
    client::{Client, Location, absolute},
    compat::mempalace::FOREIGN_LOGS,
    domain::{
        Agent, Filter,
        error::{Code, Result},
    },
    engine::ops::{
        Caller, WriteOp,
        task::{self as op, Brief, Polled},
    },
    frontend::view::command_line::{BareCommands, ShellCommands},
};

/// A store, as one agent sees it.
///
/// A `Log` stays on the thread that opened it. Any number of threads and processes may each open
/// the same store. Once a write has returned, it is as durable as one made from the command line.
pub struct Log {
    client: Client,
    agent: Agent,
}

impl Log {
    /// Opens a store, to act on it as `agent`.
    ///
    /// `store` is what `--store` takes: a directory, a `postgres://` URL, or the URL of a hub, whose
    /// token is then read from `BATONLOG_TOKEN`. Nothing is touched before the first call. Creating
    /// a task, or waiting for one, creates a store that does not exist.
    pub fn open(store: impl AsRef<OsStr>, agent: &str) -> Result<Self, Error> {
        Self::at(store.as_ref(), agent, None).map_err(|error| Error::new(&error, &BareCommands))
    }

    /// Like [`Log::open`], with a hub's token read from a file. The token must be `agent`'s.
    pub fn open_with_token_file(
        url: &str,
        agent: &str,
        token_file: impl AsRef<Path>,
    ) -> Result<Self, Error> {
        Self::at(url.as_ref(), agent, Some(token_file.as_ref()))
            .map_err(|error| Error::new(&error, &BareCommands))
    }

    /// Asks another agent to do something.
    pub fn create(&self, task: &NewTask) -> Result<Task, Error> {
        self.call(|| {
            let (op, key) = task.request()?;
            let created = self.client.write(&Caller::new(self.agent.clone(), key), &op)?;
            Ok(Task::of(created.reply.record))
        })
    }

    /// Claims a task, which makes this agent its only holder for an hour. Each [`Log::reply`]
    /// starts the hour again.
    ///
    /// If several agents claim at once, one wins, and the others fail with `already_claimed`.
    pub fn claim(&self, number: u64) -> Result<Task, Error> {
        let op = op::Claim { task: task_name(number), lease_ms: None };
        self.call(|| Ok(Task::of(self.write(&op)?.task)))
    }

    /// Claims the most urgent task that is open for this agent, or returns `None` if there is none
    /// within `timeout`. [`Duration::ZERO`] tries once, and [`Duration::MAX`] waits forever.
    pub fn claim_next(&self, timeout: Duration) -> Result<Option<Task>, Error> {
        let op = op::Next { project: None, lease_ms: None };
        let claim = || {
            if timeout.is_zero() {
                return self.write(&op);
            }
            let _limit = self.client.time_limit(Some(timeout));
            let mut waiter = self.client.waiter(Some(&self.agent))?;
            Ok(waiter.for_claim(&self.caller(), &op, Some(timeout))?.reply)
        };
        self.call(|| match claim() {
            Err(nothing) if nothing.code == Code::NothingToClaim => Ok(None),
            claimed => claimed.map(|brief| Some(Task::of(brief.task))),
        })
    }

    /// Sends the other party a note, which may deliver the task, ask a question or give up.
    ///
    /// A holder replies under the claim recorded in `task`. The reply is refused if the task has
    /// been claimed again since, even by an agent of the same name.
    pub fn reply(&self, task: &Task, reply: Reply, note: &str) -> Result<Task, Error> {
        let op = op::Reply {
            run: None,
            task: task_name(task.number),
            claim: task.claim_of(&self.agent),
            status: reply.outcome(),
            note: note.to_owned(),
            attachments: Vec::new(),
            force: false,
        };
        self.call(|| self.write(&op).map(Task::of))
    }

    /// Waits until a task has news for this agent, or returns `None` after `timeout`.
    ///
    /// A task has news once it is ready, blocked, failed or closed, or has lost its holder. For the
    /// holder, it has news once the requester has answered or judged. The call returns at once if
    /// the task already has news, so nothing is missed between two calls. The exception is a
    /// question that `task` already shows. That is not news to the requester, who can therefore
    /// answer it and wait again.
    pub fn wait(&self, task: &Task, timeout: Duration) -> Result<Option<Task>, Error> {
        let op = op::Poll {
            task: task_name(task.number),
            agent: self.agent.clone(),
            since_seq: task.seq,
            states: Vec::new(),
        };
        let is_holder = task.claim_of(&self.agent).is_some();
        let attempt = || {
            let Polled { brief, timed_out } = self.client.get(&op)?;
            let is_seen =
                brief.task.seq == task.seq && brief.task.state.is_news_only_once(is_holder);
            Ok(match timed_out || is_seen {
                true => ControlFlow::Continue(()),
                false => ControlFlow::Break(Task::of(brief.task)),
            })
        };
        self.call(|| {
            let _limit = self.client.time_limit(Some(timeout));
            let id = self.client.get(&op)?.brief.task.id;
            let mut waiter = self.client.waiter(None)?;
            waiter.narrow(&Filter::of_task(&id));
            Ok(waiter.until(Some(timeout), attempt)?.break_value())
        })
    }

    /// Closes a delivered task as completed, without applying any patch.
    ///
    /// It fails with `stale_delivery` if there is a newer delivery than the one that `task` shows.
    /// If `task` shows none, it accepts the latest.
    pub fn accept(&self, task: &Task) -> Result<Task, Error> {
        let decision = op::Decision { task: task_name(task.number), note: None, force: false };
        let op = op::Accept(op::Judgement { decision, delivery: task.delivery.clone() });
        self.call(|| self.write(&op).map(Task::of))
    }

    /// Reads a task as it is now.
    pub fn get(&self, number: u64) -> Result<Task, Error> {
        self.brief(number).map(|brief| Task::of(brief.task))
    }

    /// Reads the most recent notes that a task's requester, holders, reviewers and lander wrote on
    /// it, oldest first.
    pub fn notes(&self, number: u64) -> Result<Vec<Note>, Error> {
        self.brief(number).map(|brief| brief.notes.into_iter().map(Note::of).collect())
    }

    fn at(store: &OsStr, agent: &str, token_file: Option<&Path>) -> Result<Self> {
        let agent: Agent = parsed("the agent", agent)?;
        agent.check_can_act()?;
        let mut location = Location::new(Some(store))?;
        location.foreign_logs = FOREIGN_LOGS;
        location.token_file = token_file.map(|file| absolute(file.as_os_str())).transpose()?;
        Ok(Self { client: Client::new(location, None), agent })
    }

    fn brief(&self, number: u64) -> Result<Brief, Error> {
        self.call(|| self.client.get(&op::Get::now(task_name(number))))
    }

    fn write<O: WriteOp>(&self, op: &O) -> Result<O::Reply> {
        Ok(self.client.write(&self.caller(), op)?.reply)
    }

    fn caller(&self) -> Caller {
        Caller::new(self.agent.clone(), None)
    }

    /// Runs `call`, and words the commands in an error's hint so that they can be run as they are.
    /// Also drops the client's notices, which would otherwise pile up.
    fn call<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T, Error> {
        let outcome = call();
        self.client.take_notices();
        let wording = ShellCommands { location: self.client.location(), agent: Some(&self.agent) };
        outcome.map_err(|error| Error::new(&error, &wording))
    }
}

/// The output leaves out any password in the store's URL.
impl fmt::Debug for Log {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (store, agent) = (self.client.location().name(), &*self.agent);
        f.debug_struct("Log").field("store", &store).field("agent", &agent).finish()
    }
}

fn task_name(number: u64) -> String {
    format!("#{number}")
}

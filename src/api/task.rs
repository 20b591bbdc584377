//! The library's requests and replies.

use crate::{
    domain::{self, Agent, EventId, Name, Outcome, error::Result, request::NO_PROJECT},
    engine::ops::task::{self as op, TaskRecord},
};

/// A task to create. [`Log::create`](crate::Log::create) validates it.
#[derive(Debug, Clone)]
#[must_use]
pub struct NewTask {
    to_agent: String,
    goal: String,
    done: String,
    project: Option<String>,
    base_commit: Option<String>,
    key: Option<String>,
}

/// A task, as it was when it was read. Its text is as other agents wrote it, with nothing escaped.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Task {
    /// Its number in this log, which commands take too.
    pub number: u64,
    /// Its id, which is the `correlation_id` of its events.
    pub id: String,
    /// Its state.
    pub state: State,
    /// Who asked for it.
    pub requester: String,
    /// The agent that has claimed it, if that claim is still valid.
    pub holder: Option<String>,
    /// What to do.
    pub goal: String,
    /// The definition of done.
    pub done: String,
    /// The holder's note on its latest delivery, question or failure.
    pub result: Option<String>,
    pub(super) claim: Option<EventId>,
    pub(super) delivery: Option<EventId>,
    pub(super) seq: u64,
}

/// The state of a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum State {
    /// It needs other tasks to be done first.
    Waiting,
    /// It can be claimed.
    Open,
    /// Its holder is at work.
    Claimed,
    /// It was delivered, and awaits its requester.
    Ready,
    /// Its holder has asked a question.
    Blocked,
    /// Its holder gave up, its delivery was rejected, or its attempts ran out.
    Failed,
    /// Its patch was applied. This is final.
    Applied,
    /// It was accepted. This is final.
    Completed,
    /// It was withdrawn. This is final.
    Cancelled,
    /// Another task replaced it. This is final.
    Superseded,
}

/// The kind of note that [`Log::reply`](crate::Log::reply) sends. The requester can send only a
/// `Message`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reply {
    /// The note reports progress, or answers a question.
    Message,
    /// The note is the result.
    Ready,
    /// The note is a question for the requester.
    Blocked,
    /// The note says why the holder gives up.
    Failed,
}

/// A note that an agent wrote on a task.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Note {
    /// The agent that wrote it.
    pub from_agent: String,
    /// Its text, with nothing escaped.
    pub body: String,
}

impl NewTask {
    /// A task with a goal and a definition of done. `to_agent` is one agent, or `"*"` for whoever
    /// claims it first.
    pub fn new(to_agent: &str, goal: &str, done: &str) -> Self {
        let (to_agent, goal, done) = (to_agent.into(), goal.into(), done.into());
        Self { to_agent, goal, done, project: None, base_commit: None, key: None }
    }

    /// Sets the task's project. The command line uses the name of the repository.
    pub fn project(self, name: &str) -> Self {
        Self { project: Some(name.into()), ..self }
    }

    /// Sets the id of the commit to start from. Without one, the task is answered with text and not
    /// a patch.
    pub fn base_commit(self, id: &str) -> Self {
        Self { base_commit: Some(id.into()), ..self }
    }

    /// Sets an idempotency key, which makes the request safe to repeat: the same request with the
    /// same key returns the same task. A different request with that key fails with `key_reused`.
    pub fn key(self, key: &str) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// The operation that creates the task, and its idempotency key.
    pub(super) fn request(&self) -> Result<(op::Create, Option<Name>)> {
        let base_commit = self.base_commit.as_deref().map(|id| parsed("the base commit", id));
        let op = op::Create {
            tags: Vec::new(),
            budget_usd: None,
            to_agent: parsed("the addressee", &self.to_agent)?,
            to_agents: Vec::new(),
            reviewers: Vec::new(),
            lander: None,
            goal: self.goal.clone(),
            done: self.done.clone(),
            project: parsed("the project", self.project.as_deref().unwrap_or(NO_PROJECT))?,
            branch: None,
            base_commit: base_commit.transpose()?,
            id: None,
            priority: None,
            max_attempts: None,
            needs: Vec::new(),
            criteria: Vec::new(),
            supersedes: None,
            force: false,
        };
        Ok((op, self.key.as_deref().map(|key| parsed("the key", key)).transpose()?))
    }
}

impl Task {
    pub(super) fn of(record: TaskRecord) -> Self {
        Self {
            number: record.number,
            id: record.id.to_string(),
            state: State::of(record.state),
            requester: record.from_agent.to_string(),
            holder: record.holder.map(|holder| holder.to_string()),
            goal: record.goal,
            done: record.done,
            result: record.result,
            claim: record.claim,
            delivery: record.delivery,
            seq: record.seq,
        }
    }

    /// The fencing token, if `agent` is the holder.
    pub(super) fn claim_of(&self, agent: &Agent) -> Option<EventId> {
        if self.holder.as_deref() == Some(agent) { self.claim.clone() } else { None }
    }
}

impl State {
    fn of(state: domain::State) -> Self {
        match state {
            domain::State::Waiting => Self::Waiting,
            domain::State::Open => Self::Open,
            domain::State::Claimed => Self::Claimed,
            domain::State::Ready => Self::Ready,
            domain::State::Blocked => Self::Blocked,
            domain::State::Failed => Self::Failed,
            domain::State::Applied => Self::Applied,
            domain::State::Completed => Self::Completed,
            domain::State::Cancelled => Self::Cancelled,
            domain::State::Superseded => Self::Superseded,
        }
    }
}

impl Reply {
    pub(super) fn outcome(self) -> Option<Outcome> {
        match self {
            Self::Message => None,
            Self::Ready => Some(Outcome::Ready),
            Self::Blocked => Some(Outcome::Blocked),
            Self::Failed => Some(Outcome::Failed),
        }
    }
}

impl Note {
    pub(super) fn of(note: op::Note) -> Self {
        Self { from_agent: note.from_agent.to_string(), body: note.body }
    }
}

/// Parses `text`. An error names `what` as the value that is wrong.
pub(super) fn parsed<T: std::str::FromStr<Err = crate::domain::error::Error>>(
    what: &str,
    text: &str,
) -> Result<T> {
    text.parse().map_err(|error: T::Err| error.about(what))
}

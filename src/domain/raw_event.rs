//! Reading a raw event as one of the task verbs, so that there is no way around the rules.

use super::{
    artifact::{ArtifactKind, Attached},
    decide::{Outcome, Verb},
    effect::Effect,
    error::{Error, Result},
    event::Status,
    event_type::EventType,
    names::Agent,
    phrase::{option, phrase},
    task::{Patch, State, Task},
};

/// The parts of a raw event that choose its verb.
pub struct RawEvent<'a> {
    pub kind: &'a str,
    pub status: Option<Status>,
    pub writer: &'a Agent,
    pub has_correlation_id: bool,
    pub artifacts: &'a [Attached],
}

#[derive(Debug, PartialEq)]
pub enum RawMeaning {
    /// The event creates a task.
    Request,
    /// The event uses this verb on the task that it names.
    Verb(Verb),
    /// The event is a plain message. It has a warning if its writer probably expected an effect.
    Plain(Option<&'static str>),
}

/// What `raw` means, given the task that its correlation id names.
pub fn interpret(raw: &RawEvent, task: Option<&Task>) -> Result<RawMeaning> {
    let plain = |warning| Ok(RawMeaning::Plain(Some(warning)));
    let verb = match (raw.kind, task) {
        (EventType::REQUEST, Some(_)) => {
            return plain("a task with this correlation id already exists");
        }
        (EventType::REQUEST, None) if !raw.has_correlation_id => {
            return plain("a task.request needs a correlation id to create a task");
        }
        (EventType::REQUEST, None) => {
            return raw.expect_status(Status::Open).map(|()| RawMeaning::Request);
        }
        (EventType::REPLY | EventType::PATCH | EventType::LEASE | EventType::ARCHIVED, None) => {
            return plain("its correlation id names no task");
        }
        (EventType::ACK | EventType::REPLY, Some(task)) => raw.by_status(task),
        (EventType::PATCH, Some(_)) => {
            raw.expect_status(Status::Ready)?;
            Verb::Submit { patch: raw.patch() }
        }
        (EventType::LEASE, Some(_)) => {
            raw.expect_status(Status::Claimed)?;
            Verb::Renew { lease_ms: None }
        }
        (EventType::ARCHIVED, Some(_)) => Verb::Archive,
        (EventType::ACK, None) => return Ok(RawMeaning::Plain(None)),
        (kind, _) if Effect::ALL.iter().any(|it| it.traits().event_types.contains(&kind)) => {
            return plain("this type has an effect only through its own command");
        }
        _ => return Ok(RawMeaning::Plain(None)),
    };
    Ok(RawMeaning::Verb(verb))
}

impl RawEvent<'_> {
    fn by_status(&self, task: &Task) -> Verb {
        let Some(status) = self.status else { return Verb::Message };
        // A requester or lander that is also the holder acts as the holder until it has delivered.
        let holds = task.holder() == Some(self.writer);
        let requests = task.requester == *self.writer
            || (task.is_lander(self.writer) && (!holds || task.state == State::Ready));
        match status {
            Status::Claimed => Verb::Claim { lease_ms: None },
            Status::Ready if self.patch().is_some() => Verb::Submit { patch: self.patch() },
            Status::Ready => Verb::Report(Outcome::Ready),
            Status::Blocked => Verb::Report(Outcome::Blocked),
            Status::Failed if requests && (!holds || task.state == State::Ready) => Verb::Reject,
            Status::Failed => Verb::Report(Outcome::Failed),
            Status::Open if requests && (!holds || task.state != State::Claimed) => Verb::Retry,
            Status::Open => Verb::Release { failed: false },
            Status::Applied => Verb::ReportApplied,
            Status::Completed => Verb::Accept,
            Status::Cancelled => Verb::Cancel,
            Status::Superseded => Verb::Supersede { successor: None },
        }
    }

    fn patch(&self) -> Option<Patch> {
        let artifact =
            self.artifacts.iter().find(|artifact| artifact.kind == ArtifactKind::Patch)?;
        Some(Patch {
            artifact_id: artifact.id.clone(),
            sha256: artifact.sha256.clone(),
            tree: None,
            base_commit: None,
        })
    }

    /// Refuses a status that contradicts the effect, because it would mislead readers that filter
    /// by status.
    fn expect_status(&self, expected: Status) -> Result<()> {
        match self.status {
            Some(status) if status != expected => Err(Error::invalid(
                format!("a {} cannot have the status {status}", self.kind),
                phrase!["Give ", option("status"), format!(" {expected}, or no status.")],
            )),
            _ => Ok(()),
        }
    }
}

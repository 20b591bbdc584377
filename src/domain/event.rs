//! The event: the envelope that every change is recorded in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    artifact::ArtifactDigest,
    detail::Detail,
    effect::Effect,
    error::{Error, Result},
    event_type::EventType,
    format, hash,
    json::JsonObject,
    names::{Agent, ArtifactId, CommitId, EventId, Name, TaskId},
    string_enum::{StringEnum, parse_versioned, string_enum},
    time::Timestamp,
};

/// One immutable entry of the log.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    pub id: EventId,
    /// 1, 2, 3… with no gaps, in commit order.
    pub seq: u64,
    #[serde(rename = "type")]
    pub kind: EventType,
    pub stream: Name,
    pub room: Name,
    pub topic: Option<Name>,
    pub from_agent: Agent,
    /// A name, `*` for everyone, or null for no inbox.
    pub to_agent: Option<Agent>,
    pub correlation_id: Option<TaskId>,
    pub branch: Option<Name>,
    pub base_commit: Option<CommitId>,
    #[schemars(with = "Option<Status>")]
    pub status: Option<String>,
    pub body: String,
    pub metadata: JsonObject,
    pub artifact_ids: Vec<ArtifactId>,
    pub created_at: Timestamp,
    /// What the event did, or null for a plain message. A later version may add effects.
    pub effect: Option<String>,
    /// The data of the effect. Only the engine sets it.
    #[schemars(with = "Detail")]
    pub detail: JsonObject,
    /// SHA-256 over the previous event's hash and every other field.
    pub hash: String,
    /// Present if its body and metadata have been erased.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub redacted: bool,
    /// Present only on a request. It reveals whether a copy of the request in a file was edited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checksum: Option<String>,
    #[serde(skip)]
    pub seal: Seal,
}

/// The salted digest that an event's hash covers in place of its body and metadata, so that those
/// can be redacted.
#[derive(Debug, Clone, Default)]
pub struct Seal {
    /// Keeps short content from being guessed from its digest. Erased with the content.
    pub salt: Option<String>,
    pub content_sha256: String,
}

/// An event that has not been appended yet.
#[derive(Debug, Clone)]
pub struct Draft {
    pub kind: EventType,
    pub stream: Name,
    pub room: Name,
    pub topic: Option<Name>,
    pub from_agent: Agent,
    pub to_agent: Option<Agent>,
    pub correlation_id: Option<TaskId>,
    pub branch: Option<Name>,
    pub base_commit: Option<CommitId>,
    pub status: Option<Status>,
    pub body: String,
    pub metadata: JsonObject,
    pub effect: Option<Effect>,
    pub detail: Detail,
    /// For an imported event, the id and time that it had in the other tool.
    pub origin: Option<(EventId, Timestamp)>,
    /// The salt that a signature rests on. The default is a random one.
    pub salt: Option<String>,
}

string_enum! {
    /// What the writer of an event says of the work.
    Status("a status") {
        Open = "open",
        Claimed = "claimed",
        Ready = "ready",
        Applied = "applied",
        Blocked = "blocked",
        Failed = "failed",
        Superseded = "superseded",
        Completed = "completed",
        Cancelled = "cancelled",
    }
}

impl Event {
    /// The effect, if there is one and this version knows it.
    pub fn known_effect(&self) -> Option<Effect> {
        self.effect.as_deref().and_then(Effect::exact)
    }

    /// The status, if there is one and this version knows it.
    pub fn known_status(&self) -> Option<Status> {
        self.status.as_deref().and_then(Status::exact)
    }

    pub fn parse_detail(&self) -> Result<Detail> {
        let subject = || format!("event {}", self.seq);
        parse_versioned(self.detail.text().as_bytes(), subject, |cause| {
            self.unreadable_detail(&cause)
        })
    }

    /// The event's recipients besides `to_agent`.
    pub fn also_to(&self) -> Vec<Agent> {
        // A hub asks this for each subscriber, and few events have any, so most are not parsed.
        if !self.detail.text().contains("also_to") {
            return Vec::new();
        }
        self.parse_detail().map(|detail| detail.also_to).unwrap_or_default()
    }

    /// The event's artifacts. They are found even if a newer batonlog wrote the rest of its detail.
    pub fn artifact_digests(&self) -> Result<Vec<ArtifactDigest>> {
        #[derive(Deserialize)]
        struct Artifacts {
            #[serde(default)]
            artifacts: Vec<ArtifactDigest>,
        }
        if self.artifact_ids.is_empty() {
            return Ok(Vec::new());
        }
        let found = serde_json::from_str(self.detail.text()).map(|it: Artifacts| it.artifacts);
        found.map_err(|cause| self.unreadable_detail(&cause))
    }

    fn unreadable_detail(&self, cause: &serde_json::Error) -> Error {
        Error::damaged(format!("the detail of event {} cannot be read: {cause}", self.seq))
    }

    /// Parses the detail, but fails with `newer_format` if only a newer batonlog could have written
    /// this event.
    pub fn understood_detail(&self) -> Result<Detail> {
        let subject = || format!("event {}", self.seq);
        self.effect.as_deref().map(|word| Effect::known(subject, word)).transpose()?;
        self.status.as_deref().map(|word| Status::known(subject, word)).transpose()?;
        let detail = self.parse_detail()?;
        detail.format.map(|number| format::check_known("the log", number)).transpose()?;
        Ok(detail)
    }

    /// Whether this event closed a task as applied although batonlog did not merge the patch.
    ///
    /// An older batonlog did not record `unchecked`. Its own merges are never imported and are
    /// always acks, so any other event of its writing is known to be unchecked too.
    pub fn is_unchecked_apply(&self, detail: &Detail) -> bool {
        self.known_effect() == Some(Effect::Applied)
            && (detail.unchecked || detail.imported || *self.kind != *EventType::ACK)
    }

    /// The hash that this event must have if it follows the hash `previous`.
    pub fn chained_hash(&self, previous: &str) -> String {
        let (seq, created_at) = (self.seq.to_string(), self.created_at.to_string());
        let envelope = [
            Some("batonlog/1/event"),
            Some(previous),
            Some(&self.id),
            Some(&seq),
            Some(&self.kind),
            Some(&self.stream),
            Some(&self.room),
            self.topic.as_deref(),
            Some(&self.from_agent),
            self.to_agent.as_deref(),
            self.correlation_id.as_deref(),
            self.branch.as_deref(),
            self.base_commit.as_deref(),
            self.status.as_deref(),
            Some(&self.seal.content_sha256),
            Some(&created_at),
            self.effect.as_deref(),
            Some(self.detail.text()),
        ];
        hash::digest_fields(
            envelope.into_iter().chain(self.artifact_ids.iter().map(|id| Some(&**id))),
        )
    }

    /// Adds the `checksum` if the event is a request. Replies send events in this form.
    pub fn with_checksum(self) -> Self {
        let is_request = self.known_effect() == Some(Effect::Requested);
        let json = is_request.then(|| serde_json::to_value(&self).unwrap_or_default());
        Self { checksum: json.as_ref().map(super::hash::request), ..self }
    }

    /// The size of the event's text, which counts towards a page's limit.
    pub fn size_bytes(&self) -> usize {
        self.body.len() + self.metadata.text().len() + self.detail.text().len()
    }
}

impl Draft {
    /// An empty plain message for no inbox.
    pub fn new(kind: &str, stream: Name, room: &str, from_agent: Agent) -> Self {
        Self {
            kind: EventType::trusted(kind),
            stream,
            room: Name::trusted(room),
            topic: None,
            from_agent,
            to_agent: None,
            correlation_id: None,
            branch: None,
            base_commit: None,
            status: None,
            body: String::new(),
            metadata: JsonObject::default(),
            effect: None,
            detail: Detail::default(),
            origin: None,
            salt: None,
        }
    }

    /// Makes the first recipient the event's `to_agent`, and lists the others in its detail.
    pub fn send_to<'a>(&mut self, recipients: impl IntoIterator<Item = &'a Agent>) {
        let mut recipients = recipients.into_iter();
        self.to_agent = recipients.next().cloned();
        for agent in recipients.filter(|agent| Some(*agent) != self.to_agent.as_ref()) {
            if !self.detail.also_to.contains(agent) {
                self.detail.also_to.push(agent.clone());
            }
        }
    }

    /// Turns the draft into an event with an id, a number and a time. The caller must still seal
    /// and hash it.
    pub fn placed(self, id: EventId, seq: u64, created_at: Timestamp) -> Event {
        Event {
            id,
            seq,
            kind: self.kind,
            stream: self.stream,
            room: self.room,
            topic: self.topic,
            from_agent: self.from_agent,
            to_agent: self.to_agent,
            correlation_id: self.correlation_id,
            branch: self.branch,
            base_commit: self.base_commit,
            status: self.status.map(|status| status.as_str().to_owned()),
            body: self.body,
            metadata: self.metadata,
            artifact_ids: self
                .detail
                .artifacts
                .iter()
                .map(|artifact| artifact.id.clone())
                .collect(),
            created_at,
            effect: self.effect.map(|effect| effect.as_str().to_owned()),
            detail: JsonObject::of(&self.detail),
            hash: String::new(),
            redacted: false,
            checksum: None,
            seal: Seal::default(),
        }
    }

    /// An event about the log itself and not about a project.
    pub fn of_log(effect: Effect, room: &str, from_agent: Agent) -> Self {
        Self {
            effect: Some(effect),
            ..Self::new(effect.event_type(), Name::trusted("batonlog"), room, from_agent)
        }
    }
}

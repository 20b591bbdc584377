//! The lines of an export, as `protocol/export.md` specifies them.

use serde::{Deserialize, Serialize};

use super::{
    artifact::Content,
    audit::Checkpoint,
    event::{Event, Seal},
    event_type::EventType,
    format,
    json::JsonObject,
    names::{Agent, ArtifactId, CommitId, EventId, Name, TaskId, excerpt},
    time::Timestamp,
};

pub enum Line {
    Header(Header),
    Event(Box<Event>),
    Artifact(Artifact),
    Trailer(Trailer),
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "record", rename = "header")]
pub struct Header {
    pub format: u64,
    pub log_id: String,
}

/// An artifact's bytes. This line follows the first event that names the artifact, and is absent if
/// the bytes were redacted.
#[derive(Serialize, Deserialize)]
#[serde(tag = "record", rename = "artifact")]
pub struct Artifact {
    pub id: String,
    pub sha256: String,
    #[serde(flatten)]
    pub content: Content,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "record", rename = "trailer")]
pub struct Trailer {
    pub head: Checkpoint,
}

/// An event, with every field as the exact text that is hashed. Reading it normalises nothing, not
/// even white space or letter case, so that any edit breaks the hash.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EventLine<Text> {
    record: Text,
    seq: u64,
    id: Text,
    #[serde(rename = "type")]
    kind: Text,
    stream: Text,
    room: Text,
    topic: Option<Text>,
    from_agent: Text,
    to_agent: Option<Text>,
    correlation_id: Option<Text>,
    branch: Option<Text>,
    base_commit: Option<Text>,
    status: Option<Text>,
    body: Text,
    metadata: Text,
    artifact_ids: Vec<Text>,
    created_at: String,
    effect: Option<Text>,
    detail: Text,
    salt: Option<Text>,
    content_sha256: Text,
    hash: Text,
}

impl Header {
    /// Refuses a header that a newer batonlog wrote. The format is read before anything else, since
    /// it says what the rest may be. A line that is no header at all passes.
    pub fn check_not_newer(line: &[u8]) -> crate::domain::error::Result<()> {
        let header: serde_json::Value = serde_json::from_slice(line).unwrap_or_default();
        let (true, Some(number)) = (header["record"] == "header", header["format"].as_u64()) else {
            return Ok(());
        };
        format::check_known("the export", number)?;
        let mut keys = header.as_object().into_iter().flat_map(|fields| fields.keys());
        match keys.find(|key| !["record", "format", "log_id"].contains(&key.as_str())) {
            Some(key) => Err(format::unknown_word("the export's header", key, "a key")),
            None => Ok(()),
        }
    }
}

impl Line {
    /// Parses one line. The error says what is wrong with it.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Tagged {
            record: String,
        }
        fn read<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, String> {
            serde_json::from_slice(bytes)
                .map_err(|cause| cause.to_string().replace(" at line 1 column", " at column"))
        }
        // Nearly every line is an event, so that is tried first.
        let as_event = read::<EventLine<String>>(bytes);
        let record = match &as_event {
            Ok(line) => line.record.clone(),
            Err(_) => read::<Tagged>(bytes)?.record,
        };
        // Refuse extra keys. No hash covers them, so they could add anything to a file that
        // verifies.
        if record != "event" {
            let keys =
                read::<std::collections::BTreeMap<String, serde::de::IgnoredAny>>(bytes)?.len();
            if [("header", 3), ("artifact", 4), ("trailer", 2)]
                .iter()
                .any(|(name, most)| *name == record && keys > *most)
            {
                return Err(format!("it has a key that no {record} has"));
            }
        }
        match &*record {
            "event" => as_event?.into_event().map(|event| Self::Event(Box::new(event))),
            "header" => read(bytes).map(Self::Header),
            "artifact" => read(bytes).map(Self::Artifact),
            "trailer" => read(bytes).map(Self::Trailer),
            other => Err(format!("{} is no kind of record", excerpt(other))),
        }
    }
}

impl<'a> From<&'a Event> for EventLine<&'a str> {
    fn from(event: &'a Event) -> Self {
        Self {
            record: "event",
            seq: event.seq,
            id: &event.id,
            kind: &event.kind,
            stream: &event.stream,
            room: &event.room,
            topic: event.topic.as_deref(),
            from_agent: &event.from_agent,
            to_agent: event.to_agent.as_deref(),
            correlation_id: event.correlation_id.as_deref(),
            branch: event.branch.as_deref(),
            base_commit: event.base_commit.as_deref(),
            status: event.status.as_deref(),
            body: &event.body,
            metadata: event.metadata.text(),
            artifact_ids: event.artifact_ids.iter().map(|id| &**id).collect(),
            created_at: event.created_at.to_string(),
            effect: event.effect.as_deref(),
            detail: event.detail.text(),
            salt: event.seal.salt.as_deref(),
            content_sha256: &event.seal.content_sha256,
            hash: &event.hash,
        }
    }
}

impl EventLine<String> {
    fn into_event(self) -> Result<Event, String> {
        let object = |text, name| {
            JsonObject::stored(text)
                .ok_or_else(|| format!("its {name} is not the text of a JSON object"))
        };

        if self.artifact_ids.iter().any(|id| id.is_empty() || id.contains(char::is_control)) {
            return Err("one of its artifact_ids is no id".to_owned());
        }
        Ok(Event {
            id: EventId::trusted(self.id),
            seq: self.seq,
            kind: EventType::trusted(self.kind),
            stream: Name::trusted(self.stream),
            room: Name::trusted(self.room),
            topic: self.topic.map(Name::trusted),
            from_agent: Agent::trusted(self.from_agent),
            to_agent: self.to_agent.map(Agent::trusted),
            correlation_id: self.correlation_id.map(TaskId::trusted),
            branch: self.branch.map(Name::trusted),
            base_commit: self.base_commit.map(CommitId::trusted),
            status: self.status,
            body: self.body,
            metadata: object(self.metadata, "metadata")?,
            artifact_ids: self.artifact_ids.into_iter().map(ArtifactId::trusted).collect(),
            created_at: Timestamp::exact(&self.created_at)
                .ok_or("its created_at is not a time as the log writes it")?,
            effect: self.effect,
            detail: object(self.detail, "detail")?,
            hash: self.hash,
            redacted: self.salt.is_none(),
            checksum: None,
            seal: Seal { salt: self.salt, content_sha256: self.content_sha256 },
        })
    }
}

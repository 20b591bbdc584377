//! Artifacts: their bytes, stored once for each digest and checked on every read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{
    reader::Reader,
    sql::{self, Columns},
    writer::Writer,
};
use crate::{
    domain::{
        Agent, ArtifactId, ArtifactKind, Attached, Draft, Event, Name, NextStep, TaskStep,
        Timestamp,
        error::{Code, Error, Result},
        hash, limits,
        phrase::{option, phrase},
    },
    engine::db::{EachChunk, Value},
};

const LARGE_READ_FACT: &str = "large_read";

/// An artifact, without its bytes.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Artifact {
    #[serde(flatten)]
    pub attached: Attached,
    pub created_by: Agent,
    pub created_at: Timestamp,
}

impl Reader<'_> {
    /// The text of an event, wherever `put_text` put it.
    pub fn text_of(&self, event: Event) -> Result<String> {
        if event.artifact_ids.is_empty() || event.redacted {
            return Ok(event.body);
        }
        let detail = event.parse_detail()?;
        match detail.artifacts.first() {
            Some(text) if detail.body_attached => {
                let text = String::from_utf8(self.blob(&text.sha256)?.unwrap_or_default());
                Ok(text.unwrap_or_else(|bytes| String::from_utf8_lossy(bytes.as_bytes()).into()))
            }
            _ => Ok(event.body),
        }
    }

    /// The artifact with this id, and the event that first attached it.
    pub fn artifact(&self, id: &ArtifactId) -> Result<(Artifact, Event)> {
        let query = "SELECT seq FROM artifacts WHERE id = ?1";
        let seq = sql::one(self.db, query, &[Value::Text(id)], |row| row.number(0))?.ok_or_else(
            || {
                Error::new(
                    Code::NotFound,
                    format!("artifact '{id}' not found in this log"),
                    phrase![
                        "Check ",
                        option("store"),
                        ". ",
                        TaskStep::History.on_unnamed_task(),
                        " shows a task's artifacts."
                    ],
                )
            },
        )?;
        let event = self.event_at(seq)?;
        let attached =
            event.parse_detail()?.artifacts.into_iter().find(|artifact| artifact.id == *id);
        let mut attached =
            attached.ok_or_else(|| Error::damaged(format!("event {seq} does not name {id}")))?;
        let created_by = attached.created_by.take().unwrap_or_else(|| event.from_agent.clone());
        let created_at = attached.created_at.take().unwrap_or(event.created_at);
        Ok((Artifact { attached, created_by, created_at }, event))
    }

    /// The size of what `text_of` would return, without reading an artifact.
    pub fn text_bytes_of(&self, event: &Event) -> Result<usize> {
        if event.artifact_ids.is_empty() || event.redacted {
            return Ok(event.body.len());
        }
        let detail = event.parse_detail()?;
        let attached = detail.artifacts.first().filter(|_| detail.body_attached);
        Ok(attached.map_or(event.body.len(), |text| text.size_bytes as usize))
    }

    /// Passes on the bytes of an artifact that the event `attached_seq` attached. A redacted artifact
    /// stays redacted, even if the same bytes are stored again later.
    pub fn read_artifact(
        &self,
        sha256: &str,
        attached_seq: u64,
        each: &mut EachChunk,
    ) -> Result<()> {
        let redaction = self.redaction_of(sha256)?.filter(|redaction| redaction.seq > attached_seq);
        if let Some(Event { from_agent, seq, .. }) = redaction {
            return Err(Error::new(
                Code::Redacted,
                format!("the artifact was redacted by {from_agent}, in event {seq}"),
                phrase!["See why with ", NextStep::ListRedactions, "."],
            ));
        }
        let missing = || Error::damaged(format!("the bytes with the digest {sha256} are missing"));
        self.read_blob(sha256, each)?.map(drop).ok_or_else(missing)
    }

    /// All that `read_artifact` would pass on.
    pub fn artifact_content(&self, sha256: &str, attached_seq: u64) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        self.read_artifact(sha256, attached_seq, &mut |chunk| keep(&mut content, chunk))?;
        Ok(content)
    }

    /// The bytes with this digest, if they are stored. `verify` checks that a redaction accounts for
    /// any that are not.
    pub fn blob(&self, sha256: &str) -> Result<Option<Vec<u8>>> {
        let mut content = Vec::new();
        let size_bytes = self.read_blob(sha256, &mut |chunk| keep(&mut content, chunk))?;
        Ok(size_bytes.map(|_| content))
    }

    /// The size of the bytes with this digest, if they are stored. It fails if they are damaged.
    pub fn check_blob(&self, sha256: &str) -> Result<Option<u64>> {
        self.read_blob(sha256, &mut |_| Ok(()))
    }

    /// Passes the bytes with this digest to `each`, and returns their size if they are stored. They are
    /// known to be sound only once this has returned.
    pub fn read_blob(&self, sha256: &str, each: &mut EachChunk) -> Result<Option<u64>> {
        let (mut hasher, mut size_bytes) = (Sha256::new(), 0);
        let is_stored = self.db.read_blob(sha256, &mut |chunk| {
            size_bytes += chunk.len() as u64;
            if self.most_read_bytes.is_some_and(|most| size_bytes > most) {
                let error = Error::new(Code::TooLarge, "the read needs a large artifact", "");
                return Err(error.with(LARGE_READ_FACT, true));
            }
            hasher.update(chunk);
            each(chunk)
        })?;
        if is_stored && hash::hex(&hasher.finalize()) != sha256 {
            let problem = format!("the bytes stored as {sha256} no longer have that digest");
            return Err(Error::damaged(problem));
        }
        Ok(is_stored.then_some(size_bytes))
    }

    /// The digest of some stored bytes that no event accounts for: they were never attached, or have been
    /// redacted since.
    pub fn stray_blob(&self) -> Result<Option<String>> {
        let query = "SELECT sha256 FROM blobs EXCEPT SELECT sha256 FROM artifacts \
                     WHERE seq > coalesce((SELECT seq FROM redactions WHERE target = sha256), 0) LIMIT 1";
        sql::one(self.db, query, &[], |row| row.string(0))
    }
}

fn keep(content: &mut Vec<u8>, chunk: &[u8]) -> Result<()> {
    content.try_reserve_exact(chunk.len()).map(|()| content.extend_from_slice(chunk)).map_err(
        |_| {
            let hint = "Let the command have more memory, and run it again.";
            Error::new(Code::Storage, "could not read an artifact: out of memory", hint)
        },
    )
}

/// Whether a read failed only because of `Reader::most_read_bytes`.
pub fn is_large_read(error: &Error) -> bool {
    error.facts.values.contains_key(LARGE_READ_FACT)
}

impl Writer<'_> {
    /// Stores the bytes. They become an artifact when an event in the same transaction names them.
    pub fn put_artifact(
        &mut self,
        kind: ArtifactKind,
        name: Option<Name>,
        content: &[u8],
    ) -> Result<Attached> {
        limits::check_size("the artifact", content.len(), limits::ARTIFACT_BYTES)?;
        if let Some(sum) = &mut self.command_bytes {
            *sum += content.len();
            limits::check_artifacts_sum(*sum)?;
        }
        let (id, sha256) = (ArtifactId::trusted(self.new_id("art")?), self.put_blob(content)?);
        Ok(Attached {
            id,
            kind,
            sha256,
            size_bytes: content.len() as u64,
            name,
            created_by: None,
            created_at: None,
        })
    }

    /// Stores the bytes unless they are there, and returns their digest.
    pub fn put_blob(&mut self, content: &[u8]) -> Result<String> {
        limits::check_size("the artifact", content.len(), limits::ARTIFACT_BYTES)?;
        let sha256 = hash::sha256(content);
        // Existing bytes are read back and checked, so that a new event never points to damaged
        // ones.
        if self.check_blob(&sha256)?.is_none() {
            self.writes += 1;
            self.db.insert_blob(&sha256, content)?;
        }
        Ok(sha256)
    }

    /// Makes `text` the draft's body or, if it is too long for one, its first artifact.
    pub fn put_text(&mut self, draft: &mut Draft, text: &str) -> Result<()> {
        draft.detail.body_attached = text.len() > limits::BODY_BYTES;
        if draft.detail.body_attached {
            draft
                .detail
                .artifacts
                .insert(0, self.put_artifact(ArtifactKind::Note, None, text.as_bytes())?);
        } else {
            text.clone_into(&mut draft.body);
        }
        Ok(())
    }
}

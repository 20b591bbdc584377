//! Artifacts: their bytes, stored once for each digest and checked on every read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    engine::db::Value,
};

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
                Ok(String::from_utf8_lossy(&self.unless_erased(&text.sha256)?).into_owned())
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

    /// The bytes of an artifact that the event `attached_seq` attached. A redacted artifact stays
    /// redacted, even if the same bytes are stored again later.
    pub fn artifact_content(&self, sha256: &str, attached_seq: u64) -> Result<Vec<u8>> {
        let redaction = self.redaction_of(sha256)?.filter(|redaction| redaction.seq > attached_seq);
        match (self.blob(sha256, <[u8]>::to_vec)?, redaction) {
            (Some(content), None) => Ok(content),
            (_, Some(Event { from_agent, seq, .. })) => Err(Error::new(
                Code::Redacted,
                format!("the artifact was redacted by {from_agent}, in event {seq}"),
                phrase!["See why with ", NextStep::ListRedactions, "."],
            )),
            (None, None) => {
                Err(Error::damaged(format!("the bytes with the digest {sha256} are missing")))
            }
        }
    }

    /// An artifact's bytes, or an empty vector if they are missing. `verify` checks that a
    /// redaction accounts for that.
    pub fn unless_erased(&self, sha256: &str) -> Result<Vec<u8>> {
        Ok(self.blob(sha256, <[u8]>::to_vec)?.unwrap_or_default())
    }

    /// Passes the bytes with this digest to `take`, if they are stored.
    pub fn blob<T>(&self, sha256: &str, take: impl Fn(&[u8]) -> T) -> Result<Option<T>> {
        sql::one(self.db, "SELECT content FROM blobs WHERE sha256 = ?1", &[sha256.into()], |row| {
            let content = row.bytes(0)?;
            if hash::sha256(content) != sha256 {
                return Err(Error::damaged(format!(
                    "the bytes stored as {sha256} no longer have that digest"
                )));
            }
            Ok(take(content))
        })
    }
}

impl Writer<'_> {
    /// Stores the bytes. They become an artifact when an event in the same transaction names them.
    pub fn put_artifact(
        &mut self,
        kind: ArtifactKind,
        name: Option<Name>,
        content: &[u8],
    ) -> Result<Attached> {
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
        if self.blob(&sha256, |_| ())?.is_none() {
            self.writes += 1;
            self.db.execute(
                "INSERT INTO blobs (sha256, content) VALUES (?1, ?2)",
                &[Value::Text(&sha256), Value::Bytes(content)],
            )?;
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

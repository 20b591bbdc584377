//! Turning MemPalace's rows into events and artifacts, without losing any of their values.

use std::{collections::HashMap, str::FromStr};

use crate::{
    domain::{
        Agent, ArtifactKind, Draft, EventType, JsonObject, Name, Timestamp,
        error::{Error, Result},
        hash,
    },
    engine::ops::transfer::ForeignArtifact,
};

/// A MemPalace row, by column name. Null and empty columns are absent.
pub type Row = HashMap<String, String>;

/// Converts one row. A value that batonlog's own field cannot hold is kept in the metadata, as
/// `imported_<column>`.
pub struct RowMapper {
    row: Row,
    aside: serde_json::Map<String, serde_json::Value>,
}

impl RowMapper {
    pub fn new(row: Row) -> Self {
        Self { row, aside: serde_json::Map::new() }
    }

    fn take<T: FromStr>(&mut self, column: &str) -> Option<T> {
        let text = self.row.remove(column)?;
        let parsed = text.parse().ok();
        if parsed.is_none() {
            self.set_aside(column, &text);
        }
        parsed
    }

    fn writer(&mut self, column: &str) -> Agent {
        match self.take::<Agent>(column) {
            Some(agent) if agent.check_can_act().is_ok() => agent,
            reserved => {
                if let Some(name) = reserved {
                    self.set_aside(column, &name);
                }
                Agent::trusted("unknown")
            }
        }
    }

    fn set_aside(&mut self, column: &str, text: &str) {
        self.aside.insert(format!("imported_{column}"), text.into());
    }

    /// The row's own metadata, plus the values that were set aside.
    fn metadata(mut self) -> JsonObject {
        let text = self.row.remove("metadata_json").unwrap_or_else(|| "{}".to_owned());
        let own = JsonObject::parse(&text)
            .inspect_err(|_| self.set_aside("metadata", &text))
            .unwrap_or_default();
        let aside = JsonObject::of(&self.aside);
        match (own.is_empty(), aside.is_empty()) {
            (_, true) => own,
            (true, _) => aside,
            _ => JsonObject::stored(format!(
                "{},{}",
                &own.text()[..own.text().len() - 1],
                &aside.text()[1..]
            ))
            .unwrap_or(aside),
        }
    }

    /// Converts the row to an artifact with this content.
    pub fn into_artifact(mut self, content: Vec<u8>) -> ForeignArtifact {
        let (kind, created_by) =
            (self.take("kind").unwrap_or(ArtifactKind::File), self.writer("created_by"));
        let wrong_digest = self.take::<String>("sha256").filter(|it| *it != hash::sha256(&content));
        if let Some(stated) = &wrong_digest {
            self.set_aside("sha256", stated);
        }
        let created_at = self.take("created_at");
        ForeignArtifact {
            kind,
            content,
            created_by,
            created_at,
            has_wrong_digest: wrong_digest.is_some(),
            metadata: self.metadata(),
        }
    }

    /// Converts the row to a plain event that keeps the row's id and time.
    pub fn into_event(mut self) -> Result<Draft> {
        let (id, created_at) = (self.take("id"), self.take::<Timestamp>("created_at"));
        let origin = id.zip(created_at).ok_or_else(|| {
            Error::invalid("it has no usable id or time", "Fix that row in a copy of the database.")
        })?;
        let mut name = |column| self.take(column).unwrap_or_else(|| Name::trusted("unknown"));
        let (stream, room) = (name("stream"), name("room"));
        let kind = self.take("type").unwrap_or_else(|| EventType::trusted("unknown"));
        let mut draft = Draft::new(&kind, stream, &room, self.writer("from_agent"));
        (draft.topic, draft.to_agent, draft.correlation_id) =
            (self.take("topic"), self.take("to_agent"), self.take("correlation_id"));
        (draft.branch, draft.base_commit, draft.status) =
            (self.take("branch"), self.take("base_commit"), self.take("status"));
        (draft.body, draft.origin) = (self.take("body").unwrap_or_default(), Some(origin));
        draft.metadata = self.metadata();
        Ok(draft)
    }
}

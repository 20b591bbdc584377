//! Another tool's history, and how it is fitted into our envelope without losing any of it.

use std::{collections::HashMap, str::FromStr};

use super::{
    error::{Error, Result},
    event::Draft,
    event_type::EventType,
    json::JsonObject,
    names::{Agent, Name},
    time::Timestamp,
};

/// A row of the other tool's, by column name. Null and empty columns are absent.
pub type Row = HashMap<String, String>;

/// A source of another tool's events and artifacts.
pub trait History {
    fn event_count(&self) -> Result<u64>;

    /// Calls `each` with every event in order, and with the ids of its artifacts.
    fn events(&self, each: &mut dyn FnMut(Row, Vec<String>) -> Result<()>) -> Result<()>;

    fn artifact_ids(&self) -> Result<Vec<String>>;

    /// An artifact and its bytes.
    fn artifact(&self, id: &str) -> Result<Option<(Row, Vec<u8>)>>;
}

/// Reads a row's columns. A value that our envelope cannot hold is set aside for the metadata.
pub struct Fitting {
    row: Row,
    aside: serde_json::Map<String, serde_json::Value>,
}

impl Fitting {
    pub fn new(row: Row) -> Self {
        Self { row, aside: serde_json::Map::new() }
    }

    pub fn take<T: FromStr>(&mut self, column: &str) -> Option<T> {
        let text = self.row.remove(column)?;
        text.parse().inspect_err(|_| self.set_aside(column, &text)).ok()
    }

    pub fn writer(&mut self, column: &str) -> Agent {
        match self.take::<Agent>(column) {
            Some(agent) if agent.check_can_act().is_ok() => agent,
            reserved => {
                reserved.iter().for_each(|name| self.set_aside(column, name));
                Agent::trusted("unknown")
            }
        }
    }

    pub fn set_aside(&mut self, column: &str, text: &str) {
        self.aside.insert(format!("imported_{column}"), text.into());
    }

    /// The row's own metadata, with what was set aside.
    pub fn metadata(mut self) -> JsonObject {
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

    /// The row as a plain message that keeps its id and its time.
    pub fn into_event(mut self) -> Result<Draft> {
        let (id, created_at) = (self.take("id"), self.take::<Timestamp>("created_at"));
        let origin = id.zip(created_at).ok_or_else(|| {
            Error::invalid(
                "it has no usable id or time",
                "Mend that row in a copy of the database.",
            )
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

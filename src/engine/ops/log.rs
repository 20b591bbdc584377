//! The log as a whole.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::operation::ReadOp;
use crate::{
    domain::{EventId, audit::Checkpoint, error::Result},
    engine::store::{Reader, clock_offset_ms},
};

pub const UNFINISHED_REDACTION: &str =
    "a redaction is unfinished, so what it erased from the log may still be in the store's files";

/// The log's id, format and newest event.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Describe {}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Description {
    pub log_id: String,
    pub format: u64,
    pub head: Checkpoint,
    /// The newest event's id.
    pub tip: Option<EventId>,
}

impl ReadOp for Describe {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<Description> {
        let head = store.head();
        Ok(Description {
            log_id: head.log_id.clone(),
            format: head.format,
            head: head.last.clone(),
            tip: store.tip()?,
        })
    }
}

/// What is wrong with the store and its clock, as far as can be told without reading the log.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Examine {}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Examination {
    /// A sentence for each index or trigger that is missing or has been changed.
    pub flaws: Vec<String>,
    /// Whether content that was erased from the log may still be in the store's files.
    pub unfinished_redaction: bool,
    /// How far `BATONLOG_CLOCK_OFFSET_MS` shifts the clock of the process that opened the store.
    pub clock_offset_ms: i64,
    /// How far the log's time is ahead of that clock, if by more than a minute.
    pub clock_behind_ms: Option<i64>,
}

impl ReadOp for Examine {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<Examination> {
        let is_understood = store.head().check_understood().is_ok();
        Ok(Examination {
            flaws: if is_understood { store.definition_flaws()? } else { Vec::new() },
            unfinished_redaction: store.has_unfinished_redaction(),
            clock_offset_ms: clock_offset_ms(),
            clock_behind_ms: store.clock.notable_lag_ms(),
        })
    }
}

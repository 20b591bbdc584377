//! The log as a whole.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::operation::ReadOp;
use crate::{
    domain::{EventId, audit::Checkpoint, error::Result},
    engine::store::Reader,
};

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

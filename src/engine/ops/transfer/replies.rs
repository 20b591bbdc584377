//! The replies of an export, an import, a backup and a rebuild.

use crate::domain::{EventId, audit::Checkpoint};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What an export, import, backup or rebuild covered.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Covered {
    pub events: u64,
    pub head: Checkpoint,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Imported {
    /// The events that were new.
    pub imported: u64,
    /// The events that the log had already.
    pub skipped: u64,
    pub head: Checkpoint,
    /// The events from another tool that the rules refused. They are kept, with no effect.
    pub refused: Vec<Refused>,
    /// Whether content that the store held was erased.
    #[serde(skip)]
    pub erased: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Refused {
    pub id: EventId,
    pub seq: u64,
    pub problem: String,
}

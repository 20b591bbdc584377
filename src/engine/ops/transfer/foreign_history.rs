//! What an import needs of another tool's history.

use crate::domain::{Agent, ArtifactKind, Draft, JsonObject, Timestamp, error::Result};

pub trait ForeignHistory {
    fn event_count(&self) -> Result<u64>;

    /// Calls `each` with every event in order, or with the reason why one cannot be imported.
    fn events(&self, each: &mut dyn FnMut(Result<ForeignEvent>) -> Result<()>) -> Result<()>;

    fn artifact_ids(&self) -> Result<Vec<String>>;

    fn artifact(&self, id: &str) -> Result<Option<ForeignArtifact>>;
}

pub struct ForeignEvent {
    /// A plain message, with the id and the time that it had in the other tool.
    pub draft: Draft,
    pub artifact_ids: Vec<String>,
}

pub struct ForeignArtifact {
    pub kind: ArtifactKind,
    pub content: Vec<u8>,
    pub created_by: Agent,
    pub created_at: Option<Timestamp>,
    pub metadata: JsonObject,
    /// Whether the other tool states a digest that the content does not have.
    pub has_wrong_digest: bool,
}

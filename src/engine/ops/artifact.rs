//! Storing and fetching artifacts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    operation::{ReadOp, WriteOp},
    recorder::Recorder,
};
pub use crate::engine::store::Artifact;
use crate::{
    domain::{
        ArtifactId, ArtifactKind, Attached, Content, Draft, Effect, Event, JsonObject,
        error::{Error, Result},
        phrase::{option, phrase},
    },
    engine::store::Reader,
};

/// Store some bytes, for events to point to.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Put {
    pub kind: ArtifactKind,
    #[serde(flatten)]
    pub content: Content,
    pub metadata: Option<JsonObject>,
}

/// An artifact and its bytes, checked against their digest.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Get {
    pub artifact_id: ArtifactId,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Fetched {
    #[serde(flatten)]
    pub artifact: Artifact,
    #[serde(flatten)]
    pub content: Content,
    pub metadata: JsonObject,
}

impl WriteOp for Put {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let mut draft = Draft::of_log(Effect::Stored, "artifacts", recorder.agent.clone());
        draft.metadata = JsonObject::checked(self.metadata.as_ref())?;
        draft.detail.artifacts.push(store(recorder, self.kind, &self.content)?);
        recorder.record(draft)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<Artifact> {
        first_of(store, &event)
    }
}

impl ReadOp for Get {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<Fetched> {
        let (artifact, event) = store.artifact(&self.artifact_id)?;
        let content = Content(store.artifact_content(&artifact.attached.sha256, event.seq)?);
        // Only an `artifact.put` event's metadata describes the artifact. Any other event's
        // describes the event.
        let stored_alone = event.known_effect() == Some(Effect::Stored);
        Ok(Fetched {
            artifact,
            content,
            metadata: if stored_alone { event.metadata } else { JsonObject::default() },
        })
    }
}

pub(super) fn store(
    recorder: &mut Recorder,
    kind: ArtifactKind,
    Content(content): &Content,
) -> Result<Attached> {
    if content.is_empty() {
        return Err(Error::invalid(
            "the artifact is empty",
            phrase!["Give it with ", option("content"), ", ", option("file"), ", or on stdin."],
        ));
    }
    if kind == ArtifactKind::Patch && !content.ends_with(b"\n") {
        recorder
            .warnings
            .push("the patch does not end with a newline, so git will call it corrupt".into());
    }
    recorder.store.put_artifact(kind, None, content)
}

pub(super) fn first_of(store: &Reader, event: &Event) -> Result<Artifact> {
    let id = event.artifact_ids.first();
    let id = id.ok_or_else(|| Error::damaged(format!("event {} names no artifact", event.seq)))?;
    Ok(store.artifact(id)?.0)
}

//! Erasing content that should never have been written.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{answer::both, operation::WriteOp, recorder::Recorder};
use crate::{
    domain::{
        ArtifactId, Attached, Effect, Erased, Event, EventId, ItemId, ItemKind, Name, NextStep,
        RedactionRequest,
        error::{Code, Error, Result},
        phrase::phrase,
        request,
    },
    engine::store::Reader,
};

/// Erase an event's body, metadata and artifacts, or one artifact. The chain still verifies.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Redact {
    /// The id of an event or of an artifact.
    pub id: Name,
    /// Why. It stays in the log.
    pub note: String,
    /// Leave an event's artifacts as they are.
    #[serde(default)]
    pub keep_artifacts: bool,
    /// Erase what another agent wrote. The event records it.
    #[serde(default)]
    pub force: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Redaction {
    #[serde(flatten)]
    pub event: Event,
    /// The saved results that lost content. Their copies in files must be written again.
    pub results: Vec<ItemId>,
}

impl<'de> Deserialize<'de> for Redaction {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Rest {
            results: Vec<ItemId>,
        }
        both(from).map(|(event, Rest { results })| Self { event, results })
    }
}

impl WriteOp for Redact {
    const ERASES: bool = true;

    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        request::check_not_blank("the note", "note", &self.note)?;
        let store = &*recorder.store;
        let (target, artifacts, is_event) = self.target(store)?;
        // Damaged bytes count as stored, since they can be erased too.
        let is_stored =
            |artifact: &&Attached| !matches!(store.check_blob(&artifact.sha256), Ok(None));
        let erased = Erased::of(is_event.then_some(&target), artifacts.iter().filter(is_stored));
        if erased == Erased::default() {
            let name = match artifacts.first() {
                Some(artifact) if !is_event => &*artifact.sha256,
                _ => &*self.id,
            };
            let earlier = store.redaction_of(name)?.ok_or_else(|| {
                Error::invalid(format!("{} has no content", self.id), "Check the id.")
            })?;
            recorder.warnings.push(
                "it was redacted already, so only the store's files were cleared again".into(),
            );
            return Ok(earlier);
        }
        let affected = affected_events(store, &erased)?;
        let request =
            RedactionRequest { actor: recorder.agent, force: self.force, note: &self.note };
        let draft = request.decide(&target, erased, &affected)?;
        if let (Some(id), Some(Effect::Requested), true) =
            (&target.correlation_id, target.known_effect(), is_event)
        {
            recorder.warnings.push(format!(
                "ids cannot be redacted, and this task's may hold the start of its goal: {id}"
            ));
        }

        recorder.record(draft)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<Redaction> {
        let mut results = Vec::new();
        for affected in affected_events(store, &event.parse_detail()?.erased.unwrap_or_default())? {
            if let Some(item) = affected.parse_detail()?.entry
                && item.kind == ItemKind::Result
            {
                results.push(item.id);
            }
        }
        results.sort();
        results.dedup();
        Ok(Redaction { event, results })
    }
}

impl Redact {
    /// Resolves `id`. Returns the event that it names or that attached the named artifact, the
    /// artifacts to erase, and whether `id` named an event.
    fn target(&self, store: &Reader) -> Result<(Event, Vec<Attached>, bool)> {
        let id = EventId::trusted(&*self.id);
        if store.has_event(&id)? {
            let event = store.event_at(store.seq_of(&id)?)?;
            let detail = event.parse_detail()?;
            // A body that was too long, and was stored as the first artifact, is erased even with
            // `keep_artifacts`.
            let count =
                if self.keep_artifacts { usize::from(detail.body_attached) } else { usize::MAX };
            return Ok((event, detail.artifacts.into_iter().take(count).collect(), true));
        }
        match store.artifact(&ArtifactId::trusted(&*self.id)) {
            Ok((artifact, event)) => Ok((event, vec![artifact.attached], false)),
            Err(error) if error.code == Code::NotFound => Err(Error {
                message: format!("'{}' is the id of no event or artifact in this log", self.id)
                    .into(),
                hint: phrase![
                    "Find ids with ",
                    NextStep::Replay,
                    " or ",
                    NextStep::ListEvents,
                    "."
                ],
                ..error
            }),
            Err(fault) => Err(fault),
        }
    }
}

/// The events that lose content. Equal bytes are stored once, so erasing them affects every
/// artifact with that digest.
fn affected_events(store: &Reader, erased: &Erased) -> Result<Vec<Event>> {
    let mut events = Vec::from_iter(
        erased.event.as_ref().map(|id| store.event_at(store.seq_of(id)?)).transpose()?,
    );
    for digest in &erased.sha256 {
        events.extend(store.events_attaching(digest)?);
    }
    Ok(events)
}

//! Importing another tool's history. Its events go through the rules once, in their original order,
//! and no lease expires.

use super::{
    foreign_history::{ForeignArtifact, ForeignEvent, ForeignHistory},
    replies::{Imported, Refused},
};
use crate::{
    domain::{
        ArtifactId, Attached, Draft, Effect, EventId,
        error::{Code, Error, Result},
        excerpt, hash,
    },
    engine::{
        ops::{
            event_write::{Authority, apply_rules},
            recorder::Recorder,
        },
        store::{Reader, Writer},
    },
};

/// Adds the events and artifacts whose ids the log lacks.
pub fn import_foreign(
    store: &mut Writer,
    history: &dyn ForeignHistory,
    warnings: &mut Vec<String>,
) -> Result<Imported> {
    let (total, mut imported, mut skipped, mut refused) =
        (history.event_count()?, 0, 0, Vec::new());
    history.events(&mut |event| {
        let place = imported + skipped + 1;
        if let Some(progress) = store.progress
            && place % 1024 == 0
        {
            progress(place, total);
        }
        let add = || {
            let ForeignEvent { mut draft, artifact_ids } = event?;
            if draft.origin.as_ref().map(|(id, _)| store.has_event(id)).transpose()? == Some(true) {
                skipped += 1;
                return Ok(());
            }
            for id in artifact_ids {
                draft
                    .detail
                    .artifacts
                    .extend(import_artifact(store, history, &id, false, warnings)?);
            }
            imported += 1;
            refused.extend(record(store, draft)?);
            Ok(())
        };
        add().map_err(|error: Error| {
            error.about(format!("nothing was imported: row {place} of its events"))
        })
    })?;
    let before = store.head().last.seq;
    for id in history.artifact_ids()? {
        import_artifact(store, history, &id, true, warnings)?;
    }
    let count = store.head().last.seq - before;
    if count > 0 {
        warnings.push(format!(
            "artifacts that no event names were imported too, \
             each with an event of its own: {count}"
        ));
    }
    Ok(Imported { imported, skipped, head: store.head().last.clone(), refused, erased: false })
}

/// Appends the event with the effect that the rules give it, or with none if they refuse it.
fn record(store: &mut Writer, mut draft: Draft) -> Result<Option<Refused>> {
    let authority =
        Authority { delivery: answered_delivery(store, &draft)?, ..Authority::default() };
    let agent = draft.from_agent.clone();
    let mut recorder = Recorder {
        store,
        agent: &agent,
        key: None,
        may_force: true,
        unseen: None,
        signing: None,
        warnings: &mut Vec::new(),
    };
    let problem = match apply_rules(&mut recorder, draft.clone(), authority) {
        Ok(judged) => {
            // An imported event keeps its original recipient. It gets no lease, which would have
            // run out long ago.
            (draft.effect, draft.detail) = (judged.effect, judged.detail);
            draft.detail.lease = None;
            None
        }
        Err(fault) if fault.is_fault() => return Err(fault),
        Err(refusal) => Some(refusal.to_string()),
    };
    draft.detail.imported = true;
    let event = recorder.record(draft)?;
    Ok(problem.map(|problem| Refused { id: event.id, seq: event.seq, problem }))
}

/// The delivery that the event is an answer to, if it answers one.
fn answered_delivery(store: &Reader, draft: &Draft) -> Result<Option<EventId>> {
    let metadata: serde_json::Value =
        serde_json::from_str(draft.metadata.text()).unwrap_or_default();
    match metadata["ack_of"].as_str().map(EventId::trusted) {
        Some(id) if store.has_event(&id)? => {
            let is_delivery =
                store.event_at(store.seq_of(&id)?)?.known_effect() == Some(Effect::Delivered);
            Ok(is_delivery.then_some(id))
        }
        _ => Ok(None),
    }
}

/// Imports an artifact under its original id. It gets an event of its own if no event attaches it
/// (`alone`), or if it has metadata, which only such an event can hold.
fn import_artifact(
    store: &mut Writer,
    history: &dyn ForeignHistory,
    given_id: &str,
    alone: bool,
    warnings: &mut Vec<String>,
) -> Result<Option<Attached>> {
    let mut id: ArtifactId = given_id.parse()?;
    // Parsing trims the id, which may make it equal to another artifact's id.
    let collides = |other: &String| other != given_id && other.trim() == &*id;
    let is_renamed = *id != *given_id && history.artifact_ids()?.iter().any(collides);
    if is_renamed {
        id = format!("{id}_{:.8}", hash::sha256(given_id.as_bytes())).parse()?;
    }
    match store.artifact(&id) {
        Err(error) if error.code == Code::NotFound => {}
        known => return known.map(|(artifact, _)| Some(artifact.attached)),
    }
    let Some(foreign) = history.artifact(given_id)? else {
        warnings
            .push(format!("an event points to the artifact {id}, which the source does not have"));
        return Ok(None);
    };
    if is_renamed {
        warnings.push(format!("the artifact {} is kept as {id}", excerpt(given_id)));
    }
    if foreign.has_wrong_digest {
        warnings.push(format!(
            "the artifact {id} does not have the digest that the source gives for it"
        ));
    }
    let ForeignArtifact { kind, content, created_by, created_at, metadata, .. } = foreign;
    let stored = store.put_artifact(kind, None, &content)?;
    let artifact = Attached { id, created_by: Some(created_by.clone()), created_at, ..stored };
    let mut draft = Draft { metadata, ..Draft::of_log(Effect::Stored, "artifacts", created_by) };
    if alone || !draft.metadata.is_empty() {
        draft.origin = Some(EventId::trusted(store.new_id("evt")?)).zip(artifact.created_at);
        (draft.detail.imported, draft.detail.artifacts) = (true, vec![artifact.clone()]);
        store.append(draft, None)?;
    }
    Ok(Some(artifact))
}

//! Checking a store.

use std::ops::ControlFlow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    operation::ReadOp,
    pipeline_thread::{self, pipeline},
};
use crate::{
    domain::{
        ArtifactDigest, Event,
        audit::{Anchor, Audit, AuditReport},
        error::{Code, Error, Result},
        signing::signers::Signers,
    },
    engine::store::{Projector, Reader, Shadow},
};

/// Check the hash chain, the numbering, every artifact, the redactions, and that the projections
/// equal a replay of the log.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Verify {
    /// Heads that the log must have had. They also catch a log that was cut short or rewritten.
    #[serde(default)]
    pub anchors: Vec<Anchor>,
    /// Also check every signature, against these keys.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signers: Option<Signers>,
}

/// What the reading thread found, for the thread that checks the hashes.
enum Scanned {
    Event(Box<Event>),
    Unreadable(u64, String),
    Problem(u64, String),
    Newer(Error),
    MissingArtifact(u64, ArtifactDigest),
}

impl ReadOp for Verify {
    const AUDITS: bool = true;

    fn is_bulk(&self) -> bool {
        true
    }

    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<AuditReport> {
        let head = store.head();

        // This version cannot replay the projections of a newer one, so they are then not compared.
        let shadow = head.check_understood().is_ok().then(|| store.shadow()).transpose()?;
        let mut replay = shadow.as_ref().map(|shadow| (shadow, Projector::default()));
        let mut audit = Audit::new(&head.log_id, &self.anchors, self.signers.as_ref());
        if let Err(sign) = head.check_understood() {
            audit.note_newer(sign);
        }
        let consume = |found: &Scanned| {
            found.report_to(&mut audit);
            Ok(())
        };
        let scanned = pipeline(consume, |send| {
            store.scan_events(None, |seq, event| {
                match event {
                    Ok(event) => check_event(store, event, &mut replay, send)?,
                    Err(cause) => send(Scanned::Unreadable(seq, cause.to_string()), 0)?,
                }
                Ok(ControlFlow::Continue(()))
            })
        });
        match scanned {
            Err(cause) if cause.code == Code::Damaged => {
                audit.problem(audit.head().seq + 1, format!("it cannot be read: {cause}"))
            }
            scanned => scanned?,
        }
        if let Err(lost) = store.check_no_events_lost() {
            audit.problem(head.last.seq + 1, format!("it is missing: {lost}"));
        }
        let mut report = audit.finish(&head.last)?;
        // Compare the projections only if the log is intact. Damage would explain any difference,
        // and the report must name the first damaged event.
        if let (true, Some((shadow, mut projector))) = (report.ok, replay) {
            projector.flush(&shadow.tables)?;
            for (table, seq) in shadow.differences()? {
                let problem = format!(
                    "the projection '{table}' differs from a replay of the log; \
                     batonlog rebuild fixes that"
                );
                report.add(seq, problem);
            }
        }
        Ok(report)
    }
}

/// Checks an event's artifacts and replays it. If the replay fails, `replay` becomes `None`, and
/// later events are not replayed.
fn check_event(
    store: &Reader,
    event: Event,
    replay: &mut Option<(&Shadow, Projector)>,
    send: &mut pipeline_thread::Send<Scanned>,
) -> Result<()> {
    let (seq, mut problems) = (event.seq, Vec::new());
    let detail = event.understood_detail();
    if let Err(sign) = &detail
        && sign.code == Code::NewerFormat
    {
        *replay = None;
        problems.push(Scanned::Newer(sign.clone()));
    }
    let replayed = replay.as_mut().map(|(shadow, projector)| {
        projector.fold(&shadow.tables, &event, detail.as_ref().map_err(Clone::clone)?)
    });
    match replayed {
        Some(Err(cause)) if cause.code == Code::Damaged => {
            *replay = None;
            problems.push(Scanned::Problem(seq, format!("it cannot be replayed: {cause}")));
        }
        replayed => replayed.unwrap_or(Ok(()))?,
    }
    for artifact in event.artifact_digests().unwrap_or_default() {
        match store.blob(&artifact.sha256, |_| ()) {
            Ok(Some(())) => {}
            Ok(None) => problems.push(Scanned::MissingArtifact(seq, artifact)),
            Err(_) => problems.push(Scanned::Problem(
                seq,
                format!("its artifact {} does not match its digest", artifact.id),
            )),
        }
    }
    let size_bytes = event.size_bytes() + size_of::<Event>();
    send(Scanned::Event(Box::new(event)), size_bytes)?;
    problems.into_iter().try_for_each(|problem| send(problem, 0))
}

impl Scanned {
    fn report_to(&self, audit: &mut Audit) {
        match self {
            Self::Event(event) => audit.check(event),
            Self::Unreadable(seq, cause) => audit.unreadable(*seq, cause),
            Self::Newer(sign) => audit.note_newer(sign.clone()),
            Self::Problem(seq, problem) => audit.problem(*seq, problem),
            Self::MissingArtifact(seq, artifact) => audit.missing_artifact(*seq, artifact),
        }
    }
}

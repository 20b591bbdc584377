//! Checking a store.

use std::{collections::HashSet, ops::ControlFlow};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    log::UNFINISHED_REDACTION,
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
    engine::store::{HeadReplay, Projector, Reader, Shadow},
};

const REBUILD_HINT: &str = "; batonlog rebuild fixes that";
const DAMAGE_HINT: &str =
    "; run batonlog rebuild, and if that fails, import an export into a new store";
/// A larger artifact is hashed once, however many events name it. Remembering every small one too would
/// take much memory, and save little time.
const REMEMBERED_BYTES: u64 = 16 << 10;

/// Check the hash chain, the numbering, every artifact, the redactions, the indexes and triggers, and that
/// the projections and the head row equal a replay of the log.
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

/// The part of the work that needs the database.
struct Checker<'a> {
    store: &'a Reader<'a>,
    /// `None` once an event could not be replayed.
    replay: Option<Replay<'a>>,
    sound_blobs: HashSet<String>,
}

struct Replay<'a> {
    shadow: &'a Shadow<'a>,
    projector: Projector,
    head: HeadReplay,
}

impl ReadOp for Verify {
    const AUDITS: bool = true;

    fn is_bulk(&self) -> bool {
        true
    }

    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<AuditReport> {
        let head = store.head();

        let (mut flaws, contents) = (store.definition_flaws()?, store.check_contents());
        // This version cannot replay the projections of a newer one, so they are then not compared.
        let layout = head.check_layout_understood();
        let shadow = layout.is_ok().then(|| store.shadow()).transpose()?;
        let replay = shadow.as_ref().map(|shadow| Replay {
            shadow,
            projector: Projector::default(),
            head: HeadReplay::new(head),
        });
        let mut checker = Checker { store, replay, sound_blobs: HashSet::new() };
        let mut audit = Audit::new(&head.log_id, &self.anchors, self.signers.as_ref());
        if let Err(sign) = layout {
            audit.note_newer(sign);
        }
        let consume = |found: &Scanned| {
            found.report_to(&mut audit);
            Ok(())
        };
        let scanned = pipeline(consume, |send| {
            store.scan_events(None, |seq, event| {
                match event {
                    Ok(event) => checker.check(event, send)?,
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
        let mut other_problems = Vec::new();
        // Go on only if the log is intact. Damage would explain any difference, and the report must name
        // the first damaged event.
        if let (true, Some(Replay { shadow, mut projector, head })) = (report.ok, checker.replay) {
            projector.flush(&shadow.tables)?;
            flaws.extend(head.flaws(store)?);
            let damage = contents()?;
            // Further queries could fail on damaged pages, and would hide what was found.
            other_problems = if damage.is_empty() { problems_of_files(store)? } else { Vec::new() };
            other_problems
                .extend(damage.into_iter().map(|flaw| (report.head.seq, flaw + DAMAGE_HINT)));
            for (table, seq) in shadow.differences()? {
                let flaw = format!("the projection '{table}' differs from a replay of the log");
                report.add(seq, flaw + REBUILD_HINT);
            }
            other_problems
                .extend(flaws.into_iter().map(|flaw| (report.head.seq, flaw + REBUILD_HINT)));
        }
        other_problems.into_iter().for_each(|(seq, problem)| report.add(seq, problem));
        Ok(report)
    }
}

/// What the store's files hold that they should not, each with the event that it is reported at.
fn problems_of_files(store: &Reader) -> Result<Vec<(u64, String)>> {
    let mut problems = Vec::new();
    if store.has_unfinished_redaction() {
        problems.push((store.last_redaction()?, format!("{UNFINISHED_REDACTION}{REBUILD_HINT}")));
    }
    if let Some(digest) = store.stray_blob()? {
        let problem = format!(
            "the store holds bytes that no event accounts for, with the digest {digest}; \
             an export leaves them behind"
        );
        problems.push((store.head().last.seq, problem));
    }
    Ok(problems)
}

impl Checker<'_> {
    /// Checks an event's artifacts and replays it.
    fn check(&mut self, event: Event, send: &mut pipeline_thread::Send<Scanned>) -> Result<()> {
        let (seq, mut problems) = (event.seq, Vec::new());
        let detail = event.understood_detail();
        if let Err(sign) = &detail
            && sign.code == Code::NewerFormat
        {
            self.replay = None;
            problems.push(Scanned::Newer(sign.clone()));
        }
        let replayed = self.replay.as_mut().map(|Replay { shadow, projector, head }| {
            let detail = detail.as_ref().map_err(Clone::clone)?;
            head.add(&event, detail);
            projector.fold(&shadow.tables, &event, detail).map(drop)
        });
        match replayed {
            Some(Err(cause)) if cause.code == Code::Damaged => {
                self.replay = None;
                problems.push(Scanned::Problem(seq, format!("it cannot be replayed: {cause}")));
            }
            replayed => replayed.unwrap_or(Ok(()))?,
        }
        for artifact in event.artifact_digests().unwrap_or_default() {
            problems.extend(self.check_artifact(seq, artifact)?);
        }
        let size_bytes = event.size_bytes() + size_of::<Event>();
        send(Scanned::Event(Box::new(event)), size_bytes)?;
        problems.into_iter().try_for_each(|problem| send(problem, 0))
    }

    fn check_artifact(&mut self, seq: u64, artifact: ArtifactDigest) -> Result<Option<Scanned>> {
        if self.sound_blobs.contains(&artifact.sha256) {
            return Ok(None);
        }
        Ok(match self.store.check_blob(&artifact.sha256) {
            Ok(Some(size_bytes)) => {
                self.sound_blobs.extend((size_bytes > REMEMBERED_BYTES).then_some(artifact.sha256));
                None
            }
            Ok(None) => Some(Scanned::MissingArtifact(seq, artifact)),
            Err(fault) if fault.code != Code::Damaged => return Err(fault),
            Err(_) => {
                let problem = format!("its artifact {} does not match its digest", artifact.id);
                Some(Scanned::Problem(seq, problem))
            }
        })
    }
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

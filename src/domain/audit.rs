//! Checking a sequence of events against the hash chain, whether they come from a store or an
//! export.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    artifact::ArtifactDigest,
    effect::Effect,
    error::{Error, Result},
    event::Event,
    hash,
    names::{ArtifactId, TaskId, excerpt},
    next_step::NextStep,
    phrase::phrase,
    signing::{
        log_audit::{SignatureAudit, SignatureCounts},
        signers::Signers,
    },
};

/// The most problems that a report lists. A badly damaged log would otherwise fill memory with
/// them.
const MOST_PROBLEMS: usize = 100;

/// A place in the log: an event's number and hash. Number 0 is the empty log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Checkpoint {
    pub seq: u64,
    pub hash: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// The event that is damaged, or the first that is missing.
    pub seq: u64,
    pub problem: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AuditReport {
    pub ok: bool,
    /// How many events were read.
    pub events: u64,
    pub head: Checkpoint,
    /// The earliest problems, in the log's order.
    pub problems: Vec<Problem>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_more: bool,
    /// Present if the signatures were checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signatures: Option<SignatureCounts>,
}

/// A head that somebody recorded outside the log, and that the log must therefore contain.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Anchor {
    #[serde(flatten)]
    pub checkpoint: Checkpoint,
    /// Where the head was recorded. Messages quote this.
    pub source: String,
    /// A task that the log must have had by then.
    pub task: Option<TaskId>,
}

pub struct Audit {
    report: AuditReport,
    /// False after an event that could not be read: the next event's hash then cannot be checked.
    hash_known: bool,
    /// The anchors that have not been reached yet, sorted so that the next one is last.
    anchors: Vec<Anchor>,
    /// The anchors' tasks whose requests have not been seen.
    awaited_tasks: HashSet<TaskId>,
    /// Missing content, by event id or artifact digest. Each is a problem unless a later redaction
    /// accounts for it.
    gone: HashMap<String, Problem>,
    gone_artifacts: HashSet<ArtifactId>,
    /// The first sign that a newer batonlog wrote the log.
    newer: Option<Error>,
    signatures: Option<SignatureAudit>,
}

impl std::str::FromStr for Checkpoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.trim().split_once(':').filter(|(_, hash)| {
            hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
        });
        parts
            .and_then(|(seq, hash)| {
                Some(Self { seq: seq.parse().ok()?, hash: hash.to_ascii_lowercase() })
            })
            .ok_or_else(|| {
                Error::invalid(
                    format!("{} is not a checkpoint", excerpt(text)),
                    phrase!["Give SEQ:HASH, as ", NextStep::VerifyLog, " prints the head."],
                )
            })
    }
}

impl std::fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.seq, self.hash)
    }
}

impl AuditReport {
    /// Adds the report's fields to a `newer_format` error, because scripts read those fields
    /// whatever the outcome.
    fn as_unchecked(&self, sign: Error) -> Error {
        let problem = format!("the log could not be checked in full: {sign}");
        let problems = [Problem { seq: self.head.seq, problem }];
        sign.with("ok", false)
            .with("events", self.events)
            .with("head", &self.head)
            .with("problems", problems)
    }

    pub fn add(&mut self, seq: u64, problem: String) {
        let place = self.problems.partition_point(|earlier| earlier.seq <= seq);
        self.problems.insert(place, Problem { seq, problem });
        self.has_more |= self.problems.len() > MOST_PROBLEMS;
        self.problems.truncate(MOST_PROBLEMS);
        self.ok = false;
    }
}

impl Audit {
    pub fn new(log_id: &str, anchors: &[Anchor], signers: Option<&Signers>) -> Self {
        let head = Checkpoint { seq: 0, hash: hash::genesis(log_id) };
        let report = AuditReport {
            ok: true,
            events: 0,
            head,
            problems: Vec::new(),
            has_more: false,
            signatures: None,
        };
        let mut anchors = anchors.to_vec();
        anchors.sort_by_key(|anchor| std::cmp::Reverse(anchor.checkpoint.seq));
        let awaited_tasks = anchors.iter().filter_map(|anchor| anchor.task.clone()).collect();
        let mut audit = Self {
            report,
            hash_known: true,
            anchors,
            awaited_tasks,
            gone: HashMap::new(),
            gone_artifacts: HashSet::new(),
            newer: None,
            signatures: signers.map(|signers| SignatureAudit::new(log_id, signers.clone())),
        };
        audit.check_reached_anchors();
        audit
    }

    pub fn check(&mut self, event: &Event) {
        self.advance(event.seq);
        if self.hash_known && event.chained_hash(&self.report.head.hash) != event.hash {
            self.problem(event.seq, "its hash does not match its fields and the event before it");
        }
        match &event.seal.salt {
            Some(salt)
                if hash::content(salt, &event.body, event.metadata.text())
                    == event.seal.content_sha256 => {}
            None if event.body.is_empty() && event.metadata.is_empty() => {
                self.missing(event.seq, &event.id, "its content")
            }
            _ => self.problem(event.seq, "its body or metadata does not match their digest"),
        }
        if let Some(problem) = self.signatures.as_mut().and_then(|audit| audit.check(event)) {
            self.problem(event.seq, problem);
        }
        match event.known_effect() {
            Some(Effect::Redacted) => self.apply_redaction(event),
            Some(Effect::Requested) => {
                if let Some(id) = &event.correlation_id {
                    self.awaited_tasks.remove(id);
                }
            }
            _ => {}
        }
        self.report.head.hash.clone_from(&event.hash);
        self.hash_known = true;
        self.check_reached_anchors();
    }

    /// Notes that an artifact's bytes are missing. Only its first mention counts, because an event
    /// may still point to an artifact after it was redacted.
    pub fn missing_artifact(&mut self, seq: u64, artifact: &ArtifactDigest) {
        if self.gone_artifacts.insert(artifact.id.clone()) {
            self.missing(seq, &artifact.sha256, &format!("its artifact {}", artifact.id));
        }
    }

    /// Notes missing content. It is reported as a problem unless a later redaction covers `name`.
    fn missing(&mut self, seq: u64, name: &str, what: &str) {
        let problem = format!("{what} is missing, and no redaction accounts for that");
        self.gone.entry(name.to_owned()).or_insert(Problem { seq, problem });
    }

    pub fn first_problem(&self) -> Option<&Problem> {
        self.report.problems.first()
    }

    pub fn unreadable(&mut self, seq: u64, cause: &str) {
        self.advance(seq);
        self.problem(seq, format!("it cannot be read: {cause}"));
        self.hash_known = false;
    }

    pub fn problem(&mut self, seq: u64, problem: impl Into<String>) {
        self.report.add(seq, problem.into());
    }

    /// Notes something that only a newer batonlog would have written.
    pub fn note_newer(&mut self, sign: Error) {
        self.newer.get_or_insert(sign);
    }

    pub fn has_met_newer(&self) -> bool {
        self.newer.is_some()
    }

    /// Ends the audit. `recorded` is the head that the store or the export claims to have.
    ///
    /// Fails with `newer_format` if the chain is intact but holds something that this version does
    /// not know. A broken chain is damage in any version, and is reported as damage.
    pub fn finish(mut self, recorded: &Checkpoint) -> Result<AuditReport> {
        // A newer version may have other reasons for content to be gone.
        if self.newer.is_none() {
            for Problem { seq, problem } in std::mem::take(&mut self.gone).into_values() {
                self.problem(seq, problem);
            }
        }
        let Checkpoint { seq, hash } = self.report.head.clone();
        for Anchor { checkpoint, source, .. } in std::mem::take(&mut self.anchors) {
            self.problem(
                seq.saturating_add(1),
                format!("it is missing: by {source}, the log ran to event {}", checkpoint.seq),
            );
        }
        if seq < recorded.seq {
            self.problem(
                seq + 1,
                format!("it is missing: the log should run to event {}", recorded.seq),
            );
        } else if seq > recorded.seq {
            self.problem(recorded.seq + 1, "it lies beyond the log's recorded head");
        } else if self.hash_known && hash != recorded.hash {
            self.problem(seq, "its hash is not the log's recorded head");
        }
        self.report.signatures = self.signatures.map(|audit| audit.counts);
        match self.newer {
            Some(sign) if self.report.ok => Err(self.report.as_unchecked(sign)),
            _ => Ok(self.report),
        }
    }

    pub fn head(&self) -> &Checkpoint {
        &self.report.head
    }

    fn apply_redaction(&mut self, redaction: &Event) {
        let erased =
            redaction.parse_detail().ok().and_then(|detail| detail.erased).unwrap_or_default();
        for digest in &erased.sha256 {
            self.gone.remove(digest);
        }
        if let Some(id) = erased.event
            && self.gone.remove(&*id).is_none()
        {
            self.problem(redaction.seq, format!("it redacts {id}, whose content is still there"));
        }
    }

    fn check_reached_anchors(&mut self) {
        let head_seq = self.report.head.seq;
        while let Some(Anchor { checkpoint, source, task }) =
            self.anchors.pop_if(|next| next.checkpoint.seq <= head_seq)
        {
            if checkpoint != self.report.head {
                let problem = format!(
                    "its hash is not the one in {source}: this is another log, or it was rewritten"
                );
                self.problem(checkpoint.seq, problem);
            } else if let Some(task) = task.filter(|task| self.awaited_tasks.contains(task)) {
                self.problem(
                    checkpoint.seq,
                    format!("{source} names the task {task}, which the log did not have"),
                );
            }
        }
    }

    fn advance(&mut self, seq: u64) {
        let expected = self.report.head.seq.saturating_add(1);
        if seq != expected {
            self.problem(
                expected,
                format!("it is missing or out of place: event {seq} stands there"),
            );
            self.hash_known = false;
        }
        self.report.head.seq = seq;
        self.report.events += 1;
    }
}

//! Checking a run of events against the hash chain, wherever they are read from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Event, hash};

/// More problems than this say nothing new, and a wrecked log would fill memory with them.
const MOST_PROBLEMS: usize = 100;

/// A place in the log: an event's number and hash. Number 0 is the empty log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Checkpoint {
    pub seq: u64,
    pub hash: String,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Problem {
    /// The event that is damaged, or the first that is missing.
    pub seq: u64,
    pub problem: String,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Report {
    pub ok: bool,
    /// How many events were read.
    pub events: u64,
    pub head: Checkpoint,
    /// The earliest problems, in the log's order.
    pub problems: Vec<Problem>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_more: bool,
}

pub struct Audit {
    report: Report,
    /// False after an event that could not be read, whose hash the next one chains from.
    hash_known: bool,
}

impl Audit {
    pub fn new(log_id: &str) -> Self {
        let head = Checkpoint { seq: 0, hash: hash::genesis(log_id) };
        let report = Report { ok: true, events: 0, head, problems: Vec::new(), has_more: false };
        Self { report, hash_known: true }
    }

    pub fn check(&mut self, event: &Event) {
        self.advance(event.seq);
        if self.hash_known && hash::event(&self.report.head.hash, event) != event.hash {
            self.problem(event.seq, "its hash does not match its fields and the event before it");
        }
        let digest = |salt| hash::content(salt, &event.body, event.metadata.text());
        if event.seal.salt.as_deref().map(digest).as_ref() != Some(&event.seal.content_sha256) {
            self.problem(event.seq, "its body or metadata does not match their digest");
        }
        self.report.head.hash.clone_from(&event.hash);
        self.hash_known = true;
    }

    pub fn unreadable(&mut self, seq: u64, cause: &str) {
        self.advance(seq);
        self.problem(seq, format!("it cannot be read: {cause}"));
        self.hash_known = false;
    }

    pub fn problem(&mut self, seq: u64, problem: impl Into<String>) {
        let problems = &mut self.report.problems;
        let place = problems.partition_point(|earlier| earlier.seq <= seq);
        problems.insert(place, Problem { seq, problem: problem.into() });
        if problems.len() > MOST_PROBLEMS {
            problems.pop();
            self.report.has_more = true;
        }
        self.report.ok = false;
    }

    /// Ends the audit, given the head that the log says it has.
    pub fn finish(mut self, recorded: &Checkpoint) -> Report {
        let Checkpoint { seq, hash } = &self.report.head;
        let seq = *seq;
        if seq < recorded.seq {
            self.problem(
                seq + 1,
                format!("it is missing: the log should run to event {}", recorded.seq),
            );
        } else if seq > recorded.seq {
            self.problem(recorded.seq + 1, "it lies beyond the log's recorded head");
        } else if self.hash_known && *hash != recorded.hash {
            self.problem(seq, "its hash is not the log's recorded head");
        }
        self.report
    }

    fn advance(&mut self, seq: u64) {
        let expected = self.report.head.seq + 1;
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

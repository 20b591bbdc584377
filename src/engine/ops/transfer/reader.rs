//! Reading an export, and checking it on the way.

use std::{
    collections::{HashSet, VecDeque},
    io::{BufRead, Read},
};

use sha2::{Digest, Sha256};

use crate::domain::{
    ArtifactDigest, Content, Detail, Event,
    audit::{Anchor, Audit, AuditReport, Checkpoint, Problem},
    error::{Code, Error, Result},
    export::{Artifact, Header, Line, Trailer},
    format, hash,
    limits::ARTIFACT_BYTES,
    signing::signers::Signers,
};

const HEADER_BYTES: u64 = 4096;
/// The largest artifact, with every byte escaped.
const LINE_BYTES: u64 = 6 * ARTIFACT_BYTES as u64 + HEADER_BYTES;

pub struct ExportReader<'a> {
    input: Box<dyn BufRead + 'a>,
    buffer: Vec<u8>,
    /// The number of the last line that was read, counted from 1.
    pub line: u64,
    pub log_id: String,
    /// The format that the header states.
    format: u64,
    /// The format that the events so far have upgraded the log to.
    upgraded_to: u64,
    audit: Audit,
    /// The artifacts that the last event introduced, and whose lines have not been read yet.
    awaited: VecDeque<ArtifactDigest>,
    named: HashSet<u128>,
    trailer: Option<Checkpoint>,
}

pub enum Item {
    /// An event, and its detail if that can be read.
    Event(Box<Event>, Box<Result<Detail>>),
    Bytes(Content),
    /// The trailer, or a line for which the audit has recorded a problem.
    Other,
}

impl<'a> ExportReader<'a> {
    /// Reads the header. Input that has no header is refused after only a few lines have been read.
    pub fn open(input: Box<dyn BufRead + 'a>, anchors: &[Anchor]) -> Result<Self> {
        let audit = Audit::new("", &[], None);
        let (awaited, named) = Default::default();
        let mut reader = Self {
            input,
            buffer: Vec::new(),
            line: 0,
            log_id: String::new(),
            format: 0,
            upgraded_to: format::FIRST,
            audit,
            awaited,
            named,
            trailer: None,
        };
        let first_line = reader.read_line(HEADER_BYTES)?;
        Header::check_not_newer(reader.buffer.trim_ascii())?;
        let Some(Ok(Line::Header(Header { format: format @ 1.., log_id }))) = first_line else {
            let line = reader.line.max(1);
            let message = format!(
                "line {line}: this is neither the header of a batonlog export nor a SQLite database"
            );
            let hint = "Give a file that batonlog exported, uncompressed and from its first line.";
            return Err(Error::new(Code::InvalidExport, message, hint).with("line", line));
        };

        Ok(Self { audit: Audit::new(&log_id, anchors, None), log_id, format, ..reader })
    }

    /// Like `verify`, with other anchors than `open` was given, and also checks the signatures.
    pub fn verify_with(self, anchors: &[Anchor], signers: Option<&Signers>) -> Result<AuditReport> {
        Self { audit: Audit::new(&self.log_id, anchors, signers), ..self }.verify()
    }

    /// Checks the whole export.
    pub fn verify(mut self) -> Result<AuditReport> {
        while self.next_item()?.is_some() {}
        self.finish()
    }

    pub fn next_item(&mut self) -> Result<Option<Item>> {
        let Some(line) = self.read_line(LINE_BYTES)? else { return Ok(None) };
        let (seq, place) = (self.audit.head().seq, self.line);
        if !matches!(line, Ok(Line::Artifact(_))) {
            self.report_missing_artifacts(self.awaited.len());
        }
        match line {
            _ if self.trailer.is_some() => {
                self.audit.problem(seq, format!("line {place} comes after the trailer"))
            }
            Ok(Line::Event(event)) => {
                self.audit.check(&event);
                let detail = event.understood_detail();
                self.check_detail(&event, &detail);
                return Ok(Some(Item::Event(event, Box::new(detail))));
            }
            Ok(Line::Artifact(artifact)) => return Ok(Some(self.check_artifact(artifact))),
            Ok(Line::Trailer(Trailer { head })) => self.trailer = Some(head),
            Ok(Line::Header(_)) => {
                self.audit.problem(seq, format!("line {place} is a second header"))
            }
            Err(cause) => {
                self.audit.unreadable(seq.saturating_add(1), &format!("line {place}: {cause}"))
            }
        }
        Ok(Some(Item::Other))
    }

    pub fn first_problem(&self) -> Option<&Problem> {
        self.audit.first_problem()
    }

    pub fn finish(mut self) -> Result<AuditReport> {
        self.report_missing_artifacts(self.awaited.len());
        let head = self.audit.head().clone();
        // No hash covers the header, and an older verifier relies on its format to know when to
        // stop. So check it against the events.
        if self.format != self.upgraded_to && !self.audit.has_met_newer() {
            let (said, found) = (self.format, self.upgraded_to);
            let problem = format!("the header says format {said}, and the log has format {found}");
            self.audit.problem(head.seq, problem);
        }
        if self.trailer.is_none() {
            self.audit.problem(
                head.seq.saturating_add(1),
                format!("the export is cut off: it ends at line {} with no trailer", self.line),
            );
        }
        self.audit.finish(&self.trailer.unwrap_or(head))
    }

    fn check_detail(&mut self, event: &Event, detail: &Result<Detail>) {
        match detail {
            Err(sign) if sign.code == Code::NewerFormat => self.audit.note_newer(sign.clone()),
            Ok(Detail { format: Some(format), .. }) => self.upgraded_to = *format,
            _ => {}
        }
        self.awaited.clear();
        for artifact in event.artifact_digests().unwrap_or_default() {
            if self.named.insert(fingerprint(&artifact)) {
                self.awaited.push_back(artifact);
            }
        }
    }

    fn check_artifact(&mut self, Artifact { id, sha256, content }: Artifact) -> Item {
        let seq = self.audit.head().seq;
        let Some(place) =
            self.awaited.iter().position(|awaited| *awaited.id == id && awaited.sha256 == sha256)
        else {
            self.audit
                .problem(seq, format!("it is followed by an artifact {id} that it does not bring"));
            return Item::Other;
        };
        self.report_missing_artifacts(place);
        self.awaited.pop_front();
        if hash::sha256(&content.0) != sha256 {
            self.audit.problem(seq, format!("its artifact {id} does not match its digest"));
        }
        Item::Bytes(content)
    }

    fn report_missing_artifacts(&mut self, count: usize) {
        let seq = self.audit.head().seq;
        for artifact in self.awaited.drain(..count) {
            self.audit.missing_artifact(seq, &artifact);
        }
    }

    /// The next line that is not blank.
    fn read_line(&mut self, most_bytes: u64) -> Result<Option<Result<Line, String>>> {
        loop {
            self.buffer.clear();
            let read = self.input.by_ref().take(most_bytes).read_until(b'\n', &mut self.buffer);
            if read.map_err(|cause| Error::io(format!("read line {}", self.line + 1), &cause))? == 0
            {
                return Ok(None);
            }
            self.line += 1;
            if self.buffer.len() as u64 == most_bytes && most_bytes == LINE_BYTES {
                return Err(Error::new(
                    Code::TooLarge,
                    format!("line {} is longer than any line of an export", self.line),
                    "Export the log again.",
                )
                .with("line", self.line));
            }
            match self.buffer.trim_ascii() {
                [] => {}
                line => return Ok(Some(Line::parse(line))),
            }
        }
    }
}

/// A compact hash of an artifact's id and digest, so that a log with millions of artifacts fits in
/// memory.
pub(super) fn fingerprint(artifact: &ArtifactDigest) -> u128 {
    let digest =
        Sha256::new().chain_update(&artifact.sha256).chain_update(&*artifact.id).finalize();
    digest.iter().take(16).fold(0, |bits, byte| bits << 8 | u128::from(*byte))
}

//! What a writer signs. A statement is derived from its event's envelope, so it is not stored, and a
//! redaction cannot change it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::{
    criteria::{Grade, Requirement, Sandbox},
    detail::Detail,
    effect::Effect,
    event::Event,
    hash,
    names::{Agent, CommitId, Name, TaskId},
    span::Span,
    string_enum::string_enum,
    task_field::TaskField,
    time::Timestamp,
};

/// The version of the statements' form. Any change to their bytes needs a new one.
pub const VERSION: u64 = 1;

string_enum! {
    StatementKind("a kind of statement") {
        Request = "request",
        Edit = "edit",
        Delivery = "delivery",
        Verdict = "verdict",
        Apply = "apply",
        /// The delivery was taken, and nothing was applied.
        Accept = "accept",
    }
}

/// The order of these fields, and which of them are left out, are part of what is signed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    pub batonlog_statement: u64,
    pub kind: StatementKind,
    pub signer: Agent,
    /// Null if it was not signed. So a signature cannot be taken away unnoticed.
    pub key: Option<String>,
    pub time: Timestamp,
    pub log: String,
    pub task: TaskId,
    /// The digest of the task's statement before this one.
    pub previous: Option<String>,
    pub answers: Option<String>,
    /// The salted digest of the event's body and metadata.
    pub text_sha256: String,
    #[serde(flatten)]
    pub facts: Facts,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edited: Vec<TaskField>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_commit: Option<CommitId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub done: Option<Span>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub criteria: Vec<Requirement>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub done_is_criterion: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reviewers: Vec<Agent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lander: Option<Agent>,

    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch_sha256: Option<String>,
    /// The digest of a result that was too long for the event's body.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result_sha256: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub contributors: Vec<Agent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runner: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Name>,

    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<StatedFinding>,

    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<CommitId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked_commit: Option<CommitId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked_tree: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdicts: Option<Vec<String>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub resolved: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unchecked: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forced: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StatedFinding {
    pub criterion: usize,
    pub status: Grade,
    pub reason: Span,
    pub ran: bool,
    pub exit_code: Option<i32>,
    pub sandbox: Option<Sandbox>,
}

/// A statement's bytes, with what is needed to check and to read them.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct StatementRecord {
    pub statement: String,
    /// As `ssh-keygen -Y sign` writes it.
    pub signature: Option<String>,
    /// Null if it was redacted.
    pub text: Option<EventText>,
    /// The event that makes it.
    pub seq: u64,
}

/// What a statement's `text_sha256` is the digest of.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct EventText {
    pub salt: String,
    pub body: String,
    pub metadata: String,
}

/// The digests of those of a task's statements that its next one may name.
#[derive(Debug, Default)]
pub struct Chain {
    pub previous: Option<String>,
    /// The latest request or edit.
    terms: Option<String>,
    delivery: Option<String>,
    verdicts: Vec<String>,
}

impl StatementKind {
    pub fn of(effect: Effect) -> Option<Self> {
        use Effect::*;
        match effect {
            Requested => Some(Self::Request),
            Edited => Some(Self::Edit),
            Delivered => Some(Self::Delivery),
            Judged => Some(Self::Verdict),
            Applied => Some(Self::Apply),
            Accepted => Some(Self::Accept),
            Opened | Stalled | Resumed | Claimed | Renewed | Released | Expired | Blocked
            | Failed | Landing | LandingReleased | Rejected | Retried | Cancelled | Superseded
            | Archived | Reoffered | Stored | Read | Chained | Saved | Removed | Redacted
            | Upgraded => None,
        }
    }

    /// Whether it is a task's last.
    pub fn closes(self) -> bool {
        matches!(self, Self::Apply | Self::Accept)
    }
}

impl EventText {
    pub fn digest(&self) -> String {
        hash::content(&self.salt, &self.body, &self.metadata)
    }
}

impl Chain {
    /// The statement of the task's next event, if it makes one.
    pub fn add_event(
        &mut self,
        log_id: &str,
        event: &Event,
        detail: &Detail,
    ) -> Option<(Statement, String)> {
        let (kind, signature) =
            (StatementKind::of(event.known_effect()?)?, detail.signature.as_ref());
        let statement = Statement {
            batonlog_statement: VERSION,
            kind,
            signer: event.from_agent.clone(),
            key: signature.map(|it| it.key.clone()),
            time: signature.map_or(event.created_at, |it| it.signed_at),
            log: log_id.to_owned(),
            task: event.correlation_id.clone()?,
            previous: self.previous.clone(),
            answers: self.answered_by(kind).cloned(),
            text_sha256: event.seal.content_sha256.clone(),
            facts: Facts { verdicts: self.verdicts_for(kind), ..Facts::of(kind, event, detail) },
        };
        let bytes = serde_json::to_string(&statement).expect("a statement serialises") + "\n";
        self.add(kind, &bytes);
        Some((statement, bytes))
    }

    pub fn add(&mut self, kind: StatementKind, bytes: &str) {
        let digest = hash::sha256(bytes.as_bytes());
        match kind {
            StatementKind::Request | StatementKind::Edit => self.terms = Some(digest.clone()),
            StatementKind::Delivery => {
                (self.delivery, self.verdicts) = (Some(digest.clone()), Vec::new())
            }
            StatementKind::Verdict => self.verdicts.push(digest.clone()),
            StatementKind::Apply | StatementKind::Accept => {}
        }
        self.previous = Some(digest);
    }

    pub fn answered_by(&self, kind: StatementKind) -> Option<&String> {
        match kind {
            StatementKind::Request => None,
            StatementKind::Edit | StatementKind::Delivery => self.terms.as_ref(),
            StatementKind::Verdict | StatementKind::Apply | StatementKind::Accept => {
                self.delivery.as_ref()
            }
        }
    }

    pub fn verdicts_for(&self, kind: StatementKind) -> Option<Vec<String>> {
        kind.closes().then(|| self.verdicts.clone())
    }
}

impl StatementRecord {
    pub fn of(statement: String, event: Event, detail: Detail) -> Self {
        let (body, metadata) = (event.body, event.metadata.text().to_owned());
        let text = event.seal.salt.map(|salt| EventText { salt, body, metadata });
        Self { statement, signature: detail.signature.map(|it| it.sshsig), text, seq: event.seq }
    }
}

impl Facts {
    fn of(kind: StatementKind, event: &Event, detail: &Detail) -> Self {
        let (patch, run) = (detail.patch.as_ref(), detail.run.as_ref());
        let terms = || Self {
            goal: detail.goal,
            done: detail.done,
            criteria: detail.criteria.clone(),
            reviewers: detail.reviewers.clone(),
            lander: detail.lander.clone(),
            ..Self::default()
        };
        match kind {
            StatementKind::Request => Self {
                project: detail.project.clone(),
                branch: event.branch.clone(),
                base_commit: event.base_commit.clone(),
                ..terms()
            },
            StatementKind::Edit => Self {
                edited: detail.edited.clone(),
                done_is_criterion: detail.done_is_criterion,
                forced: Some(detail.forced),
                ..terms()
            },
            StatementKind::Delivery => Self {
                base_commit: event.base_commit.clone(),
                patch_sha256: patch.map(|it| it.sha256.clone()),
                result_sha256: detail
                    .artifacts
                    .first()
                    .filter(|_| detail.body_attached)
                    .map(|it| it.sha256.clone()),
                tree: patch.and_then(|it| it.tree.clone()),
                contributors: detail.contributors.clone(),
                runner: run.map(|it| it.runner.clone()),
                model: run.and_then(|it| it.model.clone()),
                ..Self::default()
            },
            StatementKind::Verdict => {
                let findings = detail.findings.iter().map(|it| StatedFinding {
                    criterion: it.criterion,
                    status: it.status,
                    reason: it.reason,
                    ran: it.is_from_run(),
                    exit_code: it.exit_code,
                    sandbox: it.sandbox,
                });
                Self { tree: detail.tree.clone(), findings: findings.collect(), ..Self::default() }
            }
            StatementKind::Apply | StatementKind::Accept => Self {
                tree: detail.tree.clone(),
                commit: detail.commit.clone(),
                checked_commit: detail.checked_commit.clone(),
                checked_tree: detail.checked_tree.clone(),
                resolved: detail.resolved,
                unchecked: event.is_unchecked_apply(detail),
                forced: Some(detail.forced),
                ..Self::default()
            },
        }
    }
}

//! Recording a judge's findings for a delivery.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    brief::Brief,
    deliver::{Attachment, check_tree},
    record::task_of,
};
use crate::{
    domain::{
        ArtifactKind, Command, Content, CriterionResult, Event, EventId, Findings, State, Verb,
        criteria::{Grade, Sandbox},
        error::Result,
        limits,
        signing::{intent::Intent, statement::StatementKind},
        verdict_warnings,
    },
    engine::{
        ops::{operation::WriteOp, recorder::Recorder},
        store::{Reader, Writer},
    },
};

/// Say whether a delivery meets some of its task's criteria. From the holder, it is only evidence.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Verdict {
    pub task: String,
    /// The delivery that was looked at. The verdict is refused if a newer one has arrived.
    pub delivery: Option<EventId>,
    /// The git tree that was checked. The default is the delivered one.
    pub tree: Option<String>,
    /// Whether that tree is the patch merged with other changes.
    #[serde(default)]
    pub merged: bool,
    pub findings: Vec<NewFinding>,
    /// The reason for each finding that gives none.
    pub note: Option<String>,
    #[serde(default)]
    pub attachments: Vec<Attachment>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewFinding {
    /// Such as `AC1`.
    pub criterion: String,
    pub status: Grade,
    pub reason: Option<String>,
    pub exit_code: Option<i32>,
    pub duration_ms: Option<u64>,
    /// The command that ran, and what it printed.
    pub output: Option<Content>,
    /// The sandbox that the check ran in. Absent if none was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<Sandbox>,
}

impl WriteOp for Verdict {
    fn intent(&self) -> Option<Intent<'_>> {
        Some(Intent { tree: self.tree.as_deref(), ..NewFinding::intent(&self.findings) })
    }

    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        check_tree(self.tree.as_deref())?;
        limits::check_count("findings", self.findings.len(), limits::LIST_ITEMS)?;
        let task = recorder.store.find_task(&self.task)?;
        let findings = Findings {
            attachments: Attachment::store_all(&self.attachments, recorder.store)?,
            results: self
                .findings
                .iter()
                .map(|it| it.stored(recorder.store))
                .collect::<Result<_>>()?,
            note: self.note.clone().unwrap_or_default(),
            tree: self.tree.clone(),
            is_merged: self.merged,
        };
        let command = Command {
            delivery: self.delivery.clone(),
            ..recorder.command(Verb::Verdict(findings))
        };
        let draft = recorder.decide(&task, &command)?;
        recorder.warnings.extend(verdict_warnings(&task, &draft));
        recorder.record(draft)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<Brief> {
        let (mut task, detail) = (task_of(store, &event)?, event.parse_detail()?);
        // Whoever judged a merged tree is shown how the criteria stand for that tree.
        if detail.merged && task.state == State::Ready {
            task.landed_tree = detail.tree;
        }
        let writers = store.brief_writers(&task)?.with(&event.from_agent);
        Brief::from_writers(store, task, &writers)
    }
}

impl NewFinding {
    pub fn intent(all: &[Self]) -> Intent<'_> {
        let findings = all.iter().map(|it| (&*it.criterion, it.status)).collect();
        Intent { findings, ..Intent::of(&[StatementKind::Verdict]) }
    }

    pub fn new(criterion: String, status: Grade) -> Self {
        Self {
            criterion,
            status,
            reason: None,
            exit_code: None,
            duration_ms: None,
            output: None,
            sandbox: None,
        }
    }

    /// Stores the check's output as an artifact.
    fn stored(&self, store: &mut Writer) -> Result<CriterionResult> {
        let output =
            self.output.as_ref().map(|log| store.put_artifact(ArtifactKind::Log, None, &log.0));
        Ok(CriterionResult {
            criterion: self.criterion.clone(),
            status: self.status,
            reason: self.reason.clone(),
            exit_code: self.exit_code,
            duration_ms: self.duration_ms,
            output: output.transpose()?,
            sandbox: self.sandbox,
        })
    }
}

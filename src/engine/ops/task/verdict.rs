//! Recording what was found of a delivery.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    deliver::{Attachment, check_tree},
    record::{Brief, task_of},
};
use crate::{
    domain::{
        ArtifactKind, Command, Content, Draft, Event, EventId, Span, Verb,
        criteria::{self, Finding, Grade},
        error::{Error, Result},
        limits,
        phrase::{option, phrase},
    },
    engine::{
        ops::{operation::WriteOp, recorder::Recorder},
        store::{Reader, Writer},
    },
};

/// Say whether a delivery meets some of its task's criteria. From its holder, this is only evidence.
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

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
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
}

impl WriteOp for Verdict {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        check_tree(self.tree.as_deref())?;
        limits::check_count("findings", self.findings.len(), limits::LIST_ITEMS)?;
        let task = recorder.store.find_task(&self.task)?;
        let mut draft = recorder.decide(
            &task,
            &Command { delivery: self.delivery.clone(), ..recorder.command(Verb::Verdict) },
        )?;
        if self.findings.is_empty() && self.attachments.is_empty() {
            return Err(Error::invalid(
                "the verdict names no criterion",
                phrase![
                    "Give ",
                    option("pass"),
                    ", ",
                    option("fail"),
                    " or ",
                    option("unknown"),
                    " with an id such as AC1."
                ],
            ));
        }
        draft.detail.tree = self.tree.clone().or(draft.detail.tree);
        draft.detail.merged = self.merged && self.tree.is_some();
        draft.detail.artifacts = Attachment::store_all(&self.attachments, recorder.store)?;
        let note = Span::push(&mut draft.body, self.note.as_deref().unwrap_or_default());
        for finding in &self.findings {
            let number = task.criterion_number(&finding.criterion)?;
            if task.criteria[number - 1].requirement.check
                && finding.status == Grade::Pass
                && finding.exit_code.is_none()
            {
                recorder.warnings.push(format!(
                    "{} is a check, and is passed on your word without having run",
                    criteria::id(number)
                ));
            }
            finding.add(number, note, &mut draft, recorder.store)?;
        }
        if draft.detail.evidence {
            recorder.warnings.push(
                "you hold this task, so this is recorded as evidence and does not open the gate"
                    .into(),
            );
        }
        recorder.record(draft)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<Brief> {
        Brief::of(store, task_of(store, &event)?)
    }
}

impl NewFinding {
    pub fn new(criterion: String, status: Grade) -> Self {
        Self { criterion, status, reason: None, exit_code: None, duration_ms: None, output: None }
    }

    fn add(&self, number: usize, note: Span, draft: &mut Draft, store: &mut Writer) -> Result<()> {
        let id = criteria::id(number);
        if draft.detail.findings.iter().any(|earlier| earlier.criterion == number) {
            return Err(Error::invalid(
                format!("{id} is judged twice"),
                "Give each criterion one status.",
            ));
        }
        let gap = if draft.body.is_empty() { "" } else { "\n" };
        draft.body.push_str(&format!("{gap}{id} {}", self.status));
        let reason = self.reason.as_ref().map_or(note, |reason| {
            draft.body.push_str(": ");
            Span::push(&mut draft.body, reason)
        });
        let name = format!("{id}.log").parse().ok();
        let log = self
            .output
            .as_ref()
            .map(|output| store.put_artifact(ArtifactKind::Log, name, &output.0))
            .transpose()?;
        let Self { status, exit_code, duration_ms, .. } = *self;
        let output = log.as_ref().map(|log| log.id.clone());
        draft.detail.findings.push(Finding {
            criterion: number,
            status,
            reason,
            exit_code,
            duration_ms,
            output,
        });
        draft.detail.artifacts.extend(log);
        Ok(())
    }
}

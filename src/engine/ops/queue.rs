//! The queue: tasks that are in no inbox, and are picked up oldest first.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    operation::{ReadOp, WriteOp},
    recorder::Recorder,
    task::{check_still_held, task_of},
};
use crate::{
    domain::{
        Event, Kind, Name, NextStep, RequestText, State, Task, TaskRequest, Timestamp, Verb,
        checked_lease,
        error::{Code, Error, Result},
        limits,
        phrase::{option, phrase},
        request,
        signing::{intent::Intent, statement::StatementKind},
        text_budget::TextBudget,
    },
    engine::store::{Page, Reader, TaskQuery},
};

/// Add an entry to the queue.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Create {
    #[serde(rename = "type")]
    pub kind: String,
    pub description: String,
    /// JSON text, which is kept as it is.
    pub payload: Option<String>,
    /// An absolute path. It is only a label: nothing is read there.
    pub project: Option<Name>,
}

/// Claim the oldest pending entry.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pickup {
    pub project: Option<Name>,
    /// Without it, the entry has no lease.
    pub lease_ms: Option<i64>,
}

/// Close an entry.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settle {
    pub number: u64,
    /// `completed`, `failed` or `cancelled`.
    pub state: State,
    pub result: Option<String>,
}

/// One entry.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Get {
    pub number: u64,
}

/// Entries, oldest first.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    #[serde(default)]
    pub states: Vec<State>,
    pub project: Option<Name>,
    /// Only entries with a higher number.
    #[serde(default)]
    pub after: u64,
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct QueueEntry {
    pub number: u64,
    #[serde(rename = "type")]
    pub kind: String,
    pub description: String,
    pub state: State,
    pub payload: Option<String>,
    pub project: Option<Name>,
    pub result: Option<String>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct QueueEntries {
    pub entries: Vec<QueueEntry>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_more: bool,
}

impl WriteOp for Create {
    fn intent(&self) -> Option<Intent<'_>> {
        Some(Intent::of(&[StatementKind::Request]))
    }

    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let project = project_path(self.project.as_ref())?
            .unwrap_or_else(|| Name::trusted(request::NO_PROJECT));
        let text = RequestText::QueueEntry {
            label: &self.kind,
            description: &self.description,
            payload: self.payload.as_deref(),
        };
        let creation =
            recorder.decide_creation(&TaskRequest::new(recorder.agent, &project, text))?;
        recorder.record(creation.request)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<QueueEntry> {
        QueueEntry::of(store, task_of(store, &event)?)
    }
}

impl WriteOp for Pickup {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let command = recorder.command(Verb::Claim { lease_ms: checked_lease(self.lease_ms)? });
        let task = recorder.store.next_in_queue(project_path(self.project.as_ref())?.as_ref())?;
        let hint = phrase!["Wait for an entry with ", NextStep::WaitForQueueEntry, "."];
        let task =
            task.ok_or_else(|| Error::new(Code::NothingToClaim, "the queue is empty", hint))?;
        let draft = recorder.decide(&task, &command)?;
        recorder.record(draft)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<QueueEntry> {
        check_still_held(store, &event)?;
        QueueEntry::of(store, task_of(store, &event)?)
    }
}

impl WriteOp for Settle {
    fn intent(&self) -> Option<Intent<'_>> {
        Some(Intent::of(&[StatementKind::Delivery, StatementKind::Accept]))
    }

    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let number = find(recorder.store, self.number)?.number.to_string();
        recorder.act(&number, &recorder.command(Verb::Settle(self.state)), self.result.as_deref())
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<QueueEntry> {
        QueueEntry::of(store, task_of(store, &event)?)
    }
}

impl ReadOp for Get {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<QueueEntry> {
        QueueEntry::of(store, find(store, self.number)?)
    }
}

impl ReadOp for List {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<QueueEntries> {
        let project = project_path(self.project.as_ref())?;
        let query = TaskQuery {
            states: &self.states,
            project: project.as_ref(),
            kind: Some(Kind::QueueEntry),
            after: Some(self.after),
            ..TaskQuery::default()
        };
        let mut page = Page::new(limits::page(self.limit)?);
        store.scan_tasks(&query, |task| {
            let entry = QueueEntry::of(store, task)?;
            let texts = [Some(&entry.description), entry.payload.as_ref(), entry.result.as_ref()];
            let size_bytes = texts.into_iter().flatten().map(String::len).sum();
            Ok(page.offer(entry, size_bytes))
        })?;
        Ok(QueueEntries { entries: page.items, has_more: page.has_more })
    }
}

impl QueueEntry {
    fn of(store: &Reader, task: Task) -> Result<Self> {
        let mut text = store.task_text(&task);
        Ok(Self {
            number: task.number,
            kind: task.label.map(|label| text.get(label)).transpose()?.unwrap_or_default(),
            description: text.get(task.goal)?,
            state: task.state,
            payload: task
                .payload
                .map(|payload| text.get(payload))
                .transpose()?
                .filter(|text| !text.is_empty()),
            result: store.result_within(&task, &mut TextBudget::unlimited())?.0,
            project: (*task.project != *request::NO_PROJECT).then_some(task.project),
            created_at: task.created_at,
            updated_at: task.updated_at,
        })
    }
}

/// Finds a queue entry. A task of another kind counts as not found.
fn find(store: &Reader, number: u64) -> Result<Task> {
    store.task_numbered(number)?.filter(|task| task.kind == Kind::QueueEntry).ok_or_else(|| {
        Error::new(
            Code::NotFound,
            format!("Task {number} not found"),
            phrase!["See the queue's entries with ", NextStep::ListQueue, "."],
        )
    })
}

/// Checks that the path is absolute, and trims trailing slashes and white space, since no name may
/// end in white space. The path is treated as text, because it may be another machine's.
fn project_path(path: Option<&Name>) -> Result<Option<Name>> {
    let Some(path) = path else { return Ok(None) };
    if !matches!(path.as_bytes(), [b'/', ..] | [b'\\', b'\\', ..] | [_, b':', b'/' | b'\\', ..]) {
        return Err(Error::invalid(
            phrase![option("project"), format!(": '{path}' is not an absolute path")],
            phrase!["Give the whole path, as in ", option("project"), r#" "$PWD"."#],
        ));
    }
    let trimmed = path.trim_end_matches(|c: char| matches!(c, '/' | '\\') || c.is_whitespace());
    Ok(Some(Name::trusted(if trimmed.is_empty() { "/" } else { trimmed })))
}

//! A task's brief: its record, with the notes, results and failures that its holder should read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{criteria::Failure, record::TaskRecord};
use crate::{
    domain::{
        Agent, ArtifactId, Attached, Detail, Effect, Event, Patch, State, Task, TaskHistory,
        TaskId, Timestamp, brief::BriefWriters, edit, error::Result, limits, needs,
        text_budget::TextBudget,
    },
    engine::store::Reader,
};

/// A task, with what its requester, holders, reviewers and lander have said about it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Brief {
    #[serde(flatten)]
    pub task: TaskRecord,
    /// The latest notes, oldest first. Each writer's comments on the latest delivery come last, as one
    /// note whose `effect` is `comments`.
    pub notes: Vec<Note>,
    /// The tasks that it needs, with their results. A superseded need is replaced by its successor.
    pub needed: Vec<Needed>,
    /// The criteria that failed when they were last judged, with the end of their output.
    pub failures: Vec<Failure>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Needed {
    pub id: TaskId,
    pub number: u64,
    pub state: State,
    pub goal: String,
    /// Who wrote the result.
    pub holder: Option<Agent>,
    pub result: Option<String>,
    pub patch: Option<Patch>,
    /// Present if its goal or result was cut or left out, because the needs' texts are too long together.
    /// `task_get` of the need has them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shortened: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    pub from_agent: Agent,
    pub effect: Option<String>,
    pub body: String,
    pub artifact_ids: Vec<ArtifactId>,
    /// The same artifacts, with their kinds and names.
    pub artifacts: Vec<Attached>,
    /// Present if it was written with `--force`, as by an operator in the requester's place.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forced: bool,
    pub created_at: Timestamp,
}

impl Brief {
    pub fn of(store: &Reader, task: Task) -> Result<Self> {
        let writers = store.brief_writers(&task)?;
        Self::from_writers(store, task, &writers)
    }

    pub(super) fn from_writers(store: &Reader, task: Task, writers: &BriefWriters) -> Result<Self> {
        let mut notes: Vec<_> =
            store.brief_notes(&task, writers)?.into_iter().map(Note::of).collect();
        notes.extend(Note::of_comments(store.comments(&task, writers)?));
        let mut budget = TextBudget::new(limits::PAGE_BYTES);
        let needed = needs::of(store, &task)?.into_iter().map(|need| {
            let TaskRecord { id, number, state, goal, holder, result, patch, shortened, .. } =
                TaskRecord::within(store, need, &mut budget)?;
            Ok(Needed { id, number, state, goal, holder, result, patch, shortened })
        });
        let needed = needed.collect::<Result<_>>()?;
        let findings = store.findings(&task)?;
        let failures = Failure::all(store, &task, &findings, writers)?;
        let mut task =
            TaskRecord::with_findings(store, task, &findings, &mut TextBudget::unlimited())?;
        // A worker reads the brief while the task is to be done. It may then learn that another
        // agent judged a delivery, but not what that agent wrote.
        if task.state != State::Ready && !task.state.is_final() {
            let findings =
                task.criteria.iter_mut().flat_map(|it| [&mut it.verdict, &mut it.failed_run]);
            for finding in findings.flatten().filter(|finding| !writers.admit(&finding.by)) {
                (finding.reason, finding.output) = (String::new(), None);
            }
        }
        Ok(Self { task, notes, needed, failures })
    }
}

impl Needed {
    /// Whether it was completed with a patch that was never applied. No starting tree has that patch.
    pub fn has_unapplied_patch(&self) -> bool {
        self.state == State::Completed && self.patch.is_some()
    }
}

impl Note {
    fn of_comments(events: Vec<Event>) -> Vec<Self> {
        let mut notes: Vec<Self> = Vec::new();
        for event in events {
            match notes.iter_mut().find(|note| note.from_agent == event.from_agent) {
                Some(note) => note.body.extend(["\n\n", &event.body]),
                None => notes.push(Self { effect: Some("comments".to_owned()), ..Self::of(event) }),
            }
        }
        notes
    }

    fn of(mut event: Event) -> Self {
        // The task itself has the current texts, and an older edit's would contradict them.
        if event.known_effect() == Some(Effect::Edited) {
            event.body.truncate(edit::summary_of(&event.body).len());
        }
        let Detail { artifacts, forced, .. } = event.parse_detail().unwrap_or_default();
        let Event { from_agent, effect, body, artifact_ids, created_at, .. } = event;
        Self { from_agent, effect, body, artifact_ids, artifacts, forced, created_at }
    }
}

//! One task, with all that its page shows.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    graph::Graph,
    snapshot::{LogPosition, Snapshot},
};
use crate::{
    domain::{
        Attached, Diagnosis, Event, EventId, Filter, Moment, Task, TaskStep, WordStep,
        error::Result, limits,
    },
    engine::{
        ops::{operation::ReadOp, task::TaskRecord},
        store::{EventQuery, Order, Reader},
    },
};

/// One task, with its latest events and the tasks around it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetTaskDetail {
    pub task: String,
    /// The task as it was then.
    pub at: Option<Moment>,
    /// The most events to give.
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TaskPage {
    pub position: LogPosition,
    /// The event that created the task.
    pub request_seq: u64,
    /// Null if the task did not exist yet at the requested moment.
    pub file: Option<TaskDetail>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "File")]
pub struct TaskDetail {
    pub task: TaskRecord,
    pub diagnosis: Diagnosis,
    /// The hand-off line to paste into an agent. Append `--store` to it, as to `next` and `apply`.
    pub handoff: String,
    /// The command that moves the task on, with the agent who should run it.
    pub next: Option<String>,
    /// The command that the requester runs to apply the patch.
    pub apply: String,
    /// The task's latest events, oldest first.
    pub events: Vec<Event>,
    pub has_earlier: bool,
    /// The artifacts of each event that a criterion's verdict or evidence names.
    pub attached: BTreeMap<EventId, Vec<Attached>>,
    pub graph: Graph,
}

impl ReadOp for GetTaskDetail {
    fn word_commands(page: &mut TaskPage, word: WordStep) {
        let Some(TaskDetail { task, diagnosis, handoff, next, apply, .. }) = &mut page.file else {
            return;
        };
        *handoff = task.handoff(word);
        *apply = word(Some(&task.from_agent), &TaskStep::Apply.on(task.number));
        *next = diagnosis.next_step.as_ref().map(|step| word(diagnosis.next_agent.as_ref(), step));
        diagnosis.finish(&|_, step| word(None, step));
    }

    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<TaskPage> {
        let (snapshot, limit) = (Snapshot::new(store, self.at)?, limits::page(self.limit)?);
        let today = store.find_task(&self.task)?;
        let request_seq = today.request_seq;
        let detail = snapshot
            .store
            .task_numbered(today.number)?
            .map(|task| TaskDetail::of(&snapshot, task, limit))
            .transpose()?;
        Ok(TaskPage { position: snapshot.position()?, request_seq, file: detail })
    }
}

impl TaskDetail {
    fn of(snapshot: &Snapshot, task: Task, limit: usize) -> Result<Self> {
        let (store, diagnosis, graph) =
            (&snapshot.store, snapshot.diagnose(&task)?, Graph::around(snapshot, &task)?);
        let task = TaskRecord::of(store, task)?;
        let filter = Filter::of_task(&task.id);
        let mut page =
            store.events(&EventQuery { order: Order::Desc, ..EventQuery::new(&filter, limit) })?;
        page.items.reverse();
        let mut attached = BTreeMap::new();
        for finding in task.criteria.iter().flat_map(|it| [&it.verdict, &it.evidence]).flatten() {
            if !attached.contains_key(&finding.event) {
                attached.insert(
                    finding.event.clone(),
                    store.event_at(finding.seq)?.parse_detail()?.artifacts,
                );
            }
        }
        Ok(Self {
            handoff: String::new(),
            next: None,
            apply: String::new(),
            task,
            diagnosis,
            events: page.items,
            has_earlier: page.has_more,
            attached,
            graph,
        })
    }
}

//! One task, with all that its page shows.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    graph::Graph,
    rounds::Work,
    snapshot::{LogPosition, Snapshot},
    subject::{Subject, Viewer},
};
use crate::{
    domain::{
        Attached, Effect, Event, EventId, Filter, Moment, Task, WordStep, error::Result, limits,
        needs,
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
    /// Whose `choices` to give.
    pub viewer: Option<Viewer>,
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
    #[serde(flatten)]
    pub subject: Subject,
    /// The numbers of the tasks that it needs.
    pub needs: Vec<u64>,
    /// How many of its criteria an edit can replace. The one after those is its definition of done.
    pub own_criteria: usize,
    /// The event that last moved it, if that was a rejection, a retry or a cancellation.
    pub setback: Option<Event>,
    pub work: Work,
    /// The task's latest events, oldest first.
    pub events: Vec<Event>,
    pub has_earlier: bool,
    /// The artifacts of each event that a criterion's verdict or evidence names.
    pub attached: BTreeMap<EventId, Vec<Attached>>,
    pub graph: Graph,
}

impl ReadOp for GetTaskDetail {
    fn word_commands(page: &mut TaskPage, word: WordStep) {
        page.file.iter_mut().for_each(|detail| detail.subject.word_commands(word));
    }

    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<TaskPage> {
        let (snapshot, limit) = (Snapshot::new(store, self.at)?, limits::page(self.limit)?);
        let today = store.find_task(&self.task)?;
        let request_seq = today.request_seq;
        let detail = snapshot
            .store
            .task_numbered(today.number)?
            .map(|task| TaskDetail::of(&snapshot, task, self.viewer.as_ref(), limit))
            .transpose()?;
        Ok(TaskPage { position: snapshot.position()?, request_seq, file: detail })
    }
}

impl TaskDetail {
    fn of(snapshot: &Snapshot, task: Task, viewer: Option<&Viewer>, limit: usize) -> Result<Self> {
        let store = &snapshot.store;
        let record = TaskRecord::of(store, task.clone())?;
        let filter = Filter::of_task(&task.id);
        let mut page =
            store.events(&EventQuery { order: Order::Desc, ..EventQuery::new(&filter, limit) })?;
        page.items.reverse();
        let mut attached = BTreeMap::new();
        for finding in record.criteria.iter().flat_map(|it| [&it.verdict, &it.evidence]).flatten() {
            if !attached.contains_key(&finding.event) {
                attached.insert(
                    finding.event.clone(),
                    store.event_at(finding.seq)?.parse_detail()?.artifacts,
                );
            }
        }
        let is_set_back =
            matches!(task.moved_by, Effect::Rejected | Effect::Retried | Effect::Cancelled);
        let setback = is_set_back.then(|| store.event_at(task.turn_seq)).transpose()?;
        Ok(Self {
            needs: needs::of(store, &task)?.iter().map(|need| need.number).collect(),
            own_criteria: task.own_criteria().len(),
            setback: setback.filter(|event| event.known_effect() == Some(task.moved_by)),
            work: Work::on(store, &task)?,
            events: page.items,
            has_earlier: page.has_more,
            attached,
            graph: Graph::around(snapshot, &task)?,
            subject: Subject::of(snapshot, task, record, viewer)?,
        })
    }
}

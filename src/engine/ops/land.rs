//! The merge queue's operations: reading it, and recording that a branch is moved.

use std::{collections::HashSet, ops::ControlFlow};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    operation::{ReadOp, WriteOp},
    recorder::Recorder,
    task::{TaskRecord, check_tree},
};
use crate::{
    domain::{
        Agent, Command, CommitId, Draft, Event, EventId, EventType, Name, NewLanding, Task,
        TaskHistory, TaskNumbers, Verb, checked_lease,
        error::{Error, Result},
        landing::Checking,
        limits,
        merge_queue::Stage,
        request,
        signing::{intent::Intent, statement::StatementKind},
        text_budget::TextBudget,
    },
    engine::store::{OfferQuery, Page, Reader},
};

/// The ready tasks that a lander has something to do with. Those that have a landing come first, and
/// then the others by priority and number.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadQueue {
    /// The lander. It gets the tasks whose requester or lander it is.
    pub agent: Agent,
    pub project: Name,
    /// The tasks that have no repository and no patch are in the queue of every branch.
    pub branch: Name,
    /// The requesters whose tasks it takes, besides its own.
    #[serde(default)]
    pub from_agent: Vec<Agent>,
    /// The numbers of the only tasks to take, if there are any here.
    #[serde(default)]
    pub only: Vec<u64>,
    /// The same, as ranges.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub among: Option<TaskNumbers>,
    /// The deliveries to pass over, unless they are being landed.
    #[serde(default)]
    pub except: Vec<EventId>,
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MergeQueue {
    pub entries: Vec<Queued>,
    /// How many of the tasks before the last entry wait for a review.
    pub awaiting_review: usize,
    /// The requesters of those that were left out because the lander does not accept them.
    pub unaccepted: Vec<Agent>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Queued {
    pub task: TaskRecord,
    pub stage: Stage,
    /// How long its landing's lease has left to run.
    pub lease_left_ms: i64,
}

/// Judge the gate of each task in a batch, and freeze them all while their branch is moved. Sent again,
/// it renews the lease.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Begin {
    pub tasks: Vec<BatchMember>,
    /// The commit that the branch will be moved to.
    pub checked_commit: CommitId,
    /// Its tree, on which the checks have passed.
    pub checked_tree: String,
    pub lease_ms: i64,
    /// Which checks ran.
    pub note: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BatchMember {
    pub task: u64,
    pub delivery: Option<EventId>,
    /// The task's own commit. Null if it changes nothing on the branch.
    pub commit: Option<CommitId>,
    /// The branch's tree once it has this task and those before it.
    pub tree: String,
    /// Whether the delivery would wait for a person, and its requester lets it through.
    #[serde(default)]
    pub let_through: bool,
}

/// End a landing: apply its tasks if the branch has its commit, and otherwise release them. Tasks that
/// another lander has settled are passed over, unless they all are.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settle {
    pub tasks: Vec<u64>,
    pub checked_commit: CommitId,
    pub is_on_branch: bool,
    pub note: Option<String>,
}

/// Say which deliveries a lander is checking, so that people can see it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoteChecking {
    pub project: Name,
    pub branch: Name,
    /// An empty list says that the lander has stopped checking.
    pub tasks: Vec<u64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct LandingTasks {
    /// The tasks that the request has changed.
    pub tasks: Vec<TaskRecord>,
}

impl ReadOp for ReadQueue {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<MergeQueue> {
        let (only, except) =
            (HashSet::<_>::from_iter(&self.only), HashSet::<_>::from_iter(&self.except));
        let mut page = Page::new(limits::page(self.limit)?);
        let (mut awaiting_review, mut unaccepted) = (0, Vec::new());
        let mut consider = |task: Task| {
            let is_wanted = (only.is_empty() || only.contains(&task.number))
                && self.among.as_ref().is_none_or(|among| among.contains(task.number))
                && task.delivery.as_ref().is_none_or(|delivery| !except.contains(delivery));
            let is_frozen = task.frozen_by().is_some();
            if !task.is_in_queue_of(&self.agent, &self.branch) || !(is_wanted || is_frozen) {
                return Ok(ControlFlow::Continue(()));
            }
            if !is_frozen
                && task.requester != self.agent
                && !self.from_agent.contains(&task.requester)
            {
                if !unaccepted.contains(&task.requester) && unaccepted.len() < limits::NAMED_AGENTS
                {
                    unaccepted.push(task.requester);
                }
                return Ok(ControlFlow::Continue(()));
            }
            let stage = Stage::of(&task, &store.findings(&task)?);
            if stage == Stage::AwaitingReview {
                awaiting_review += 1;
                return Ok(ControlFlow::Continue(()));
            }
            let lease_left_ms = task.landing.as_ref().map_or(0, |it| it.remaining_ms(store.clock));
            let task = TaskRecord::of(store, task)?;
            let size_bytes = task.size_bytes();
            Ok(page.offer(Queued { task, stage, lease_left_ms }, size_bytes))
        };
        let query =
            OfferQuery { projects: std::slice::from_ref(&self.project), ..OfferQuery::default() };
        store.scan_ready(&query, true, &mut consider)?;
        store.scan_ready(&query, false, &mut consider)?;
        Ok(MergeQueue { entries: page.items, awaiting_review, unaccepted })
    }
}

impl WriteOp for NoteChecking {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        limits::check_count("tasks", self.tasks.len(), limits::LIST_ITEMS)?;
        let stream = request::stream_of(&self.project);
        let mut draft = Draft::new(EventType::CHECKING, stream, "landing", recorder.agent.clone());
        (draft.branch, draft.detail.project) =
            (Some(self.branch.clone()), Some(self.project.clone()));
        draft.detail.checking = Some(Checking { tasks: self.tasks.clone() });
        recorder.record(draft)
    }

    fn reply(&self, _: &Reader, event: Event) -> Result<Event> {
        Ok(event)
    }
}

impl WriteOp for Begin {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        limits::check_count("tasks", self.tasks.len(), limits::LIST_ITEMS)?;
        checked_lease(Some(self.lease_ms))?;
        check_tree(Some(&self.checked_tree))?;
        let mut first = None;
        for BatchMember { task, delivery, commit, tree, let_through } in &self.tasks {
            check_tree(Some(tree))?;
            let verb = Verb::BeginLanding(NewLanding {
                commit: commit.clone(),
                tree: tree.clone(),
                checked_commit: self.checked_commit.clone(),
                checked_tree: self.checked_tree.clone(),
                lease_ms: self.lease_ms,
                is_let_through: *let_through,
            });
            let command = Command { delivery: delivery.clone(), ..recorder.command(verb) };
            let event = recorder.act(&format!("#{task}"), &command, self.note.as_deref());
            first.get_or_insert(event.map_err(|error| error.with("task", task))?);
        }
        first.ok_or_else(no_tasks)
    }

    fn reply(&self, store: &Reader, first: Event) -> Result<LandingTasks> {
        LandingTasks::since(store, &first, self.tasks.iter().map(|member| member.task))
    }
}

impl WriteOp for Settle {
    fn intent(&self) -> Option<Intent<'_>> {
        self.is_on_branch.then(|| Intent {
            commit: Some(&self.checked_commit),
            ..Intent::of(&[StatementKind::Apply, StatementKind::Accept])
        })
    }

    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        limits::check_count("tasks", self.tasks.len(), limits::LIST_ITEMS)?;
        let (checked_commit, is_on_branch) = (self.checked_commit.clone(), self.is_on_branch);
        let command = recorder.command(Verb::EndLanding { checked_commit, is_on_branch });
        let mut first = Err(no_tasks());
        for task in &self.tasks {
            match recorder.decide(&recorder.store.find_task(&format!("#{task}"))?, &command) {
                Ok(draft) => {
                    let body = self.note.clone().unwrap_or_default();
                    first = first.or(Ok(recorder.record(Draft { body, ..draft })?));
                }
                Err(refusal) if refusal.is_refusal() => first = first.or(Err(refusal)),
                Err(fault) => return Err(fault),
            }
        }
        first
    }

    fn reply(&self, store: &Reader, first: Event) -> Result<LandingTasks> {
        LandingTasks::since(store, &first, self.tasks.iter().copied())
    }
}

impl LandingTasks {
    fn since(store: &Reader, first: &Event, numbers: impl Iterator<Item = u64>) -> Result<Self> {
        let mut budget = TextBudget::new(limits::PAGE_BYTES);
        let mut tasks = Vec::new();
        for number in numbers {
            let task = store.task(number)?;
            if task.seq >= first.seq {
                tasks.push(TaskRecord::within(store, task, &mut budget)?);
            }
        }
        Ok(Self { tasks })
    }
}

fn no_tasks() -> Error {
    Error::invalid("the batch has no tasks", "Name at least one.")
}

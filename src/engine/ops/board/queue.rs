//! The merge queues: what waits for each branch, what is being checked, and what was sent back.

use std::{collections::BTreeMap, ops::ControlFlow};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    checking::CheckInProgress,
    rounds::Deed,
    snapshot::{Card, LogPosition, Snapshot, word_cards},
};
use crate::{
    domain::{
        CommitId, EventType, Filter, Name, Task, TaskHistory, WordStep, error::Result,
        merge_queue::Stage, request, setback::ObstacleKind,
    },
    engine::{
        ops::operation::ReadOp,
        store::{EventQuery, OfferQuery, Order, Reader},
    },
};

const MOST_QUEUED: usize = 300;
/// How many of the tasks that were last done are searched for the last landing on each branch.
const LATEST_DONE: usize = 200;
/// How many of the latest obstacles are searched for a branch that fails.
const LATEST_OBSTACLES: usize = 500;
const MOST_SENT_BACK: usize = 30;
/// How many of the newest events are searched for those. No index finds them.
const SEARCHED_EVENTS: u64 = 20_000;

/// The deliveries that wait for each branch, and those that were lately sent back.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadQueues {
    pub project: Option<Name>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Queues {
    pub position: LogPosition,
    /// The projects of the newest 5,000 tasks, whatever the filter.
    pub projects: Vec<Name>,
    pub branches: Vec<BranchQueue>,
    /// Whether more deliveries wait than the 300 that are listed.
    pub has_more: bool,
    /// The latest thirty among the last 20,000 events, the latest first.
    pub sent_back: Vec<Returned>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct BranchQueue {
    pub project: Name,
    /// Null for the tasks that name none.
    pub branch: Option<Name>,
    /// Present if a lander has found the branch failing by itself, and nothing has landed since.
    pub failing: Option<BranchFinding>,
    /// The last commit that a lander checked and moved the branch to.
    pub passed: Option<BranchFinding>,
    pub checking: Vec<CheckInProgress>,
    /// In the order in which a lander takes them.
    pub entries: Vec<Waiting>,
}

/// What a lander found out about a commit.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct BranchFinding {
    pub commit: Option<CommitId>,
    pub event: Deed,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Waiting {
    pub card: Card,
    pub stage: Stage,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Returned {
    /// The task as it is now.
    pub card: Card,
    pub event: Deed,
}

struct Branches<'a> {
    snapshot: &'a Snapshot<'a>,
    queues: BTreeMap<(Name, Option<Name>), BranchQueue>,
}

impl ReadOp for ReadQueues {
    fn word_commands(queues: &mut Queues, word: WordStep) {
        let waiting =
            queues.branches.iter_mut().flat_map(|it| &mut it.entries).map(|it| &mut it.card);
        word_cards(waiting.chain(queues.sent_back.iter_mut().map(|it| &mut it.card)), word);
    }

    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<Queues> {
        let (snapshot, project) = (Snapshot::new(store, None)?, self.project.as_ref());
        let mut branches = Branches { snapshot: &snapshot, queues: BTreeMap::new() };
        for number in store.done_after(0, project, LATEST_DONE)? {
            branches.add_done(store.task(number)?)?;
        }
        branches.add_failures(project)?;
        let (query, mut ready) =
            (OfferQuery { projects: self.project.as_slice(), ..OfferQuery::default() }, Vec::new());
        for with_landing in [true, false] {
            store.scan_ready(&query, with_landing, |task| {
                ready.push(task);
                Ok(if ready.len() > MOST_QUEUED {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                })
            })?;
        }
        let has_more = ready.len() > MOST_QUEUED;
        ready.into_iter().take(MOST_QUEUED).try_for_each(|task| branches.add_ready(task))?;
        for check in CheckInProgress::all(&snapshot, project)? {
            branches.queue(&check.project, Some(&check.branch)).checking.push(check);
        }
        Ok(Queues {
            position: snapshot.position()?,
            projects: snapshot.projects()?,
            branches: branches.queues.into_values().collect(),
            has_more,
            sent_back: sent_back(&snapshot, project)?,
        })
    }
}

impl Branches<'_> {
    /// The tasks must come latest first, and before the failures.
    fn add_done(&mut self, task: Task) -> Result<()> {
        let (Some(landing), store) = (task.landing, &self.snapshot.store) else { return Ok(()) };
        let passed = &mut self.queue(&task.project, task.branch.as_ref()).passed;
        if passed.is_none() {
            *passed = Some(BranchFinding::at(store, task.turn_seq, Some(landing.checked_commit))?);
        }
        Ok(())
    }

    /// A finding outlasts the task that met it, because the branch is no better once that is cancelled.
    fn add_failures(&mut self, project: Option<&Name>) -> Result<()> {
        let (store, stream) = (&self.snapshot.store, project.map(|it| request::stream_of(it)));
        let filter = Filter {
            kind: vec![EventType::trusted(EventType::OBSTACLE)],
            stream: Vec::from_iter(stream),
            ..Filter::default()
        };
        for event in store
            .events(&EventQuery {
                order: Order::Desc,
                ..EventQuery::new(&filter, LATEST_OBSTACLES)
            })?
            .items
        {
            let detail = event.parse_detail()?;
            let failure = detail.obstacle.filter(|it| it.reason == ObstacleKind::BranchFailing);
            let Some((failure, number)) = failure.zip(detail.task) else { continue };
            let task = store.task(number)?;
            if project.is_none_or(|project| *project == task.project) {
                let queue = self.queue(&task.project, task.branch.as_ref());
                if queue
                    .failing
                    .iter()
                    .chain(&queue.passed)
                    .all(|known| known.event.seq < event.seq)
                {
                    queue.failing = Some(BranchFinding::at(store, event.seq, failure.commit)?);
                }
            }
        }
        Ok(())
    }

    fn add_ready(&mut self, task: Task) -> Result<()> {
        let (snapshot, store) = (self.snapshot, &self.snapshot.store);
        let queue = self.queue(&task.project, task.branch.as_ref());
        let stage = Stage::of(&task, &store.findings(&task)?);
        queue.entries.push(Waiting { card: snapshot.card(task)?, stage });
        Ok(())
    }

    fn queue(&mut self, project: &Name, branch: Option<&Name>) -> &mut BranchQueue {
        let (project, branch) = (project.clone(), branch.cloned());
        self.queues.entry((project.clone(), branch.clone())).or_insert(BranchQueue {
            project,
            branch,
            failing: None,
            passed: None,
            checking: Vec::new(),
            entries: Vec::new(),
        })
    }
}

impl BranchFinding {
    fn at(store: &Reader, seq: u64, commit: Option<CommitId>) -> Result<Self> {
        let event = store.event_at(seq)?;
        Ok(Self { commit, event: Deed::of(store, &event, &event.parse_detail()?)? })
    }
}

fn sent_back(snapshot: &Snapshot, project: Option<&Name>) -> Result<Vec<Returned>> {
    let (store, mut returned) = (&snapshot.store, Vec::new());
    let after = store.head().last.seq.saturating_sub(SEARCHED_EVENTS);
    for seq in store.sent_back_after(after, project, MOST_SENT_BACK)? {
        let event = store.event_at(seq)?;
        let detail = event.parse_detail()?;
        let card = snapshot.cards(detail.task.into_iter())?.pop();
        let card = card.filter(|card| project.is_none_or(|project| *project == card.project));
        let event = Deed::of(store, &event, &detail)?;
        returned.extend(card.map(|card| Returned { card, event }));
    }
    Ok(returned)
}

//! A plan's tasks, and how far each has come.

use std::{
    collections::{BTreeSet, HashSet},
    ops::ControlFlow,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    checking::CheckInProgress,
    snapshot::{Card, LogPosition, Snapshot, word_cards},
};
use crate::{
    domain::{
        EventType, Moment, Name, TaskHistory, WordStep,
        error::Result,
        milestones::{Activity, Milestones},
        needs::NeedStates,
        usage::Usage,
    },
    engine::{
        ops::operation::ReadOp,
        store::{Reader, TaskQuery},
    },
};

/// How many of the latest runs of `plan` are searched for the names of plans.
const PLANNINGS: usize = 200;
/// A graph of more tasks could not be read, and takes seconds to lay out.
const DRAWN_TASKS: usize = 300;

/// One plan as a graph, and the names of the others.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadPlan {
    pub project: Option<Name>,
    /// The default is the plan that was last run.
    pub name: Option<Name>,
    /// The plan as it was then.
    pub at: Option<Moment>,
    /// Leave out this many of its first tasks.
    #[serde(default)]
    pub skip: usize,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlanPage {
    pub position: LogPosition,
    /// The projects of the newest 5,000 tasks, whatever the filter.
    pub projects: Vec<Name>,
    /// The latest first.
    pub plans: Vec<PlanName>,
    pub plan: Option<PlanGraph>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PlanName {
    pub project: Name,
    pub name: Name,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlanGraph {
    pub project: Name,
    pub name: Name,
    /// How many tasks it has, and how many of those are applied or completed.
    pub count: usize,
    pub landed: usize,
    /// Up to 300 of its tasks, by number.
    pub tasks: Vec<PlanTask>,
    /// The edges between those. Each is the number of a need, then that of the task that needs it.
    pub edges: BTreeSet<[u64; 2]>,
    /// The runs on those tasks.
    pub usage: Usage,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlanTask {
    pub card: Card,
    pub milestones: Milestones,
}

impl ReadOp for ReadPlan {
    fn word_commands(page: &mut PlanPage, word: WordStep) {
        word_cards(
            page.plan.iter_mut().flat_map(|plan| &mut plan.tasks).map(|it| &mut it.card),
            word,
        );
    }

    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<PlanPage> {
        let (snapshot, mut plans) = (Snapshot::new(store, self.at)?, Vec::new());
        for (_, detail) in
            snapshot.latest_of_project(EventType::PLANNED, self.project.as_ref(), PLANNINGS)?
        {
            let plan =
                detail.project.zip(detail.plan).map(|(project, name)| PlanName { project, name });
            plans.extend(plan.filter(|plan| !plans.contains(plan)));
        }
        let listed =
            plans.iter().find(|plan| self.name.as_ref().is_none_or(|name| *name == plan.name));
        let named = || {
            self.project
                .clone()
                .zip(self.name.clone())
                .map(|(project, name)| PlanName { project, name })
        };
        let plan =
            listed.cloned().or_else(named).map(|plan| PlanGraph::of(&snapshot, plan, self.skip));
        Ok(PlanPage {
            position: snapshot.position()?,
            projects: snapshot.projects()?,
            plan: plan.transpose()?,
            plans,
        })
    }
}

impl PlanGraph {
    fn of(snapshot: &Snapshot, PlanName { project, name }: PlanName, skip: usize) -> Result<Self> {
        let (store, mut drawn, mut count, mut landed) = (&snapshot.store, Vec::new(), 0, 0);
        let query = TaskQuery {
            project: Some(&project),
            plan: Some(&name),
            with_archived: true,
            after: Some(0),
            ..TaskQuery::default()
        };
        store.scan_tasks(&query, |task| {
            (count, landed) = (count + 1, landed + usize::from(task.state.is_done()));
            drawn.extend((count > skip && drawn.len() < DRAWN_TASKS).then_some(task));
            Ok(ControlFlow::Continue(()))
        })?;
        let checks = CheckInProgress::all(snapshot, Some(&project))?;
        let numbers: HashSet<_> = drawn.iter().map(|task| task.number).collect();
        let (mut needs, mut edges) = (NeedStates::default(), BTreeSet::new());
        let (mut tasks, mut usage) = (Vec::new(), Usage::default());
        for task in drawn {
            let own_needs =
                needs.of(store, &task)?.into_iter().filter(|(need, _)| numbers.contains(need));
            edges.extend(own_needs.map(|(need, _)| [need, task.number]));
            let so_far = store.work_so_far(&task)?;
            usage = usage.plus(so_far.usage);
            let activity = Activity {
                is_being_checked: checks.iter().any(|check| check.tasks.contains(&task.number)),
                is_being_reviewed: so_far.reviews.lease_left_ms(store.clock) > 0,
            };
            let milestones = Milestones::of(&task, &store.findings(&task)?, activity);
            tasks.push(PlanTask { card: snapshot.card(task)?, milestones });
        }
        Ok(Self { project, name, count, landed, tasks, edges, usage })
    }
}

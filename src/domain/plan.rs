//! What a plan asks of each of its tasks, and what running it again may change.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    criteria::{self, NewCriterion},
    money::Usd,
    names::{Agent, TaskId},
    parties::without_repeats,
    plan_order::PlannedTask,
    request,
    string_enum::string_enum,
    task::{State, Task},
};

string_enum! {
    /// What running a plan did about one of its tasks.
    PlanOutcome("an outcome of a plan") {
        Created = "created",
        Edited = "edited",
        Unchanged = "unchanged",
        /// It differs from the plan, but has been claimed or closed, or is another agent's.
        Left = "left",
    }
}

/// What a project gives the tasks of a plan that do not say otherwise.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PlanDefaults {
    /// With none, a task is for whoever claims it.
    pub to: Vec<Agent>,
    pub reviewers: Vec<Agent>,
    pub lander: Option<Agent>,
    pub budget_usd: Option<Usd>,
    /// Added to each task that has a repository, after its own criteria.
    pub checks: Vec<String>,
}

impl PlannedTask {
    pub fn done(&self) -> &str {
        self.done.as_deref().unwrap_or(&self.goal)
    }

    pub fn addressees(&self, defaults: &PlanDefaults) -> Vec<Agent> {
        match [&self.to, &defaults.to].into_iter().find(|agents| !agents.is_empty()) {
            Some(agents) => without_repeats(agents),
            None => vec![Agent::everyone()],
        }
    }

    pub fn reviewers(&self, defaults: &PlanDefaults) -> Vec<Agent> {
        without_repeats(self.reviewers.as_ref().unwrap_or(&defaults.reviewers))
    }

    /// Its checks, its other criteria, and then the project's checks.
    pub fn all_criteria(&self, defaults: &PlanDefaults, has_repository: bool) -> Vec<NewCriterion> {
        let as_criterion = |check| move |text: &String| NewCriterion { text: text.clone(), check };
        let own = self.checks.iter().map(as_criterion(true));
        let own = own.chain(self.criteria.iter().map(as_criterion(false)));
        criteria::with_project_checks(own.collect(), &defaults.checks, has_repository)
    }

    /// How the id of a task with this name begins. That identifies a task whose name was redacted.
    pub fn id_prefix(&self) -> TaskId {
        request::task_id(self.name(), "")
    }
}

/// Whether a plan that `agent` runs again may edit this task.
pub fn may_edit(task: &Task, agent: &Agent) -> bool {
    matches!(task.state, State::Waiting | State::Open)
        && task.claims == 0
        && task.requester == *agent
}

/// The task's id without its random ending, to compare with `PlannedTask::id_prefix`.
pub fn id_prefix_of(task: &Task) -> &str {
    task.id.rfind('_').map_or(&task.id, |at| &task.id[..=at])
}

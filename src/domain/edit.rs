//! What an edit changes in a task.

use std::collections::BTreeMap;

use super::{
    criteria::NewCriterion,
    money::Usd,
    names::{Agent, Name, TaskId},
    task::Task,
    task_field::TaskField,
};

/// New values for some of a task's fields. A list replaces the old one.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Edit {
    pub goal: Option<String>,
    pub done: Option<String>,
    pub criteria: Option<Vec<NewCriterion>>,
    pub addressees: Option<Vec<Agent>>,
    /// Each need's id, by its number.
    pub needs: Option<BTreeMap<u64, TaskId>>,
    pub reviewers: Option<Vec<Agent>>,
    pub lander: Option<Option<Agent>>,
    pub priority: Option<i32>,
    pub max_attempts: Option<u32>,
    pub budget_usd: Option<Usd>,
    pub tags: Option<Vec<Name>>,
}

/// A task's texts as they are now.
pub struct TaskTexts {
    pub goal: String,
    pub done: String,
    /// Without the definition of done, if that is a criterion too.
    pub criteria: Vec<NewCriterion>,
    pub tags: Vec<Name>,
}

impl Edit {
    /// Leaves out the values that the task has already.
    pub fn without_unchanged(self, task: &Task, now: &TaskTexts) -> Self {
        let is_same_needs = |needs: &BTreeMap<u64, TaskId>| {
            needs.len() == task.needs.len() && needs.values().all(|id| task.needs.contains(id))
        };
        Self {
            goal: self.goal.filter(|goal| *goal != now.goal),
            done: self.done.filter(|done| *done != now.done),
            criteria: self.criteria.filter(|criteria| *criteria != now.criteria),
            addressees: self.addressees.filter(|agents| !agents.iter().eq(task.addressees())),
            needs: self.needs.filter(|needs| !is_same_needs(needs)),
            reviewers: self.reviewers.filter(|agents| *agents != task.reviewers),
            lander: self.lander.filter(|lander| *lander != task.lander),
            priority: self.priority.filter(|priority| *priority != task.priority),
            max_attempts: self.max_attempts.filter(|most| *most != task.max_attempts),
            budget_usd: self.budget_usd.filter(|budget| Some(*budget) != task.budget_usd),
            tags: self.tags.filter(|tags| *tags != now.tags),
        }
    }

    pub fn fields(&self) -> Vec<TaskField> {
        let is_given = |field: &TaskField| match field {
            TaskField::Goal => self.goal.is_some(),
            TaskField::Done => self.done.is_some(),
            TaskField::Criteria => self.criteria.is_some(),
            TaskField::Addressees => self.addressees.is_some(),
            TaskField::Needs => self.needs.is_some(),
            TaskField::Reviewers => self.reviewers.is_some(),
            TaskField::Lander => self.lander.is_some(),
            TaskField::Priority => self.priority.is_some(),
            TaskField::MaxAttempts => self.max_attempts.is_some(),
            TaskField::Budget => self.budget_usd.is_some(),
            TaskField::Tags => self.tags.is_some(),
        };
        TaskField::ALL.iter().copied().filter(is_given).collect()
    }
}

/// The part of an edit's body that says what changed. The new texts follow it.
pub fn summary_of(body: &str) -> &str {
    body.split("\n\n").next().unwrap_or_default()
}

//! The tasks that a run is for.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::{
    client::Client,
    domain::{Agent, Name, State, TaskNumbers, error::Result, limits},
    engine::ops::task::{Get, List, TaskRecord},
};

pub struct Scope {
    pub requester: Agent,
    pub project: Name,
    pub branch: Name,
    /// Each task, as it was when it joined the run.
    pub tasks: BTreeMap<u64, TaskRecord>,
    /// With `--follow`, the requester's tasks from this number on join the run as they are created.
    pub follows_from: Option<u64>,
    /// The tasks from that number on that are known to be somebody else's.
    others: BTreeSet<u64>,
}

impl Scope {
    pub(super) fn new(requester: Agent, project: Name, branch: Name) -> Self {
        let (tasks, others) = Default::default();
        Self { requester, project, branch, tasks, follows_from: None, others }
    }

    /// Adds the tasks, and those of the requester's that they wait for.
    pub(super) fn add_with_needs(
        &mut self,
        client: &Client,
        mut tasks: Vec<TaskRecord>,
    ) -> Result<()> {
        let mut seen: HashSet<_> = tasks.iter().map(|task| task.id.clone()).collect();
        while let Some(task) = tasks.pop() {
            for need in task.needs.iter().filter(|_| task.state == State::Waiting) {
                if seen.insert(need.clone()) {
                    let need = client.get(&Get::now(need.to_string()))?.task;
                    tasks
                        .extend((self.could_have(&need) && !need.state.is_final()).then_some(need));
                }
            }
            self.tasks.insert(task.number, task);
        }
        Ok(())
    }

    /// Adds the requester's unfinished tasks, and warns of those that are for other branches.
    pub(super) fn add_unfinished(&mut self, client: &Client) -> Result<()> {
        let mut list = List {
            states: State::ALL.iter().copied().filter(|state| !state.is_final()).collect(),
            project: Some(self.project.clone()),
            from_agent: vec![self.requester.clone()],
            limit: Some(limits::PAGE_MAX),
            ..List::default()
        };
        loop {
            let page = client.get(&list)?;
            list.before = page.tasks.first().map(|oldest| oldest.task.number);
            for task in page.tasks.into_iter().map(|listed| listed.task) {
                match task.branch.as_ref().filter(|branch| **branch != self.branch) {
                    Some(other) => client.warn(format!(
                        "your tasks for the branch {other} are left out of this run"
                    )),
                    None if self.could_have(&task) => drop(self.tasks.insert(task.number, task)),
                    None => {}
                }
            }
            limits::check_count("unfinished tasks", self.tasks.len(), limits::PLAN_TASKS)?;
            if !page.has_more {
                return Ok(());
            }
        }
    }

    /// Whether the task is one of the run's. A task that has just been created may join it.
    pub(super) fn admit(&mut self, client: &Client, number: u64) -> Result<bool> {
        let is_new = self.follows_from.is_some_and(|first| number >= first)
            && !self.tasks.contains_key(&number)
            && !self.others.contains(&number);
        if is_new {
            let task = client.get(&Get::now(number.to_string()))?.task;
            if self.could_have(&task) {
                self.tasks.insert(number, task);
            } else {
                self.others.insert(number);
                if let Some(other) = task
                    .branch
                    .filter(|_| task.from_agent == self.requester && task.project == self.project)
                {
                    client.warn(format!(
                        "task {number} is for the branch {other}, so it is left out of this run"
                    ));
                }
            }
        }
        Ok(self.tasks.contains_key(&number))
    }

    pub fn numbers(&self) -> Result<TaskNumbers> {
        TaskNumbers::new(self.tasks.keys().copied(), self.follows_from)
    }

    pub(super) fn unfinished(&self) -> impl Iterator<Item = &TaskRecord> {
        self.tasks.values().filter(|task| !task.state.is_final() && !task.archived)
    }

    fn could_have(&self, task: &TaskRecord) -> bool {
        task.from_agent == self.requester
            && task.project == self.project
            && task.branch.as_ref().is_none_or(|branch| *branch == self.branch)
            && !task.kind.policy().is_queued
    }
}

//! The tasks that the user names to `land`.

use super::{
    lander::Lander,
    outcome::{Fate, Outcome},
};
use crate::{
    domain::{
        EventId, State, TaskStep,
        error::{Code, Error, Result},
        limits, news,
        phrase::phrase,
    },
    engine::ops::task::{Diagnosed, Status, TaskRecord},
};

impl Lander<'_> {
    /// Makes this lander take only these tasks. Where it is the requester, the delivery that a task has
    /// now need not wait for a person. `seen` is the delivery that the user has read, if they say.
    pub fn take_only(
        &mut self,
        names: &[String],
        seen: Option<&EventId>,
        is_project_given: bool,
    ) -> Result<()> {
        limits::check_count("tasks", names.len(), limits::PAGE_MAX)?;
        for name in names {
            let task = self.workspace.task(name)?;
            if self.wanted.only.is_empty() && !is_project_given {
                self.wanted.project = task.project.clone();
            }
            self.require_in_queue(&task)?;
            if let Some(seen) = seen.filter(|seen| task.delivery.as_ref() != Some(seen)) {
                return Err(news::stale_delivery(task.number, seen, task.delivery.as_ref()));
            }
            self.wanted.only.push(task.number);
            if task.from_agent == self.wanted.agent && task.state == State::Ready {
                self.let_through.extend(task.delivery);
            }
        }
        Ok(())
    }

    /// What keeps each named task from landing, except those that `is_reported`.
    pub fn named_but_waiting(&self, is_reported: impl Fn(u64) -> bool) -> Result<Vec<Outcome>> {
        let mut waiting = Vec::new();
        for number in self.wanted.only.iter().filter(|number| !is_reported(**number)) {
            let Diagnosed { task, diagnosis, .. } =
                self.client().get(&Status { task: number.to_string() })?;
            if !task.state.is_done() {
                let reason = Some(diagnosis.reason.as_str());
                waiting.push(Outcome::new(Fate::Waiting, reason, diagnosis.explanation, task));
            }
        }
        Ok(waiting)
    }

    /// Whether tasks were named, and all of them are closed.
    pub(super) fn are_named_finished(&self) -> Result<bool> {
        for number in &self.wanted.only {
            if !self.workspace.task(&number.to_string())?.state.is_final() {
                return Ok(false);
            }
        }
        Ok(!self.wanted.only.is_empty())
    }

    fn require_in_queue(&self, task: &TaskRecord) -> Result<()> {
        let (wanted, TaskRecord { number, from_agent, project, .. }) = (&self.wanted, task);
        let agent = &wanted.agent;
        if from_agent != agent && task.lander.as_ref() != Some(agent) {
            let message =
                format!("only its requester or its lander may land task {number}; you are {agent}");
            return Err(Error::new(
                Code::WrongAgent,
                message,
                "If that is you, say so with --agent.",
            ));
        } else if from_agent != agent && !wanted.from_agent.contains(from_agent) {
            let message = format!(
                "task {number} is from {from_agent}, whose checks you have not agreed to run"
            );
            return Err(Error::new(
                Code::WrongAgent,
                message,
                format!("Add --accept-from {from_agent}."),
            ));
        } else if *project != wanted.project {
            let message =
                format!("task {number} is of the project {project}, not of {}", wanted.project);
            return Err(Error::invalid(message, "Land one project's tasks at a time."));
        }
        match (&task.branch, &task.base_commit) {
            (Some(branch), _) if *branch == wanted.branch => Ok(()),
            (Some(branch), Some(_)) => Err(Error::invalid(
                format!("task {number} is for the branch {branch}, not for {}", wanted.branch),
                format!("Add --branch {branch}."),
            )),
            (_, None) if task.patch.is_none() => Ok(()),
            _ => Err(Error::invalid(
                format!("task {number} names no branch"),
                phrase!["Merge it into a checkout with ", TaskStep::Apply.on(number), "."],
            )),
        }
    }
}

//! Saying why a task waits, letting it through, and recording a run. None of these moves the task.

use super::guards::Case;
use crate::domain::{
    drafts,
    error::{Code, Error, Result},
    event::Draft,
    event_type::EventType,
    next_step::TaskStep,
    phrase::phrase,
    setback::{Obstacle, ObstacleKind},
    task::{State, Task},
};

impl Case<'_> {
    /// Only an agent that could have moved the task on may say why it did not.
    pub(super) fn note(&self, obstacle: &Obstacle) -> Result<Draft> {
        use ObstacleKind::*;
        let (task, actor) = (self.task, &self.command.actor);
        let is_lander = *actor == task.requester || task.is_lander(actor);
        let is_worker = task.state == State::Open && task.is_for(actor);
        let is_reviewer = task.state == State::Ready && task.takes_opinion_of(actor);
        let (states, is_entitled): (&[State], _) = match obstacle.reason {
            ProtectedPath | Unchecked | BranchFailing | BranchBlocked => {
                (&[State::Ready], is_lander)
            }
            ReviewNotGiven => (&[State::Ready], is_reviewer),
            CheckNotRun | BaseUnavailable | VendorLimit | OverBudget | Unsigned => {
                (&[State::Open, State::Ready], is_worker || is_reviewer || is_lander)
            }
        };
        self.require_state("hold up", states.contains(&task.state))?;
        self.require_latest_delivery()?;
        self.require_part_in(is_entitled)?;
        let mut event = drafts::about(task, EventType::OBSTACLE, actor);
        event.send_to([&task.requester]);
        (event.detail.obstacle, event.detail.delivery) =
            (Some(obstacle.clone()), task.delivery.clone());
        Ok(event)
    }

    pub(super) fn let_through(&self) -> Result<Draft> {
        let (task, verb) = (self.task, "let through");
        self.require_right_to_let_through()?;
        self.require_state(verb, task.state == State::Ready)?;
        self.require_latest_delivery()?;
        let obstacle = self.history.work_so_far(task)?.obstacle.map(|it| it.fact);
        let Some(obstacle) = obstacle.filter(|it| it.reason.waits_for_person()) else {
            let message = format!("no lander is holding task {} for a person", task.number);
            return Err(Error { message: message.into(), ..self.wrong_state(verb) });
        };
        let mut event = drafts::about(task, EventType::LET_THROUGH, &self.command.actor);
        (event.detail.waives, event.detail.delivery) = (Some(obstacle), task.delivery.clone());
        Ok(event)
    }

    /// This cannot be forced. Protection would be worth nothing if a worker with a local store could waive it.
    pub(super) fn require_right_to_let_through(&self) -> Result<()> {
        let Task { number, requester, .. } = self.task;
        if self.command.actor == *requester {
            return Ok(());
        }
        let message = format!("only its requester, {requester}, may let task {number} through");
        Err(Error::new(Code::WrongAgent, message, "Ask the requester to land it."))
    }

    /// A run is recorded in any state, because it has been paid for.
    pub(super) fn record_run(&self) -> Result<Draft> {
        let (task, actor) = (self.task, &self.command.actor);
        self.require_part_in(
            task.is_for(actor)
                || task.last_held_by(actor)
                || task.takes_opinion_of(actor)
                || task.reviewers.contains(actor),
        )?;
        let mut event = drafts::about(task, EventType::RUN, actor);
        event.detail.claim = self.command.claim.clone();
        Ok(event)
    }

    fn require_part_in(&self, has_part: bool) -> Result<()> {
        let (number, actor) = (self.task.number, &self.command.actor);
        if has_part {
            return Ok(());
        }
        let hint = phrase!["See whom it names with ", TaskStep::Get.on(number), "."];
        Err(Error::new(
            Code::WrongAgent,
            format!("{actor} has no such part in task {number}"),
            hint,
        ))
    }
}

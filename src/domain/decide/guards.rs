//! The checks that several verbs share, each with its own error.

use super::command::Command;
use crate::domain::{
    clock::Clock,
    drafts,
    effect::Effect,
    error::{Code, Error, Result},
    event::Draft,
    names::Agent,
    news,
    next_step::{NextStep, TaskStep},
    parties::one_of,
    phrase::{option, override_advice, phrase},
    task::{Hold, State, Task},
    task_history::TaskHistory,
};

/// A command, the task that it is for, and the time.
pub(super) struct Case<'a> {
    pub history: &'a dyn TaskHistory,
    pub task: &'a Task,
    pub command: &'a Command,
    pub clock: Clock,
}

impl Case<'_> {
    pub(super) fn event(&self, effect: Effect, state: State) -> Draft {
        drafts::draft(self.task, &self.command.actor, effect, state)
    }

    /// The task's round, for an event that leaves it as it is.
    pub(super) fn round(&self) -> Option<u32> {
        (self.task.round > 0).then_some(self.task.round)
    }

    /// Refuses an actor that may not become the task's holder.
    pub(super) fn require_claimant(&self) -> Result<()> {
        let (task, actor, number) = (self.task, &self.command.actor, self.task.number);
        if !task.is_for(actor) {
            let addressees = one_of(task.addressees());
            return Err(Error::new(
                Code::WrongAgent,
                format!("task {number} is addressed to {addressees}; you are {actor}"),
                phrase![
                    override_advice(phrase!["If that is you, say so with ", option("agent"), ". "]),
                    NextStep::ReadInbox,
                    " shows what is for you."
                ],
            ));
        }
        if task.is_only_reviewer(actor) {
            return Err(Error::new(
                Code::WrongAgent,
                format!(
                    "you are the only reviewer of task {number}, \
                     so nobody would be left to review your work on it"
                ),
                phrase![
                    "Leave it to another agent. Once it is delivered, ",
                    NextStep::ReadInbox,
                    " shows it for you to review."
                ],
            ));
        }
        Ok(())
    }

    /// The actor's claim, if it is the latest one on a task that is not closed.
    pub(super) fn require_hold(&self, verb: &str) -> Result<&Hold> {
        let (task, actor) = (self.task, &self.command.actor);
        let number = task.number;
        let too_late = !task.kind.policy().takes_unclaimed_work
            && matches!(task.state, State::Open | State::Failed);
        self.require_state(verb, !task.is_out_of_rounds)?;
        self.require_state(
            verb,
            task.state != State::Waiting && !task.state.is_final() && !too_late,
        )?;
        let hint = phrase![
            "Stop working on it, and see what happened with ",
            TaskStep::History.on(number),
            "."
        ];
        // An edit may have given the task to somebody else since the actor last held it.
        if task.last_held_by(actor) && matches!(task.state, State::Open | State::Failed) {
            self.require_claimant()?;
        }
        match (&task.hold, &self.command.claim) {
            (None, None) => Err(self.wrong_state(verb)),
            (Some(hold), None) if hold.agent == *actor => Ok(hold),
            (Some(hold), Some(claim)) if hold.agent == *actor && hold.claim == *claim => Ok(hold),
            (hold, Some(claim)) if hold.as_ref().is_none_or(|hold| hold.claim != *claim) => {
                let latest = match hold {
                    Some(hold) => format!("the latest was made by {}", hold.agent),
                    None => "nobody has claimed it".to_owned(),
                };
                let message = format!("{claim} is not the latest claim on task {number}: {latest}");
                Err(Error::new(Code::StaleClaim, message, hint).with("holder", task.holder()))
            }
            (hold, _) => {
                let holder = hold.as_ref().map_or("nobody", |hold| &hold.agent);
                let message =
                    format!("task {number} was last claimed by {holder}; you are {actor}");
                Err(Error::new(Code::WrongAgent, message, hint).with("holder", task.holder()))
            }
        }
    }

    pub(super) fn require_latest_delivery(&self) -> Result<()> {
        let (task, number) = (self.task, self.task.number);
        match &self.command.delivery {
            Some(seen) if task.delivery.as_ref() != Some(seen) => {
                Err(news::stale_delivery(number, seen, task.delivery.as_ref()))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn require_state(&self, verb: &str, allowed: bool) -> Result<()> {
        if allowed { Ok(()) } else { Err(self.wrong_state(verb)) }
    }

    pub(super) fn wrong_state(&self, verb: &str) -> Error {
        let Task { number, state, archived, .. } = self.task;
        let archived = if *archived { " and archived" } else { "" };
        let holder = if state.is_final() { None } else { self.task.holder() };
        let held = holder.map(|holder| format!(" (its holder is {holder})")).unwrap_or_default();
        Error::new(
            Code::WrongState,
            format!("cannot {verb} task {number}: it is {state}{archived}{held}"),
            phrase!["See whose turn it is with ", TaskStep::Status.on(number), "."],
        )
        .with("state", state)
        .with("holder", self.task.holder())
    }

    pub(super) fn already_claimed(&self, holder: &Agent) -> Error {
        let number = self.task.number;
        let hint = if *holder == self.command.actor {
            phrase![
                "Another process may be working under your name. If the claim is yours, ",
                TaskStep::Get.on(number),
                " shows the task again."
            ]
        } else {
            phrase!["Take another task with ", NextStep::ClaimNextTask, "."]
        };
        Error::new(
            Code::AlreadyClaimed,
            format!("task {number} is already claimed by {holder}"),
            hint,
        )
        .with("holder", holder)
    }
}

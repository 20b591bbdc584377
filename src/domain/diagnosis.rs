//! Why a task is not moving, whose turn it is, and what they should run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    criteria::{self, Gap, SET_UP_ADVICE},
    diagnosis_facts::{DiagnosisFacts, Reason, STUCK_AFTER_MS, Timing, facts_of, held_up},
    diagnosis_text::explain,
    json::if_understood,
    names::Agent,
    next_step::{Fence, NextStep, TaskStep},
    setback::Obstacle,
    task::{State, Task},
    time::{Timestamp, short_duration},
    usage::Usage,
};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Diagnosis {
    pub reason: Reason,
    /// The reason, in words.
    pub explanation: String,
    /// Whether the task will stay as it is until somebody steps in.
    pub stuck: bool,
    /// When this reason began to apply.
    pub since: Timestamp,
    pub for_ms: i64,
    /// Whose turn it is: a name, `*` for anyone, or null for nobody.
    pub turn: Option<Agent>,
    /// Whether that agent is listening.
    pub listening: bool,
    /// The command that moves the task on.
    pub next: Option<String>,
    /// Who should run that command. Null if anybody may.
    pub next_agent: Option<Agent>,
    /// The typed form of `next`. Only a hub sends it, so that its client can word the command
    /// itself.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "if_understood")]
    #[schemars(skip)]
    pub next_step: Option<NextStep>,
}

impl Diagnosis {
    /// A sort key that puts first the task that most needs a person.
    pub fn urgency(&self) -> (usize, Timestamp) {
        (self.reason.rank(), self.since)
    }

    /// Whether the task has only just become somebody's turn, in the normal course of things. It may
    /// need a person all the same, but nothing has gone wrong.
    pub fn is_new_turn(&self) -> bool {
        use Reason::*;
        let is_normal = matches!(
            self.reason,
            NobodyListening | Unclaimed | AwaitingReview | AwaitingAnswer | Answered
        );
        is_normal && self.for_ms <= STUCK_AFTER_MS
    }

    /// Whether the task waits at an obstacle, which only `explanation` describes.
    pub fn is_held_up(&self) -> bool {
        matches!(self.reason, held_up!())
    }

    /// Fills in `next` for the final reader, and drops `next_step`, which that reader does not
    /// need.
    pub fn finish(&mut self, word: WordStep) {
        if let Some(step) = self.next_step.take() {
            self.next = Some(word(self.next_agent.as_ref(), &step));
        }
    }

    /// Fills in `next` for a hub's reply. The command names no agent, and `next_step` is kept.
    pub fn word_for_hub(&mut self, word: WordStep) {
        self.next = self.next_step.as_ref().map(|step| word(None, step));
    }
}

/// What a diagnosis needs to know besides the task itself.
pub struct Circumstances<'a> {
    pub needs: &'a [Task],
    pub gaps: &'a [Gap],
    /// The obstacle that was last met, with its writer's explanation.
    pub obstacle: Option<(&'a Obstacle, &'a str)>,
    /// A lander's explanation, if it has sent the task back and nothing has been delivered since.
    pub sent_back: Option<&'a str>,
    /// Who has answered its question, if anybody has.
    pub answered_by: Option<&'a Agent>,
    /// Whether the requester has let its delivery past an obstacle.
    pub is_let_through: bool,
    /// Whether its request has been redacted, which erases its checks too.
    pub is_redacted: bool,
    /// The runs on the task so far.
    pub usage: Usage,
}

/// Works out why `task` is not moving, and what to do next.
///
/// `listeners` are the agents that are listening now. Pass `None` for a moment in the past: the log
/// does not record who was listening, so the diagnosis then never blames an absent listener.
pub fn diagnose(
    task: &Task,
    Circumstances {
        needs,
        gaps,
        obstacle,
        sent_back,
        answered_by,
        is_let_through,
        is_redacted,
        usage,
    }: &Circumstances,
    timing: Timing,
    listeners: Option<&[Agent]>,
) -> Diagnosis {
    let DiagnosisFacts { reason, since, for_ms, turn, listening, stuck } =
        facts_of(task, obstacle.map(|it| it.0), timing, listeners);
    let unmet: Vec<_> = needs.iter().filter(|need| !need.state.is_done()).collect();
    let waits_for_lander = *is_let_through && reason == Reason::AwaitingReview;
    let next_step = match turn.as_ref().filter(|_| waits_for_lander) {
        Some(lander) => Some(land_step(task, None, lander)),
        // No lander can run the checks again, so a person must read the delivery and decide.
        None if *is_redacted && reason == Reason::CheckNotRun => {
            Some(read_delivery(task).on(task.number))
        }
        None => next_step(task, &unmet, gaps, usage, reason),
    };
    // If nobody is listening, anybody may take the next step, which is to paste the hand-off line.
    let is_own_work = reason == Reason::CheckNotRun && task.holder() == turn.as_ref();
    let next_agent = turn
        .clone()
        .filter(|turn| !turn.is_everyone() && reason != Reason::NobodyListening && !is_own_work);
    let listener = turn.as_ref().filter(|_| listening);
    let mut explanation = explain(task, &unmet, reason, &short_duration(for_ms), timing, listener);
    if reason == Reason::AwaitingReview && gaps.iter().any(|gap| gap.lacks_set_up) {
        explanation += &format!(" A check did not find its command. {SET_UP_ADVICE}.");
    }
    if reason == Reason::Answered {
        explanation += &format!(" {} has answered.", answered_by.unwrap_or(&task.requester));
    } else if waits_for_lander {
        explanation += " It has been let through, so a lander will take it.";
    }
    match (obstacle.filter(|(it, _)| reason == it.reason.into()), sent_back) {
        (Some((_, why)), _) => explanation = format!("{why} {explanation}").trim().to_owned(),
        (None, Some(why)) if reason == Reason::RoundsExhausted => explanation += &format!(" {why}"),
        (None, Some(why)) if reason != Reason::Finished => {
            explanation += &format!(" Its last delivery was sent back. {why}");
        }
        (None, _) => {}
    }
    Diagnosis {
        reason,
        explanation,
        stuck,
        since,
        for_ms,
        turn,
        listening,
        next: None,
        next_agent,
        next_step,
    }
}

fn next_step(
    task: &Task,
    unmet: &[&Task],
    gaps: &[Gap],
    usage: &Usage,
    reason: Reason,
) -> Option<NextStep> {
    let step = match reason {
        Reason::WaitingOnNeeds => return Some(TaskStep::Status.on(unmet.first()?.number)),
        Reason::NeedCannotBeMet => {
            let can_retry =
                |need: &&&Task| need.state == State::Failed && need.requester == task.requester;
            match unmet.iter().find(can_retry) {
                Some(failed) => return Some(TaskStep::Retry.on(failed.number)),
                None => TaskStep::ForceOpen,
            }
        }
        Reason::Queued => return Some(NextStep::PickUpQueueEntry),
        Reason::NobodyListening => TaskStep::Handoff,
        Reason::Unclaimed => TaskStep::Claim,
        Reason::LeaseExpired if task.attempt < task.max_attempts => TaskStep::Claim,
        Reason::InProgress | Reason::Answered => {
            let claim = task.current_hold().map(|hold| &*hold.claim);
            TaskStep::deliver(task.base_commit.is_some(), Fence::for_onlooker(claim, task.claims))
        }
        Reason::AwaitingReview => match criteria::left_to_review(gaps) {
            Some(number) if task.awaited_reviewers().next().is_some() => {
                TaskStep::Pass(Some(number))
            }
            _ => criteria::review_step(task.patch.is_some(), gaps.iter().copied()),
        },
        Reason::AwaitingAnswer => TaskStep::AnswerQuestion,
        Reason::LeaseExpired | Reason::Failed | Reason::AttemptsExhausted | Reason::Rejected => {
            TaskStep::Retry
        }
        Reason::RoundsExhausted | Reason::BaseUnavailable if task.base_commit.is_some() => {
            TaskStep::Rebase
        }
        Reason::RoundsExhausted | Reason::BaseUnavailable => TaskStep::Retry,
        Reason::CheckNotRun if task.state == State::Open => TaskStep::History,
        // The holder's runs do not count, so landing it again would change nothing.
        Reason::CheckNotRun if task.holder() == Some(&task.requester) => TaskStep::RunChecks,
        Reason::ProtectedPath | Reason::Unchecked => {
            return Some(land_step(task, Some(task.number), &task.requester));
        }
        Reason::BranchFailing | Reason::BranchBlocked | Reason::CheckNotRun => {
            return Some(land_step(task, None, &task.requester));
        }
        Reason::Landing => return Some(land_step(task, None, &task.frozen_by()?.lander)),
        Reason::ReviewNotGiven => read_delivery(task),
        Reason::Unsigned => TaskStep::History,
        Reason::VendorLimit => return Some(NextStep::ListAgents),
        Reason::OverBudget if task.budget_usd.is_some_and(|most| usage.left_of(most).is_none()) => {
            TaskStep::RaiseBudget
        }
        // The day's budget or a runner's price is in a file, as the worker's note has explained.
        Reason::OverBudget | Reason::Finished => return None,
    };
    Some(step.on(task.number))
}

fn read_delivery(task: &Task) -> TaskStep {
    if task.patch.is_some() { TaskStep::ReadChange } else { TaskStep::Get }
}

/// How `lander` runs the merge queue that has `task`. `let_through` is the task to name, if any.
pub(super) fn land_step(task: &Task, let_through: Option<u64>, lander: &Agent) -> NextStep {
    let Some(branch) = &task.branch else {
        return let_through.map_or(NextStep::Land, |number| TaskStep::Land.on(number));
    };
    let accept_from = (*lander != task.requester).then(|| task.requester.to_string());
    NextStep::LandOn { branch: branch.to_string(), task: let_through, accept_from }
}

/// A front end's function that words a step as a command. Its first argument is the agent who
/// should run the command, if there is one.
pub type WordStep<'a> = &'a dyn Fn(Option<&Agent>, &NextStep) -> String;

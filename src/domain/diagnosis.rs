//! Why a task is not moving, whose turn it is, and what they should run.

use super::string_enum::string_enum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    criteria,
    effect::Effect,
    json::if_understood,
    kind::Kind,
    lease::Clock,
    names::Agent,
    next_step::{Fence, NextStep, TaskStep},
    offer::OfferedTo,
    task::{State, Task},
    time::{Timestamp, short_duration},
};

/// An agent that listens, but has left its turn untaken for this long, is not going to take it.
const PATIENCE_MS: i64 = 15 * 60_000;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Diagnosis {
    pub reason: Reason,
    /// The reason, in words.
    pub explanation: String,
    /// Whether it will stay as it is until somebody steps in.
    pub stuck: bool,
    /// Since when it has been so.
    pub since: Timestamp,
    pub for_ms: i64,
    /// Whose turn it is: a name, `*` for anyone, or null for nobody.
    pub turn: Option<Agent>,
    /// Whether that agent is listening.
    pub listening: bool,
    /// The command that moves it on.
    pub next: Option<String>,
    /// Who should run that command. Null if anybody may.
    pub next_agent: Option<Agent>,
    /// What a front end words as `next`. Only a hub sends it, for its client to word again.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "if_understood")]
    #[schemars(skip)]
    pub next_step: Option<NextStep>,
}

impl Diagnosis {
    /// Words `next` for the reply's last reader, who has no use for the step itself.
    pub fn finish(&mut self, word: WordStep) {
        if let Some(step) = self.next_step.take() {
            self.next = Some(word(self.next_agent.as_ref(), &step));
        }
    }

    /// Words `next` as a hub sends it: for no agent in particular, and with the step beside it.
    pub fn word_for_hub(&mut self, word: WordStep) {
        self.next = self.next_step.as_ref().map(|step| word(None, step));
    }
}

string_enum! {
    Reason("a reason for a task's state") {
        WaitingOnNeeds = "waiting_on_needs",
        NeedCannotBeMet = "need_cannot_be_met",
        Queued = "queued",
        NobodyListening = "nobody_listening",
        Unclaimed = "unclaimed",
        InProgress = "in_progress",
        LeaseExpired = "lease_expired",
        AwaitingReview = "awaiting_review",
        AwaitingAnswer = "awaiting_answer",
        Answered = "answered",
        Failed = "failed",
        AttemptsExhausted = "attempts_exhausted",
        Rejected = "rejected",
        Finished = "finished",
    }
}

/// `listeners` are the agents that are waiting on the log now. For a moment in the past they are
/// `None`: the log does not record who listened, so nothing is put down to that.
pub fn diagnose(
    task: &Task,
    needs: &[Task],
    clock: Clock,
    listeners: Option<&[Agent]>,
) -> Diagnosis {
    let Standstill { reason, since, for_ms, turn, listening, stuck } =
        standstill(task, clock, listeners);
    let unmet: Vec<_> = needs.iter().filter(|need| !need.state.is_done()).collect();
    let next_step = next_step(task, &unmet, reason);
    // Anybody can paste the line into an agent that is not listening.
    let next_agent =
        turn.clone().filter(|turn| !turn.is_everyone() && reason != Reason::NobodyListening);
    let explanation = explain(task, &unmet, reason, &short_duration(for_ms), clock, listening);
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

/// For a task that is stuck, what sorts the one that most needs a person to the front. It costs a
/// fraction of a diagnosis.
pub fn urgency(
    task: &Task,
    clock: Clock,
    listeners: Option<&[Agent]>,
) -> Option<(usize, Timestamp)> {
    use Reason::*;
    const FIRST: [Reason; 8] = [
        AwaitingAnswer,
        LeaseExpired,
        AttemptsExhausted,
        Failed,
        NeedCannotBeMet,
        Rejected,
        AwaitingReview,
        Answered,
    ];
    let Standstill { reason, since, stuck, .. } = standstill(task, clock, listeners);
    stuck.then(|| (FIRST.iter().take_while(|first| **first != reason).count(), since))
}

/// False if its kind and state alone show that a task is not stuck.
pub fn may_be_stuck(kind: Kind, state: State) -> bool {
    !(state.is_final() || (kind.policy().is_queued && matches!(state, State::Open | State::Failed)))
}

/// The facts of a diagnosis, without its words.
struct Standstill {
    reason: Reason,
    since: Timestamp,
    for_ms: i64,
    turn: Option<Agent>,
    listening: bool,
    stuck: bool,
}

fn standstill(task: &Task, clock: Clock, listeners: Option<&[Agent]>) -> Standstill {
    let reason = reason(task, clock, listeners);
    let since = match (reason, task.lease()) {
        (Reason::LeaseExpired, Some(lease)) => lease.expires_at.min(clock.now),
        _ => task.moved_at,
    };
    let for_ms = clock.now.ms_since(since).max(0);
    let turn = match reason {
        Reason::Queued | Reason::NobodyListening | Reason::Unclaimed => Some(taker(task)),
        Reason::LeaseExpired if task.attempt < task.max_attempts => Some(taker(task)),
        Reason::InProgress | Reason::Answered => task.holder().cloned(),
        Reason::WaitingOnNeeds | Reason::Finished => None,
        Reason::NeedCannotBeMet
        | Reason::LeaseExpired
        | Reason::AwaitingReview
        | Reason::AwaitingAnswer
        | Reason::Failed
        | Reason::AttemptsExhausted
        | Reason::Rejected => Some(task.requester.clone()),
    };
    let listening = turn.as_ref().zip(listeners).is_some_and(|(turn, all)| hears(task, turn, all));
    let stuck = match reason {
        Reason::WaitingOnNeeds | Reason::Queued | Reason::InProgress | Reason::Finished => false,
        Reason::Rejected => !task.was_rejected_by_requester(),
        Reason::Unclaimed | Reason::AwaitingReview | Reason::Answered => {
            (listeners.is_some() && !listening) || for_ms > PATIENCE_MS
        }
        Reason::NeedCannotBeMet
        | Reason::NobodyListening
        | Reason::LeaseExpired
        | Reason::AwaitingAnswer
        | Reason::Failed
        | Reason::AttemptsExhausted => true,
    };
    Standstill { reason, since, for_ms, turn, listening, stuck }
}

fn reason(task: &Task, clock: Clock, listeners: Option<&[Agent]>) -> Reason {
    let is_heard = || listeners.is_none_or(|all| hears(task, &taker(task), all));
    match task.state {
        _ if task.archived => Reason::Finished,
        State::Waiting if task.is_stalled() => Reason::NeedCannotBeMet,
        State::Waiting => Reason::WaitingOnNeeds,
        State::Open if task.kind.policy().is_queued => Reason::Queued,
        State::Failed if task.kind.policy().is_queued => Reason::Finished,
        State::Open if is_heard() && task.addressee.is_some() => Reason::Unclaimed,
        State::Open => Reason::NobodyListening,
        State::Claimed if task.lease_expired(clock) => Reason::LeaseExpired,
        State::Claimed => Reason::InProgress,
        State::Ready => Reason::AwaitingReview,
        State::Blocked if task.answer_seq.is_some() => Reason::Answered,
        State::Blocked => Reason::AwaitingAnswer,
        State::Failed if task.moved_by == Effect::Rejected => Reason::Rejected,
        State::Failed if task.moved_by == Effect::Failed => Reason::Failed,
        State::Failed => Reason::AttemptsExhausted,
        State::Applied | State::Completed | State::Cancelled | State::Superseded => {
            Reason::Finished
        }
    }
}

fn taker(task: &Task) -> Agent {
    task.addressee.clone().unwrap_or_else(Agent::everyone)
}

fn hears(task: &Task, turn: &Agent, listeners: &[Agent]) -> bool {
    listeners.iter().any(|agent| OfferedTo::addressee(Some(turn)).reaches(agent, &task.requester))
}

fn explain(
    task: &Task,
    unmet: &[&Task],
    reason: Reason,
    age: &str,
    clock: Clock,
    listening: bool,
) -> String {
    let Task { requester, attempt, max_attempts, state, .. } = task;
    let holder = task.hold.as_ref().map_or("nobody", |hold| &hold.agent);
    let open = if task.moved_by == Effect::Expired {
        format!("{holder} went silent and lost its claim {age} ago")
    } else if task.moved_by == Effect::Released {
        format!("{holder} released it {age} ago")
    } else {
        format!("It has been open for {age}")
    };
    let unmet: Vec<_> =
        unmet.iter().map(|need| format!("task {} ({})", need.number, need.state)).collect();
    let unmet = unmet.join(", ");
    match (reason, task.named_addressee()) {
        (Reason::WaitingOnNeeds, _) => format!("It has waited {age} for {unmet}."),
        (Reason::NeedCannotBeMet, _) => format!(
            "It needs {unmet}, and has been unable to open for {age}. {requester} must retry what failed, open it anyway, or cancel it."
        ),
        (Reason::Queued, _) => format!("It has been in the queue for {age}."),
        (Reason::NobodyListening, Some(agent)) => {
            format!("{open}, and {agent} is not listening. Paste it the task's line.")
        }
        (Reason::NobodyListening, None) => {
            format!(
                "{open}, and nobody who could claim it is listening. Paste an agent the task's line."
            )
        }
        (Reason::Unclaimed, _) if !listening => format!("{open}."),
        (Reason::Unclaimed, Some(agent)) => {
            format!("{open}. {agent} is listening, but has not claimed it.")
        }
        (Reason::Unclaimed, None) => {
            format!("{open}. Agents are listening, but none has claimed it.")
        }
        (Reason::InProgress, _) => match task.lease() {
            Some(lease) => {
                let left = short_duration(lease.remaining_ms(clock));
                format!("{holder} has held it for {age}, and its lease has {left} to run.")
            }
            None => format!("{holder} has held it for {age}, with no lease."),
        },
        (Reason::LeaseExpired, _) => format!(
            "{holder} went silent: its lease expired {age} ago, in attempt {attempt} of {max_attempts}."
        ),
        (Reason::AwaitingReview, _) => {
            format!("{holder} delivered {age} ago, and {requester} has not reviewed it.")
        }
        (Reason::AwaitingAnswer, _) => {
            format!("{holder} has been blocked for {age}, and {requester} has not answered.")
        }
        (Reason::Answered, _) => {
            format!("{holder} has been blocked for {age}. {requester} has answered.")
        }
        (Reason::Failed, _) => {
            format!("{holder} gave up {age} ago. {requester} must retry or cancel it.")
        }
        (Reason::AttemptsExhausted, _) => {
            format!(
                "Its last attempt of {max_attempts} ended {age} ago. {requester} must retry or cancel it."
            )
        }
        (Reason::Rejected, _) => {
            format!(
                "Its delivery was rejected {age} ago. {requester} may retry it, or {holder} may deliver again."
            )
        }
        (Reason::Finished, _) if !state.is_final() => {
            format!("It failed {age} ago, and is in no inbox.")
        }
        (Reason::Finished, _) => format!("It was {state} {age} ago. Nothing is left to do."),
    }
}

fn next_step(task: &Task, unmet: &[&Task], reason: Reason) -> Option<NextStep> {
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
        Reason::AwaitingReview => criteria::review_step(task.patch.is_some(), task.gaps()),
        Reason::AwaitingAnswer => TaskStep::AnswerQuestion,
        Reason::LeaseExpired | Reason::Failed | Reason::AttemptsExhausted | Reason::Rejected => {
            TaskStep::Retry
        }
        Reason::Finished => return None,
    };
    Some(step.on(task.number))
}

/// A front end's way to write a step as a command, for the agent who should take it if there is one.
pub type WordStep<'a> = &'a dyn Fn(Option<&Agent>, &NextStep) -> String;

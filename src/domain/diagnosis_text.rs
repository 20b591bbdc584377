//! The sentences that explain a diagnosis.

use super::{
    diagnosis_facts::{Reason, Timing, held_up},
    effect::Effect,
    names::Agent,
    parties::one_of,
    task::Task,
    time::short_duration,
};

/// `unmet` are the task's needs that are not done, and `age` is how long `reason` has applied.
/// `listener` is the agent whose turn it is, if that agent is listening.
pub(super) fn explain(
    task: &Task,
    unmet: &[&Task],
    reason: Reason,
    age: &str,
    Timing { clock, moved_at }: Timing,
    listener: Option<&Agent>,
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
    let named: Vec<_> = task.claimants().filter(|agent| !agent.is_everyone()).collect();
    let sentences = match (reason, &*named) {
        (Reason::WaitingOnNeeds, _) => format!("It has waited {age} for {unmet}."),
        (Reason::NeedCannotBeMet, _) => format!(
            "It needs {unmet}, and has been unable to open for {age}. \
             {requester} must retry what failed, open it anyway, or cancel it."
        ),
        (Reason::Queued, _) => format!("It has been in the queue for {age}."),
        (Reason::NobodyListening, [agent]) => {
            format!("{open}, and {agent} is not listening. Paste the task's hand-off line to it.")
        }
        (Reason::NobodyListening, [_, _, ..]) => format!(
            "{open}, and none of its addressees is listening. Paste the task's hand-off line to {}.",
            one_of(named.iter().copied())
        ),
        (Reason::NobodyListening, []) => {
            format!(
                "{open}, and nobody who could claim it is listening. \
                 Paste the task's hand-off line to an agent."
            )
        }
        (Reason::Unclaimed, _) => match listener {
            None => format!("{open}."),
            Some(agent) if agent.is_everyone() => {
                format!("{open}. Agents are listening, but none has claimed it.")
            }
            Some(agent) => format!("{open}. {agent} is listening, but has not claimed it."),
        },
        (Reason::InProgress, _) => match task.lease() {
            Some(lease) => {
                let left = short_duration(lease.remaining_ms(clock));
                format!("{holder} has held it for {age}, and its lease has {left} to run.")
            }
            None => format!("{holder} has held it for {age}, with no lease."),
        },
        (Reason::LeaseExpired, _) => format!(
            "{holder} went silent: its lease expired {age} ago, \
             in attempt {attempt} of {max_attempts}."
        ),
        (Reason::AwaitingReview, _) => {
            format!("{holder} delivered {age} ago, and {}.", awaited_of_delivery(task))
        }
        (Reason::AwaitingAnswer, _) => {
            format!("{holder} has been blocked for {age}, and {requester} has not answered.")
        }
        (Reason::Answered, _) => format!("{holder} has been blocked for {age}."),
        (Reason::Failed, _) => {
            format!("{holder} gave up {age} ago. {requester} must retry or cancel it.")
        }
        (Reason::AttemptsExhausted, _) => {
            format!(
                "Its last attempt of {max_attempts} ended {age} ago. \
                 {requester} must retry or cancel it."
            )
        }
        (Reason::Rejected, _) => {
            let deciders = one_of(
                [requester].into_iter().chain(task.lander.iter().filter(|it| task.is_lander(it))),
            );
            format!(
                "Its delivery was rejected {age} ago. \
                 {deciders} may retry it, or {holder} may deliver again."
            )
        }
        (Reason::Landing, _) => match task.frozen_by() {
            Some(landing) if landing.remaining_ms(clock) > 0 => {
                format!("Its checks have passed, and {} is moving the branch.", landing.lander)
            }
            _ => "A lander stopped while it was moving the branch. The next one finds out whether \
                  the branch has the commit."
                .to_owned(),
        },
        (Reason::RoundsExhausted, _) => format!(
            "It failed {age} ago, because it may not be sent back again. {requester} must retry or cancel it."
        ),
        // The agent that met the obstacle has explained it.
        (held_up!(), _) => format!("It has waited {age}."),
        (Reason::Finished, _) if !state.is_final() => {
            format!("It failed {age} ago, and is in no inbox.")
        }
        (Reason::Finished, _) => format!("It was {state} {age} ago. Nothing is left to do."),
    };
    let has_frozen_lease = task.lease().is_some_and(|lease| lease.is_frozen(clock));
    let caveat = match moved_at {
        _ if has_frozen_lease => {
            " The lease was written under a clock that was ahead, and runs only from the next write."
        }
        None => " It last moved under a clock that was ahead, so its true age is unknown.",
        Some(_) => "",
    };
    sentences + caveat
}

/// What a delivery is waiting for, as a clause.
fn awaited_of_delivery(task: &Task) -> String {
    let (reviewers, decider) =
        (one_of(task.awaited_reviewers()), task.lander.as_ref().unwrap_or(&task.requester));
    if !reviewers.is_empty() {
        format!("it waits for a verdict from {reviewers}")
    } else if task.lander.is_some() || !task.reviewers.is_empty() || task.last_seq > task.turn_seq {
        format!("it waits for {decider} to take it or send it back")
    } else {
        format!("{decider} has not reviewed it")
    }
}

//! Refusing a decision that was made without knowing what has happened to its task.

use super::{
    detail::Detail,
    effect::Effect,
    error::{Code, Error},
    event_type::EventType,
    names::{Agent, EventId},
    next_step::TaskStep,
    phrase::phrase,
    task::Task,
};

/// Whether an event of a task could change what somebody decides about it. Keeping a lease, and
/// recording what a run cost, cannot.
pub fn is_news(kind: &str, effect: Option<Effect>, detail: &Detail) -> bool {
    let is_upkeep = match effect {
        Some(effect) => effect == Effect::Renewed,
        None => {
            (kind == EventType::REVIEW && detail.review.is_some())
                || (kind == EventType::RUN && detail.run.is_some())
        }
    };
    detail.task.is_some() && (!is_upkeep || detail.obstacle.is_some())
}

/// The refusal of a decision about `task`, whose writer has not seen the event `seq` by `by`.
pub fn unseen(task: &Task, seq: u64, by: &Agent) -> Error {
    let Task { number, state, .. } = task;
    Error::new(
        Code::StaleView,
        format!("task {number} has had news from {by} since you looked at it, and is {state}"),
        phrase!["Read that with ", TaskStep::History.on(number), ", then decide again."],
    )
    .with("seq", seq)
}

/// The refusal of a decision about the delivery `seen`, when the task's latest is another.
pub fn stale_delivery(task: u64, seen: &EventId, latest: Option<&EventId>) -> Error {
    Error::new(
        Code::StaleDelivery,
        format!("{seen} is not the latest delivery to task {task}"),
        phrase!["Look at the latest one with ", TaskStep::Get.on(task), ", then decide again."],
    )
    .with("delivery", latest)
}

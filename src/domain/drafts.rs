//! The event that each effect is recorded as, and the events that the engine writes by itself.

use super::{
    detail::{Detail, Effect},
    event::{Draft, EventType, Status},
    lease::Clock,
    names::Agent,
    string_enum::StringEnum,
    task::{Kind, State, Task},
    time::short_duration,
};

pub const DELEGATION_ROOM: &str = "delegation";
pub const PATCHES_ROOM: &str = "patches";

/// The event by which `writer` moves `task` to `state`: its type, status and recipient.
pub fn draft(task: &Task, writer: &Agent, effect: Effect, state: State) -> Draft {
    let requester = Some(&task.requester);
    let worker = task.holder().or(task.addressee.as_ref());
    let (kind, to_agent) = match effect {
        Effect::Claimed => (EventType::ACK, requester),
        Effect::Applied | Effect::Accepted => (EventType::ACK, worker),
        // A late renewal takes the task back, which the requester must hear of.
        Effect::Renewed => (EventType::LEASE, requester.filter(|_| task.state != state)),
        Effect::Archived => (EventType::ARCHIVED, None),
        Effect::Resumed => (EventType::REPLY, None),
        // A task that never opened is news to no worker.
        Effect::Cancelled | Effect::Superseded if task.state == State::Waiting => {
            (EventType::REPLY, None)
        }
        Effect::Opened | Effect::Retried => (EventType::REPLY, task.addressee.as_ref()),
        Effect::Rejected | Effect::Cancelled | Effect::Superseded => (EventType::REPLY, worker),
        _ => (EventType::REPLY, requester),
    };
    let says_state = to_agent.is_some() || !matches!(effect, Effect::Renewed | Effect::Archived);
    let mut draft = about(task, kind, writer);
    draft.to_agent = to_agent.filter(|_| task.kind != Kind::QueueEntry).cloned();
    draft.status = Status::exact(state.as_str()).filter(|_| says_state);
    draft.effect = Some(effect);
    draft.detail.state = Some(state);
    draft
}

/// A plain message about `task`, for no inbox.
pub fn about(task: &Task, kind: &str, writer: &Agent) -> Draft {
    Draft {
        topic: task.topic.clone(),
        correlation_id: Some(task.id.clone()),
        detail: Detail { task: Some(task.number), ..Detail::default() },
        ..Draft::new(kind, task.stream.clone(), DELEGATION_ROOM, writer.clone())
    }
}

/// The state of a task whose holder has gone, with `attempt` attempts used.
pub fn state_after_loss(task: &Task, attempt: u32) -> State {
    if attempt < task.max_attempts { State::Open } else { State::Failed }
}

/// What the passing of time does to a task: an expiry, or a lease tied to a clock that stepped back.
pub fn on_clock(task: &Task, clock: Clock) -> Option<Draft> {
    let (hold, lease) = (task.current_hold()?, task.lease()?);
    let mut event;
    if lease.remaining_ms(clock) <= 0 {
        let state = state_after_loss(task, task.attempt);
        event = draft(task, &Agent::engine(), Effect::Expired, state);
        event.body = format!(
            "{} was silent for its whole lease of {} (attempt {} of {}).",
            hold.agent,
            short_duration(lease.lease_ms),
            task.attempt,
            task.max_attempts
        );
    } else {
        let lease = lease.after_clock_step(clock)?;
        event = draft(task, &Agent::engine(), Effect::Renewed, State::Claimed);
        event.detail.lease = Some(lease);
        event.body = "The clock stepped back. The lease keeps the time that it had left.".into();
    }
    event.detail.claim = Some(hold.claim.clone());
    event.detail.attempt = Some(task.attempt);
    Some(event)
}

/// The notice that tells the addressee of a task that was just released or expired.
pub fn reopening(task: &Task, effect: Effect) -> Option<Draft> {
    let reopened =
        matches!(effect, Effect::Released | Effect::Expired) && task.state == State::Open;
    reopened.then(|| Draft {
        body: "The task can be claimed again.".into(),
        ..draft(task, &Agent::engine(), Effect::Opened, State::Open)
    })
}

/// What becomes of a waiting task, given the tasks that now stand for its needs.
pub fn on_needs(task: &Task, needs: &[Task]) -> Option<Draft> {
    let dead_end = |need: &&Task| {
        need.state == State::Failed || (need.state.is_final() && !need.state.is_done())
    };
    let (effect, state, body) = match needs.iter().find(dead_end) {
        _ if task.state != State::Waiting => return None,
        None if needs.iter().all(|need| need.state.is_done()) => {
            (Effect::Opened, State::Open, "What it needs is done, so it can be claimed.".to_owned())
        }
        None if task.is_stalled() => {
            (Effect::Resumed, State::Waiting, "What it needs is moving again.".to_owned())
        }
        Some(need) if !task.is_stalled() => (
            Effect::Stalled,
            State::Waiting,
            format!("It needs task {}, which is {}.", need.number, need.state),
        ),
        _ => return None,
    };
    Some(Draft { body, ..draft(task, &Agent::engine(), effect, state) })
}

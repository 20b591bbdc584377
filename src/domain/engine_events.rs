//! The events that the engine writes by itself: when time passes, and when a task moves.

use super::error::Result;
use super::{
    drafts::{draft, state_after_loss},
    effect::Effect,
    event::Draft,
    lease::Clock,
    names::Agent,
    needs,
    task::{State, Task},
    task_lookup::TaskLookup,
    time::short_duration,
};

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

/// The events that follow once `effect` has brought `task` to its present state.
pub fn following(log: &dyn TaskLookup, task: Task, effect: Effect) -> Result<Vec<Draft>> {
    let mut events = Vec::from_iter(reopening(&task, effect));
    // A new task may need one that has already failed.
    let concerned =
        if effect == Effect::Requested { vec![task] } else { needs::waiting_for(log, task)? };
    for task in concerned {
        events.extend(on_needs(&task, &needs::of(log, &task)?));
    }
    Ok(events)
}

/// The notice that tells the addressee of a task that was just released or expired.
fn reopening(task: &Task, effect: Effect) -> Option<Draft> {
    let reopened = effect.loses_holder() && task.state == State::Open;
    reopened.then(|| Draft {
        body: "The task can be claimed again.".into(),
        ..draft(task, &Agent::engine(), Effect::Opened, State::Open)
    })
}

/// What becomes of a waiting task, given the tasks that now stand for its needs.
fn on_needs(task: &Task, needs: &[Task]) -> Option<Draft> {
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

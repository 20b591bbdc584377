//! The events that the engine writes by itself: when time passes, and when a task moves.

use super::error::Result;
use super::{
    clock::Clock,
    detail::Detail,
    drafts::{draft, move_base, state_after_loss},
    effect::Effect,
    event::Draft,
    names::{Agent, CommitId},
    needs::{self, NeedStates, Prospect},
    task::{State, Task},
    task_field::TaskField,
    task_lookup::TaskLookup,
    time::short_duration,
};

/// The event that the clock calls for, if any: an expiry, or a renewal that corrects the lease
/// after the machine's clock stepped back.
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

/// The events that follow once `effect` has brought `task` from `state_before` to its present state.
/// `new_base` is the event's `base_for_dependants`.
pub fn following(
    log: &dyn TaskLookup,
    task: Task,
    state_before: Option<State>,
    effect: Effect,
    new_base: Option<&CommitId>,
) -> Result<Vec<Draft>> {
    let mut events = Vec::from_iter(reopening(&task, effect));
    let landed = new_base.map(|base| (task.project.clone(), task.branch.clone(), base));
    // A task with new needs may need one that has already failed, or only ones that are done.
    let has_new_needs = matches!(effect, Effect::Requested | Effect::Edited | Effect::Reoffered);
    let mut affected =
        Vec::from_iter((has_new_needs && task.state == State::Waiting).then(|| task.clone()));
    if state_before.is_some_and(|before| Prospect::of(before) != Prospect::of(task.state)) {
        affected.extend(needs::waiting_for(log, task)?);
    }
    let mut states = NeedStates::default();
    for task in affected {
        let Some(mut event) = on_needs(&task, &states.of(log, &task)?) else { continue };
        if let Some((project, branch, tip)) = &landed
            && event.effect == Some(Effect::Opened)
            && (project, branch) == (&task.project, &task.branch)
            && task.base_commit.is_some()
        {
            move_base(&mut event, &task, tip);
        }
        events.push(event);
    }
    Ok(events)
}

/// The commit from which the tasks that an event opens should start: the one that a lander has checked, or a
/// merge by hand, which the delivered patch does not show.
pub fn base_for_dependants(detail: &Detail) -> Option<CommitId> {
    let is_done = detail.state.is_some_and(State::is_done);
    let resolved = detail.commit.as_ref().filter(|_| detail.resolved);
    detail.checked_commit.as_ref().or(resolved).filter(|_| is_done).cloned()
}

/// The event that must follow an edit of these fields, if any. `task` is the task after the edit.
///
/// A task with a new need that is not met waits again. One with new addressees is offered to them,
/// unless its holder is still among them. A claim that ends here costs no attempt.
pub fn after_edit(
    log: &dyn TaskLookup,
    task: &Task,
    fields: &[TaskField],
) -> Result<Option<Draft>> {
    let reoffer = |state, attempt, body: &str| {
        let mut event = draft(task, &Agent::engine(), Effect::Reoffered, state);
        (event.body, event.detail.attempt) = (body.to_owned(), Some(attempt));
        event
    };
    if fields.contains(&TaskField::Needs)
        && task.state != State::Waiting
        && !needs::of(log, task)?.iter().all(|need| need.state.is_done())
    {
        let attempt = if task.state == State::Failed { 0 } else { task.attempt };
        let event = reoffer(State::Waiting, attempt, "It waits for its new needs.");
        let detail = Detail { also_to: Vec::new(), ..event.detail };
        return Ok(Some(Draft { to_agent: None, detail, ..event }));
    }
    let is_held = matches!(task.state, State::Claimed | State::Blocked);
    Ok(match task.holder() {
        _ if !fields.contains(&TaskField::Addressees) => None,
        Some(holder) if is_held && !task.is_for(holder) => {
            let body = format!("It is no longer for {holder}, whose claim has ended.");
            Some(reoffer(State::Open, task.attempt.saturating_sub(1), &body))
        }
        Some(_) | None => (task.state == State::Open)
            .then(|| reoffer(State::Open, task.attempt, "It has new addressees.")),
    })
}

/// The event that tells the addressee that a released or expired task can be claimed again.
fn reopening(task: &Task, effect: Effect) -> Option<Draft> {
    let reopened = effect.loses_holder() && task.state == State::Open;
    reopened.then(|| Draft {
        body: "The task can be claimed again.".into(),
        ..draft(task, &Agent::engine(), Effect::Opened, State::Open)
    })
}

/// The event that opens, stalls or resumes a waiting task, if any. `needs` are its needs' numbers and
/// states, with each superseded one replaced by its successor.
fn on_needs(task: &Task, needs: &[(u64, State)]) -> Option<Draft> {
    let cannot_be_met = |(_, state): &&(u64, State)| Prospect::of(*state) == Prospect::Lost;
    let (effect, state, body) = match needs.iter().find(cannot_be_met) {
        _ if task.state != State::Waiting => return None,
        None if needs.iter().all(|(_, state)| state.is_done()) => {
            (Effect::Opened, State::Open, "What it needs is done, so it can be claimed.".to_owned())
        }
        None if task.is_stalled() => {
            (Effect::Resumed, State::Waiting, "What it needs is moving again.".to_owned())
        }
        Some((number, state)) if !task.is_stalled() => {
            (Effect::Stalled, State::Waiting, format!("It needs task {number}, which is {state}."))
        }
        _ => return None,
    };
    Some(Draft { body, ..draft(task, &Agent::engine(), effect, state) })
}

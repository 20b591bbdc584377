//! Folding one event into its task. This trusts the recorded effect, and never runs the rules
//! again.

use super::{
    criteria::{Criterion, Grade, Latest},
    detail::Detail,
    effect::{Effect, OnClaim, OnTurn},
    error::{Error, Result},
    event::Event,
    kind::Kind,
    landing,
    span::{Span, TextRef},
    task::{Hold, State, Task},
    task_field::TaskField,
};

/// The task after `event`. `detail` is the event's parsed detail, and `before` is `None` if the
/// event is the request.
pub fn evolve(before: Option<Task>, event: &Event, detail: &Detail) -> Result<Task> {
    let broken = || Error::damaged(format!("event {} does not fit its task", event.seq));
    let effect = event.known_effect();
    let mut task = match (before, effect) {
        (None, Some(Effect::Requested)) => return requested(event, detail).ok_or_else(broken),
        (Some(task), effect) if effect != Some(Effect::Requested) => task,
        _ => return Err(broken()),
    };
    match effect {
        Some(effect) => {
            let state = detail.state.ok_or_else(broken)?;
            change_hold(&mut task, event, effect, detail);
            change_state(&mut task, event, effect, state, detail.forced);
            apply_detail(&mut task, event, effect, detail);
        }
        None if event.from_agent == task.requester || detail.forced => {
            task.answer_seq = Some(event.seq)
        }
        None => {}
    }
    if let (Some(hold), Some(lease), None) = (&mut task.hold, detail.lease, &detail.checked_commit)
    {
        hold.lease = Some(lease);
    }
    task.last_seq = event.seq;
    Ok(task)
}

fn requested(event: &Event, detail: &Detail) -> Option<Task> {
    let in_request = |span| TextRef::new(None, span);
    Some(Task {
        number: detail.task?,
        id: event.correlation_id.clone()?,
        state: detail.state?,
        kind: detail.kind.unwrap_or(Kind::HandOff),
        step: detail.step.clone(),
        project: detail.project.clone()?,
        stream: event.stream.clone(),
        topic: event.topic.clone(),
        requester: event.from_agent.clone(),
        addressee: detail.addressee.clone().or_else(|| event.to_agent.clone()),
        other_addressees: detail.addressees.iter().skip(1).cloned().collect(),
        reviewers: detail.reviewers.clone(),
        lander: detail.lander.clone(),
        branch: event.branch.clone(),
        base_commit: event.base_commit.clone(),
        first_base_commit: None,
        priority: detail.priority.unwrap_or_default(),
        budget_usd: detail.budget_usd,
        max_attempts: detail.max_attempts?,
        request_seq: event.seq,
        request_id: event.id.clone(),
        goal: in_request(detail.goal?),
        done: in_request(detail.done.unwrap_or_default()),
        label: detail.label.map(in_request),
        payload: detail.payload.map(in_request),
        needs: detail.needs.clone(),
        criteria: detail.criteria.iter().map(|stated| Criterion::new(None, *stated)).collect(),
        opened_seq: (detail.state? != State::Waiting).then_some(event.seq),
        attempt: 0,
        round: 0,
        is_out_of_rounds: false,
        claims: 0,
        hold: None,
        delivery: None,
        patch: None,
        contributing_reviewers: Vec::new(),
        landing: None,
        is_review_settled: false,
        result_seq: None,
        answer_seq: None,
        commit: None,
        landed_tree: None,
        predecessor: detail.supersedes.clone(),
        successor: None,
        archived: false,
        edited_seq: None,
        restated_seq: None,
        criteria_seq: None,
        edited_tags: None,
        moved_by: Effect::Requested,
        moved_by_force: false,
        moved_by_lander: false,
        moved_at: event.created_at,
        turn_seq: event.seq,
        created_at: event.created_at,
        updated_at: event.created_at,
        seq: event.seq,
        last_seq: event.seq,
    })
}

fn change_hold(task: &mut Task, event: &Event, effect: Effect, detail: &Detail) {
    let attempt = detail.attempt.unwrap_or(task.attempt);
    match effect.traits().claim {
        OnClaim::Taken | OnClaim::Answered | OnClaim::Failed if detail.claim.is_none() => {
            let (agent, claim) = (event.from_agent.clone(), event.id.clone());
            task.hold = Some(Hold { agent, claim, lease: None, current: true, counted: true });
            task.claims += 1;
        }
        OnClaim::Renewed | OnClaim::Answered | OnClaim::Failed => {
            if let Some(hold) = &mut task.hold {
                (hold.current, hold.counted) = (true, true);
            }
        }
        OnClaim::GivenBack | OnClaim::Lapsed | OnClaim::Revoked => {
            if let Some(hold) = &mut task.hold {
                hold.current = false;
                hold.counted &= attempt == task.attempt;
            }
        }
        OnClaim::Taken | OnClaim::Untouched | OnClaim::Unwanted => {}
    }
    task.attempt = attempt;
}

/// Copies what is particular to each effect from the event's detail into the task.
fn apply_detail(task: &mut Task, event: &Event, effect: Effect, detail: &Detail) {
    use Effect::*;
    if let Some(base) = &detail.base_commit {
        let before = task.base_commit.replace(base.clone());
        task.first_base_commit = task.first_base_commit.take().or(before);
    }
    match effect {
        Delivered => {
            task.delivery = Some(event.id.clone());
            task.patch = detail.patch.clone();
            task.result_seq = Some(event.seq);
            (task.is_review_settled, task.landing) = (false, None);
            task.contributing_reviewers = detail
                .contributors
                .iter()
                .filter(|it| task.reviewers.contains(it))
                .cloned()
                .collect();
        }
        Blocked | Failed => task.result_seq = Some(event.seq),
        Retried => {
            (task.delivery, task.patch, task.result_seq, task.landing) = (None, None, None, None);
            (task.round, task.is_out_of_rounds) = (detail.round.unwrap_or(0), false);
        }
        Rejected => task.is_out_of_rounds = detail.sent_back.is_some(),
        Landing => task.landing = landing_of(event, detail),
        LandingReleased => task.landing.iter_mut().for_each(|landing| landing.lease = None),
        Judged => record_findings(task, event, detail),
        Applied | Accepted => {
            task.commit = detail.commit.clone();
            task.landed_tree = detail.checked_tree.clone().or_else(|| detail.tree.clone());
            task.landing = landing_of(event, detail);
        }
        Superseded => task.successor = detail.successor.clone(),
        Archived => task.archived = true,
        Edited => apply_edit(task, event.seq, detail),
        Reoffered => {
            (task.delivery, task.landing, task.is_out_of_rounds) = (None, None, false);
            task.opened_seq = task.opened_seq.filter(|_| task.state != State::Waiting);
        }
        Requested | Opened | Stalled | Resumed | Claimed | Renewed | Released | Expired => {}
        Cancelled => {}
        Stored | Read | Chained | Saved | Removed | Redacted | Upgraded => {}
    }
}

fn landing_of(event: &Event, detail: &Detail) -> Option<landing::Landing> {
    Some(landing::Landing {
        lander: event.from_agent.clone(),
        commit: detail.commit.clone(),
        tree: detail.tree.clone()?,
        checked_commit: detail.checked_commit.clone()?,
        checked_tree: detail.checked_tree.clone()?,
        lease: detail.lease,
    })
}

fn apply_edit(task: &mut Task, seq: u64, detail: &Detail) {
    task.priority = detail.priority.unwrap_or(task.priority);
    task.max_attempts = detail.max_attempts.unwrap_or(task.max_attempts);
    task.budget_usd = detail.budget_usd.or(task.budget_usd);
    task.edited_seq = Some(seq);
    if detail.edited.iter().any(|field| field.is_judged_against()) {
        task.restated_seq = Some(seq);
    }
    for field in &detail.edited {
        apply_field(task, *field, seq, detail);
    }
    if detail.edited.iter().any(|it| it.is_judged_against() || *it == TaskField::Reviewers) {
        task.set_done_as_criterion(detail.done_is_criterion);
        task.is_review_settled = detail.review_settled;
    }
}

fn apply_field(task: &mut Task, field: TaskField, seq: u64, detail: &Detail) {
    let in_edit = |span: Option<Span>| TextRef::new(Some(seq), span.unwrap_or_default());
    match field {
        TaskField::Goal => task.goal = in_edit(detail.goal),
        TaskField::Done => {
            task.set_done_as_criterion(false);
            task.done = in_edit(detail.done);
        }
        TaskField::Criteria => {
            task.criteria =
                detail.criteria.iter().map(|it| Criterion::new(Some(seq), *it)).collect();
            task.criteria_seq = Some(seq);
        }
        TaskField::Addressees => {
            task.addressee.clone_from(&detail.addressee);
            task.other_addressees = detail.addressees.iter().skip(1).cloned().collect();
        }
        TaskField::Needs => {
            task.needs.clone_from(&detail.needs);
            task.opened_seq = task.opened_seq.map(|_| seq);
        }
        TaskField::Reviewers => task.reviewers.clone_from(&detail.reviewers),
        TaskField::Lander => task.lander.clone_from(&detail.lander),
        TaskField::Tags => task.edited_tags = Some(detail.tags.clone()),
        TaskField::Priority | TaskField::MaxAttempts | TaskField::Budget => {}
    }
}

fn record_findings(task: &mut Task, event: &Event, detail: &Detail) {
    task.is_review_settled = detail.review_settled;
    for finding in &detail.findings {
        let place = finding.criterion.checked_sub(1);
        let Some(criterion) = place.and_then(|place| task.criteria.get_mut(place)) else {
            continue;
        };
        let passed_on_merge = detail.merged && finding.status == Grade::Pass;
        let latest = if detail.evidence { &mut criterion.evidence } else { &mut criterion.verdict };
        *latest = Some(Latest {
            grade: finding.status,
            seq: event.seq,
            delivery: detail.delivery.clone(),
            only_for: if passed_on_merge { detail.tree.clone() } else { None },
        });
    }
}

fn change_state(task: &mut Task, event: &Event, effect: Effect, state: State, forced: bool) {
    (task.seq, task.updated_at) = (event.seq, event.created_at);
    let turn = if state == task.state { effect.traits().turn } else { OnTurn::Moves };
    if turn == OnTurn::Stays {
        return;
    }
    (task.turn_seq, task.archived) = (event.seq, false);
    if state == State::Open {
        task.opened_seq.get_or_insert(event.seq);
    }
    if turn == OnTurn::Moves {
        (task.state, task.moved_by, task.moved_at) = (state, effect, event.created_at);
        (task.moved_by_force, task.answer_seq) = (forced, None);
        task.moved_by_lander = task.is_lander(&event.from_agent);
    }
}

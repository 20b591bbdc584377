//! Choosing the simulation's next request: usually one that moves a task along, and otherwise any
//! verb by any agent.

use super::{
    dice::Dice,
    model::{State::*, Verb::*, *},
};

pub const AGENTS: [Agent; 6] = ["ann", "bob", "cy", "di", "ed", "flo"];
const LEASES: [i64; 4] = [10, 24, DEFAULT_LEASE, 200];

/// `past` are the requests that were carried out. Tokens, old and new, come from there.
pub fn choose(dice: &mut Dice, model: &Model, past: &[Request], number: usize) -> Request {
    let tasks = &model.tasks;
    let all = Vec::from_iter(tasks.keys().copied());
    let live = Vec::from_iter(all.iter().copied().filter(|task| !tasks[task].state.is_final()));
    let agent = dice.pick(&AGENTS);
    let mut request = Request { number, agent, verb: Note, task: 0, token: None, force: false };
    if live.is_empty() || dice.percent(if live.len() < 3 { 30 } else { 3 }) {
        request.verb = match dice.below(100) {
            0..15 => Enqueue,
            15..30 => Chain { addressee: dice.perhaps(60, &AGENTS) },
            _ => Create(terms(dice, &live)),
        };
        if let Create(Terms { supersedes: Some(old), .. }) = request.verb {
            request.force = dice.percent(25);
            request.agent = if request.force { agent } else { tasks[&old].requester };
        }
        return request;
    }
    // The gate has the most rules, so deliveries with criteria get more than their share.
    let is_gated = |task: &Task| task.state == Ready && !task.terms.criteria().is_empty();
    let gated = Vec::from_iter(live.iter().copied().filter(|task| is_gated(&tasks[task])));
    let chosen = dice.perhaps(5, &all).or_else(|| dice.perhaps(45, &gated));
    request.task = chosen.unwrap_or_else(|| dice.pick(&live));
    let task = &tasks[&request.task];
    request.verb = likely_verb(dice, task);
    let can_be_forced = matches!(
        request.verb,
        Note | Apply | RunAndApply { .. } | Accept | Reject | Retry | Cancel | Archive
    );
    request.force = can_be_forced && dice.percent(8);
    let entitled = entitled(dice, task, request.verb);
    let entitled = dice.perhaps(if request.force { 40 } else { 88 }, &entitled);
    request.agent = entitled.filter(|agent| *agent != ANYONE).unwrap_or(agent);

    let gave_token = |past: &&Request| match request.verb {
        verb if verb.is_judgement() => matches!(past.verb, Submit | Report(Ready)),
        verb => is_holders(verb) && past.verb.is_claim(),
    };
    let past = past.iter().filter(|past| past.task == request.task).filter(gave_token);
    let tokens = Vec::from_iter(past.map(|past| past.number));
    request.token = dice.perhaps(50, &tokens[tokens.len().saturating_sub(2)..]);
    request
}

fn terms(dice: &mut Dice, live: &[usize]) -> Terms {
    let supersedes = dice.perhaps(20, live);
    let named = dice.perhaps(70, &AGENTS);
    let reviewer = dice.perhaps(50, &AGENTS);
    let mut terms = Terms {
        addressees: [named.or(Some(ANYONE)), named.and(dice.perhaps(50, &AGENTS))],
        reviewers: [reviewer, reviewer.and(dice.perhaps(50, &AGENTS))],
        lander: dice.perhaps(60, &AGENTS),
        need: dice.perhaps(25, live).filter(|_| supersedes.is_none()),
        supersedes,
        priority: dice.below(3),
        max_attempts: 1 + dice.below(3),
        has_check: dice.percent(70),
        has_criterion: dice.percent(30),
    };
    // Nobody could claim a task whose one addressee is its one reviewer, so that is bad input.
    if terms.addressees().len() == 1 && terms.addressees() == terms.reviewers() {
        terms.addressees = [Some(ANYONE), None];
    }
    terms
}

fn is_holders(verb: Verb) -> bool {
    matches!(verb, Renew | Release { .. } | Submit | Report(_))
}

/// The agents who would be expected to use the verb.
fn entitled(dice: &mut Dice, task: &Task, verb: Verb) -> Vec<Agent> {
    let (requester, terms) = ([task.requester].into_iter(), &task.terms);
    match verb {
        Opinion(..) | Run { .. } if dice.percent(25) => Vec::from_iter(task.holder),
        Opinion(..) if dice.percent(75) => requester.chain(task.reviewers()).collect(),
        Note | Opinion(..) | Run { .. } | CannotRun | Settle(_) | Pickup { .. } => Vec::new(),
        Claim { .. } if terms.reviewers().len() == 1 && dice.percent(50) => terms.reviewers(),
        Claim { .. } | Next { .. } => terms.addressees(),
        verb if is_holders(verb) => task.holder.map_or(terms.addressees(), |holder| vec![holder]),
        _ if terms.lander.is_some() && dice.percent(60) => Vec::from_iter(terms.lander),
        _ => requester.collect(),
    }
}

fn likely_verb(dice: &mut Dice, task: &Task) -> Verb {
    let lease = dice.pick(&LEASES);
    let (claim, release) = (Claim { lease }, Release { failed: dice.percent(40) });
    let next = if task.is_queued() { Pickup { lease } } else { Next { lease } };
    let report = Report(dice.pick(&[Ready, Ready, Blocked, Failed]));
    let judge = judgement(dice, task);
    let any = [claim, next, Renew, release, Submit, report, Note, judge, Apply, Accept, Reject];
    let (has_passed, merge) =
        (task.gate.passes(Criterion::Check), RunAndApply { passes: dice.percent(50) });
    let is_step = task.kind == Kind::ChainStep;
    let likely: &[Verb] = match task.state {
        _ if dice.percent(10) => &any,
        _ if dice.percent(3) => &[Retry, Cancel, Archive],
        _ if task.is_queued() && dice.percent(25) => {
            &[Settle(Completed), Settle(Completed), Settle(Failed), Settle(Cancelled)]
        }
        Waiting => &[claim, next, Note, Retry, Cancel],
        Open | Claimed if is_step && task.delivery.is_none() && dice.percent(25) => &[Submit],
        Open => &[claim, claim, claim, claim, next, next, Renew, Submit, report],
        Claimed => &[claim, Renew, release, Submit, Submit, Submit, report, report, Note],
        Blocked => &[Note, Submit, report, Retry],
        Ready if is_step => &[Apply, Accept, Reject, Reject, Reject, Retry],
        Ready if has_passed && task.terms.has_check && dice.percent(40) => &[merge],
        Ready if (task.gate.needs_run() || task.gate.was_not_run()) && dice.percent(25) => {
            &[Opinion(Criterion::Check, Grade::Pass)]
        }
        Ready if task.has_own_pass => &[judge, judge, Apply, Accept],
        Ready if dice.percent(70) => &[judge],
        Ready => &[Submit, Submit, Apply, Apply, Accept, Reject, Retry],
        Failed if is_step => &[Report(Ready), Report(Ready), Retry, Cancel],
        Failed => &[Retry, Retry, Renew, Submit, Archive, Cancel],
        _ => &[Archive, claim, Submit],
    };
    dice.pick(likely)
}

fn judgement(dice: &mut Dice, task: &Task) -> Verb {
    let Some(criterion) = dice.perhaps(100, &task.terms.criteria()) else { return Apply };
    let grade = dice.pick(&[Grade::Pass, Grade::Pass, Grade::Pass, Grade::Fail, Grade::Unknown]);
    let (opinion, passes) = (Opinion(criterion, grade), dice.percent(55));
    match criterion {
        Criterion::Plain => opinion,
        Criterion::Check if dice.percent(12) => CannotRun,
        Criterion::Check => {
            dice.pick(&[opinion, opinion, Run { passes }, Run { passes }, RunAndApply { passes }])
        }
    }
}

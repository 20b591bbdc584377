//! The simulation agrees with the model, and the checker notices when it does not.

use std::{collections::BTreeMap, ops::Range, sync::LazyLock};

use serde_json::{Value, json};

use super::{
    checker::{Checker, Step},
    settings::{given_seed, is_long, say},
    simulation::{Run, STEPS, simulate},
};
use crate::support::*;

only!(Sqlite, because = "the simulation moves the clock and kills the process that commits");

const QUICK_SEEDS: Range<u64> = 5..7;
const LONG_SEEDS: u64 = 30;

/// Each of these must occur in at least one run, or the runs cover too little.
const MUST_HAPPEN: &str = "crash, lost reply, race, step back, rebuild, Replayed, KeyReused, \
    NothingToClaim, requested, opened, claimed, renewed, released, expired, delivered, blocked, \
    failed, judged, applied, accepted, rejected, retried, cancelled, superseded, archived, message, \
    refused: second claim, refused: stale claim, refused: lost claim, refused: stale delivery, \
    refused: criterion not met, refused: only its own pass, refused: not the holder, \
    refused: wrong agent, refused: wrong state, upgraded, chained, forced, CheckFailed, \
    refused: an opinion against a run, refused: no reviewer left, refused: late work on an entry, \
    pass beside a failed merge, reviewed, landed by lander, sent back by lander, second addressee, \
    step completed, step back for review, entry closed, refused: an opinion of what could not be run";

/// The runs that the environment asks for. The tests below share them.
static RUNS: LazyLock<Vec<Run>> = LazyLock::new(|| {
    let seeds = match (given_seed(), is_long()) {
        (first, true) => first.unwrap_or(0)..first.unwrap_or(0) + LONG_SEEDS,
        (Some(seed), false) => seed..seed + 1,
        (None, false) => QUICK_SEEDS,
    };
    seeds.map(simulate).collect()
});

#[apply(test!)]
fn every_step_agrees_with_the_model() {
    let mut tally = BTreeMap::<&str, usize>::new();
    for (what, count) in RUNS.iter().flat_map(|run| &run.tally) {
        *tally.entry(what).or_default() += count;
    }
    if !is_default_run() {
        say(&format!("{} runs of {STEPS} steps: {tally:?}", RUNS.len()));
    }
    // A single run from a chosen seed need not come across everything.
    if is_default_run() || is_long() {
        let missing = MUST_HAPPEN.split(", ").filter(|what| !tally.contains_key(what));
        assert_eq!(Vec::from_iter(missing), [""; 0], "these never happened");
    }
}

#[apply(test!)]
#[needs(Python)]
fn the_python_verifier_accepts_each_simulated_log() {
    let world = World::new();
    let auditor = world.unnamed().env("PROJECT", env!("CARGO_MANIFEST_DIR"));
    for run in RUNS.iter() {
        auditor.write("export.jsonl", &run.export);
        auditor.sh(r#"python3 -B "$PROJECT/protocol/verify.py" export.jsonl"#);
    }
}

fn is_default_run() -> bool {
    !is_long() && given_seed().is_none()
}

/// Each forgery is what a broken rule would show. It is made in the first step that allows it.
#[apply(test!)]
fn the_checker_rejects_each_forged_answer() {
    type Forgery = fn(&mut Step) -> Option<()>;
    fn grant(step: &mut Step, code: &str) -> Option<()> {
        step.calls.iter_mut().find(|call| call.reply["code"] == code)?.exit = Some(0);
        Some(())
    }
    fn set(items: &mut [Value], [field, is]: [&str; 2], part: &str, to: Value) -> Option<()> {
        *items.iter_mut().find(|item| item[field] == is)?.pointer_mut(part)? = to;
        Some(())
    }
    let forgeries: [(&str, Forgery); 18] = [
        ("the exit code", |step| grant(step, "already_claimed")),
        ("the exit code", |step| grant(step, "stale_claim")),
        ("the exit code", |step| grant(step, "stale_delivery")),
        ("the exit code", |step| grant(step, "criteria_not_met")),
        ("an acknowledged write", |step| {
            step.events.pop_if(|event| event["effect"] == "delivered").map(drop)
        }),
        ("the replay", |step| {
            let call = step.calls.iter_mut().find(|call| !call.follows_crash)?;
            call.reply.as_object_mut()?.remove("replayed").map(drop)
        }),
        ("the order", |step| set(&mut step.events, ["effect", "claimed"], "/seq", json!(0))),
        ("the time", |step| {
            set(&mut step.events, ["effect", "claimed"], "/created_at", json!("1999-01-01"))
        }),
        ("the events", |step| {
            set(&mut step.events, ["effect", "expired"], "/to_agent", json!("x"))
        }),
        ("the refused patch", |step| {
            set(&mut step.events, ["effect", "stored"], "/detail/artifacts/0/sha256", json!("0"))
        }),
        ("the state", |step| set(&mut step.tasks, ["state", "claimed"], "/state", json!("open"))),
        ("the holder", |step| set(&mut step.tasks, ["state", "claimed"], "/holder", json!("x"))),
        ("the patch", |step| set(&mut step.tasks, ["state", "ready"], "/patch/sha256", json!("0"))),
        ("the events", |step| {
            let mut details = step.events.iter_mut().filter_map(|it| it["detail"].as_object_mut());
            details.find_map(|detail| detail.remove("also_to")).map(drop)
        }),
        ("the events", |step| {
            let mut details = step.events.iter_mut().filter_map(|it| it["detail"].as_object_mut());
            details.find_map(|detail| detail.remove("forced")).map(drop)
        }),
        ("the passing criteria", |step| {
            let mut ready = step.tasks.iter_mut().filter(|task| task["state"] == "ready");
            let task = ready.find(|task| task["criteria"][0]["failed_run"].is_object())?;
            task["criteria"][0]["status"] = json!("PASS");
            Some(())
        }),
        ("the inbox", |step| step.inbox.1["items"].as_array_mut()?.pop().map(drop)),
        ("the files", |step| step.files.values_mut().next().map(String::clear)),
    ];
    // The default seed is known to offer a step for each forgery.
    let run = if is_default_run() { &RUNS[0] } else { &simulate(QUICK_SEEDS.start) };
    for (place, (objection, forge)) in forgeries.into_iter().enumerate() {
        let mut checker = Checker::default();
        let outcome = run.steps.iter().find_map(|step| {
            let mut step = step.clone();
            let (forged, outcome) = (forge(&mut step), checker.check(&step));
            assert!(forged.is_some() || outcome.is_ok(), "{outcome:?}");
            forged.map(|()| outcome)
        });
        let is_noticed = matches!(&outcome, Some(Err(found)) if found.starts_with(objection));
        assert!(is_noticed, "forgery {place}, of {objection}: {outcome:?}");
    }
}

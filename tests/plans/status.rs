//! `status`.

use serde_json::{Value, json};

use crate::support::*;

fn lists(status: &Value) -> [String; 4] {
    ["needs_you", "needs_others", "running", "landed"].map(|list| column(&status[list], "number"))
}

#[apply(test!)]
fn it_says_what_needs_you_and_each_command_works() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    (0..5).for_each(|_| drop(req.create("")));
    req.create("--needs 4");
    world.as_agent("ann", &req).create("");
    wrk.sh("batonlog task reply 1 --status blocked --note 'Which page?'
        batonlog task reply 2 --status failed --note No
        echo new > a; batonlog task submit 3; batonlog task claim 4
        git checkout a; echo new > b; batonlog task submit 5");
    let commit = text(&req.json("task apply 5 --commit")["commit"]);
    let status = req.json("status");
    assert_eq!(lists(&status), ["1 2 3", "7", "4", "5"]);
    let unfinished =
        json!({"blocked": 1, "claimed": 1, "failed": 1, "open": 1, "ready": 1, "waiting": 1});
    assert_eq!(status["unfinished"], unfinished);
    let shown = req.ok("status");
    for said in
        ["Needs you: 3", "wrk: Which page?", "batonlog task retry 2", &commit[..7], "no runs"]
    {
        assert_has(&shown, said);
    }
    assert!(shown.lines().count() <= 30 && !shown.contains("$0"), "{shown}");
    assert_eq!(lists(&wrk.json("status"))[0], "7");
    assert_eq!(lists(&req.json("status --project other")), ["", "", "", ""]);
    assert_eq!(
        row(&req.json("status --limit 1")["counts"]["needs_you"], "count is_exact"),
        "3 true"
    );

    for task in status["needs_you"].as_array().unwrap() {
        req.sh(&text(&task["next"]));
    }
    assert_eq!([2, 3].map(|task| req.state(task)), ["open", "applied"]);
    assert_eq!(req.json("task status 1")["reason"], "answered");
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it moves the clock, and a hub keeps its own")]
fn the_period_bounds_what_landed_and_hides_nothing_unfinished() {
    let world = World::new();
    let (req, wrk) = world.pair();
    (0..2).for_each(|_| drop(req.create("")));
    wrk.sh("batonlog task reply 1 --status ready --note done; batonlog task claim 2");
    req.ok("task accept 1");
    req.ok("event append --type note --stream s --room r --status completed");
    assert_eq!(lists(&req.json("status")), ["", "", "2", "1"]);
    let later = req.minutes_later(3 * 24 * 60);
    assert_eq!(lists(&later.json("status")), ["2", "", "", ""]);
    assert_eq!(lists(&later.json("status --since yesterday"))[3], "");
    assert_eq!(lists(&later.json("status --since 4d"))[3], "1");
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it starts a hub of its own, to record the runs")]
fn it_adds_up_what_the_runs_cost_and_an_unknown_cost_is_not_zero() {
    let world = World::new();
    let req = world.agent("req");
    req.create("");
    let (hub, token) =
        (hub::Hub::start(&world.unnamed(), ""), hub::token(&world.unnamed(), "wrk", "agent"));
    for cost in [json!(1.5), json!(0.25), Value::Null] {
        let run = json!({"runner": "command", "duration_ms": 1, "cost_usd": cost});
        assert_eq!(hub.post("usage_record", &token, &json!({"task": "1", "run": run})).0, 200);
    }
    let status = req.json("status");
    assert_eq!(row(&status["usage"], "runs runs_without_cost cost_usd"), "3 1 1.75");
    assert_has(req.ok("status"), "$1.75 for 2 runs, and 1 run of unknown cost");
    assert_eq!(req.json("status --project other")["usage"]["runs"], 0);
}

#[apply(test!)]
#[only(Sqlite, because = "it starts its own hub")]
fn the_cost_of_a_very_busy_day_is_cut_unless_the_period_is_given() {
    let world = World::new();
    let req = world.agent("req");
    req.create("");
    let (hub, token) =
        (hub::Hub::start(&world.unnamed(), ""), hub::token(&world.unnamed(), "wrk", "agent"));
    let record = |cost: f64| {
        let run = json!({"runner": "command", "duration_ms": 1, "cost_usd": cost});
        assert_eq!(hub.post("usage_record", &token, &json!({"task": "1", "run": run})).0, 200);
    };
    record(1.5);
    req.write("many.md", (0..10_000).map(|n| format!("- t{n}\n")).collect::<String>());
    req.sh("batonlog plan many.md --name a; batonlog plan many.md --name b");
    record(0.25);
    assert_has(req.ok("status"), " UTC: $0.25");
    assert_has(req.ok("status --since 1d"), "Cost in that time: $1.75");
}

#[apply(test!)]
fn a_long_list_is_cut_and_says_so() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    wrk.write("many.md", (0..150).map(|n| format!("- t{n}\n  - to: ann\n")).collect::<String>());
    wrk.ok("plan many.md");
    let status = req.json("status");
    assert_eq!((&lists(&status)[0][..], &status["unfinished"]["open"]), ("1", &json!(151)));
    assert_has(wrk.ok("status"), "Needs you: at least ");
    assert_eq!(
        row(&wrk.json("status --limit 200")["counts"]["needs_you"], "count is_exact"),
        "151 true"
    );
}

#[apply(test!)]
#[only(Sqlite, because = "it is about the store's directory")]
fn it_creates_no_store() {
    let world = World::new();
    let shell = world.unnamed().env("BATONLOG_STORE", "");
    assert_has(shell.ok("status"), "Needs you: nothing");
    assert_eq!(shell.sh("ls -A ~"), ".gitconfig");
}

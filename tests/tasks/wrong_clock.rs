//! One command runs under a clock that is a day ahead, and so the log's time stands still.

use serde_json::Value;

use crate::support::*;

only!(Sqlite | Postgres, because = "it moves the clock, and a hub keeps its own");

const DAY: i64 = 24 * 60;
const NOTE: &str = "event append --type note --stream s --room r";

/// A task's reason, whether it is stuck, and its age in minutes.
fn status(shell: &Shell, task: u64) -> String {
    let status = shell.json(&format!("task status {task}"));
    let listed = shell.json("task list --stuck");
    let is_listed = listed["tasks"].as_array().unwrap().iter().any(|it| it["number"] == task);
    assert_eq!(status["stuck"], is_listed);
    let minutes = (status["for_ms"].as_i64().unwrap() + 30_000) / 60_000;
    format!("{} {minutes}", row(&status, "reason stuck"))
}

fn minutes_between(earlier: &Value, later: &Value) -> i64 {
    let [earlier, later] = [earlier, later].map(|it| text(it).parse::<jiff::Timestamp>().unwrap());
    (later.as_second() - earlier.as_second() + 30) / 60
}

fn listen(world: &World, name: &str) -> Running {
    let watcher = world.agent(name).spawn("watch --follow --type nothing");
    world.await_listening(name, true);
    watcher
}

#[apply(test!)]
fn tasks_from_before_during_and_after_the_wrong_write_age_by_the_clock() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let _listeners = ["req", "wrk"].map(|name| listen(&world, name));
    req.create("");
    req.minutes_later(DAY).create("");
    assert_eq!([1, 2].map(|task| status(&req, task)), ["unclaimed false 0"; 2]);
    assert_eq!(status(&req.minutes_later(20), 2), "unclaimed true 20");

    req.minutes_later(2).create("");
    req.minutes_later(2).create("");
    wrk.minutes_later(30).ok("task reply 4 --status ready --note done");
    let at = |minutes| [1, 2, 3, 4].map(|task| status(&req.minutes_later(minutes), task));
    assert_eq!(
        at(40),
        ["unclaimed true 40", "unclaimed true 38", "unclaimed true 38", "awaiting_review false 10"]
    );
    assert_eq!(at(50)[3], "awaiting_review true 20");
    assert_has(req.minutes_later(50).ok("task history 4"), "20m ago");

    assert!(world.events().is_sorted_by_key(|event| text(&event["created_at"])));
    req.ok("verify");
    req.ok("export --out log.jsonl");
    let copy = req.env("BATONLOG_STORE", world.root.join("copy")).minutes_later(50);
    copy.ok("import log.jsonl");
    assert_eq!(status(&copy, 4), "awaiting_review true 20");
}

#[apply(test!)]
fn a_task_whose_age_cannot_be_told_is_not_hidden() {
    let world = World::new();
    let req = world.agent("req");
    req.minutes_later(DAY).create("");
    let _listener = listen(&world, "wrk");
    assert_eq!(status(&req, 1), "unclaimed true 0");
    assert_has(req.ok("task status 1"), "its true age is unknown");
}

#[apply(test!)]
fn a_lease_from_the_wrong_clock_shows_as_stuck_and_then_runs_by_the_clock() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let created_at = req.create("")["created_at"].clone();
    wrk.minutes_later(DAY).ok("task claim 1 --lease 10m");
    assert_eq!(status(&req.minutes_later(5), 1), "in_progress false 5");
    assert_eq!(status(&req.minutes_later(20), 1), "in_progress true 20");

    req.minutes_later(20).ok(NOTE);
    let ends_at = &req.minutes_later(25).json("task get 1")["lease_expires_at"];
    assert_eq!(minutes_between(&created_at, ends_at), 30);
    assert_eq!(status(&req.minutes_later(45), 1), "lease_expired true 15");
}

#[apply(test!)]
fn agents_are_last_seen_by_the_clock_and_selecting_by_time_warns() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let start = req.create("")["created_at"].clone();
    let by_time =
        ["task list --at", "task get 1 --at", "replay --since", "event list --since-created-at"]
            .map(|option| format!("{option} {}", text(&start)));
    assert!(by_time.iter().all(|line| req.json(line).get("warnings").is_none()));

    req.minutes_later(DAY).ok(NOTE);
    wrk.minutes_later(5).ok(NOTE);
    let agents = req.minutes_later(60).json("agents");
    let seen = [0, 1].map(|at| minutes_between(&start, &agents["agents"][at]["last_seen_at"]));
    assert_eq!(seen, [5, 5]);
    for line in &by_time {
        assert_has(&req.json(line)["warnings"], "24h ahead of the clock");
    }
    assert_eq!(req.json("replay --since 1").get("warnings"), None);
}

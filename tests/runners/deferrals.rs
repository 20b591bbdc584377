//! A vendor's limit, outage or sign-out: the task loses nothing, and the worker pauses.

use serde_json::json;

use super::stage::{Stage, outcome, printing, replaying, reporting, work_line};
use crate::support::{
    stand_in::{stand_in, with_program},
    *,
};

#[apply(test!)]
fn when_claude_runs_out_it_pauses_and_codex_goes_on_from_its_work() {
    let stage = Stage::new("--to-agent wrk --to-agent other --max-attempts 1");
    stage.req.create("");
    let claude = with_program(&stage.wrk, "claude", &replaying("claude/limit"));
    let mut worker = claude.spawn(&work_line("--runner claude --allow-edits"));
    let report = worker.lines().next().unwrap();
    let until = text(&report["run"]["paused_until"]);
    assert_eq!(stage.reason(), "vendor_limit");
    assert_has(stage.req.ok("task status 1"), &format!("wrk is paused until {until}"));
    assert_eq!(row(&stage.pause_of("wrk"), "trouble until"), format!("limit {until}"));
    assert_has(stage.req.ok("agents"), &format!("Paused by a usage limit until {until} (in 31d)"));

    let other = stage.world.as_agent("other", &stage.wrk);
    let codex =
        with_program(&other, "codex", "cat > ~/brief; echo \"$@\" > ~/args; cp b.txt c.txt");
    let report = codex.run(&work_line("--once --runner codex")).exits(0).json();
    assert_eq!(outcome(&report), "delivered b.txt c.txt");
    assert_eq!(row(&report, "number attempt holder"), "1 1 other");
    assert_has(stage.home("brief"), "already in your directory");
    assert!(!stage.home("args").contains("resume"));
    assert_eq!(row(&report["usage"], "runs runs_without_cost cost_usd"), "2 1 0.0069");

    // The paused worker has seen all of that, and has not started on the next task.
    worker.signal(libc::SIGTERM);
    assert_has(worker.finish().exits(143).stderr, &format!("Nothing is claimed until {until}"));
    assert_eq!(stage.req.effects(2), "requested");
}

#[apply(test!)]
fn a_worker_goes_on_at_the_stated_time_with_the_work_so_far() {
    let stage = Stage::new("--max-attempts 1");
    let not_now = reporting(json!({"retry_after_s": 2}));
    let script =
        format!("if [ -e b.txt ]; then touch c.txt; else touch b.txt; {not_now} exit 75; fi");
    let mut worker = stage.wrk.spawn(&work_line(&stand_in(&script)));
    let reports: Vec<_> = worker.lines().take(2).collect();
    assert_eq!(outcome(&reports[0]), "deferred b.txt");
    assert_eq!(outcome(&reports[1]), "delivered b.txt c.txt");
    // The log's own times show the pause, which a slow machine only makes longer.
    let events = stage.world.events();
    let claim = events.iter().rfind(|event| event["effect"] == "claimed").unwrap();
    assert!(text(&claim["created_at"]) >= text(&reports[0]["run"]["resets_at"]));
    assert!(stage.pause_of("wrk").is_null());
    assert_eq!(stage.format(), 1);
}

#[apply(test!)]
fn a_worker_stops_after_five_deferrals_in_a_row_with_no_stated_end() {
    let stage = Stage::new("--max-attempts 1");
    stage.req.create("--max-attempts 1");
    // The fifth run succeeds, which starts the count again.
    let script = "echo run >> ~/runs; [ $(wc -l < ~/runs) = 5 ] || exit 75; touch b.txt";
    let ended = stage.wrk.run(&work_line(&format!("--back-off 1ms {}", stand_in(script)))).exits(1);
    assert_eq!(stage.home("runs").lines().count(), 10);
    assert_has(ended.stdout.lines().last().unwrap(), "could not work 5 times in a row");
    assert_eq!(stage.req.state(1), "ready");
    let status = stage.req.json("task status 2");
    assert_eq!(row(&status, "state attempt reason stuck"), "open 0 vendor_limit true");
    stage.world.await_listening("wrk", false);
    assert_has(stage.req.ok("agents"), "Stopped by a usage limit");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
fn several_jobs_stop_too_and_let_a_running_one_finish() {
    let stage = Stage::new("");
    (0..2).for_each(|_| drop(stage.req.create("")));
    let script =
        "[ $BATONLOG_TASK = 1 ] || exit 75; until [ -e ~/go ]; do sleep 0.05; done; touch b.txt";
    let mut worker =
        stage.wrk.spawn(&work_line(&format!("--jobs 3 --back-off 1ms {}", stand_in(script))));
    let mut reports = worker.lines();
    let deferred = reports.by_ref().take_while(|it| !it["run"]["paused_until"].is_null()).count();
    assert!(deferred >= 4, "{deferred}");
    stage.wrk.sh("touch ~/go");
    assert!(reports.any(|report| report["code"] == "launch_refused"));
    assert_eq!(stage.req.state(1), "ready");
}

#[apply(test!)]
fn a_launch_is_deferred_too_and_the_next_one_has_the_work() {
    let stage = Stage::new("");
    let launch = |script| format!("task launch 1 --workspace . {}", stand_in(script));
    let printed = stage.wrk.run(&launch("echo two > a.txt; exit 75")).exits(2).stdout;
    assert_has(&printed, "at the cost of no attempt");
    stage.wrk.sh("git stash -q");
    let report = stage.wrk.json(&launch("grep two a.txt"));
    assert_eq!(
        (outcome(&report), row(&report, "attempt result")),
        ("delivered a.txt".into(), "1 two".into())
    );
}

#[apply(test!)]
fn a_queue_entry_is_deferred_with_its_changes_attached() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    req.ok("queue create --type count --description Count");
    let once = |script| work_line(&format!("--once --queue {}", stand_in(script)));
    let report = wrk.run(&once("touch b.txt; exit 75")).exits(2).json();
    assert_eq!(row(&report, "state attempt"), "open 0");
    assert_eq!(row(&report["run"], "changes_in_log"), "true");
    let report = wrk.run(&once("echo 'BLOCKED: Count what?'")).exits(0).json();
    assert_eq!(format!("{} {}", outcome(&report), text(&report["state"])), "asked blocked");
    req.ok("task reply 1 --note Lines");
    assert_eq!(wrk.run(&once("echo 7")).exits(0).json()["state"], "completed");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
fn the_end_of_a_plans_limit_is_not_waited_for_while_claude_is_paid_beyond_it() {
    for (is_paid, expected) in [(true, "-"), (false, "2100-01-01T00:00:00.000Z")] {
        let info =
            json!({"status": "rejected", "resetsAt": 4_102_444_800_u64, "isUsingOverage": is_paid});
        let script = printing(&[
            json!({"type": "rate_limit_event", "rate_limit_info": info}),
            json!({"type": "result", "is_error": true, "api_error_status": 429}),
        ]);
        assert_eq!(
            text(&Stage::new("").work_as("claude", "", &script, 2)["run"]["resets_at"]),
            expected
        );
    }
}

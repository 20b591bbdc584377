//! Runs and workers that would otherwise wait for ever: a silent agent, output that nobody reads,
//! and a binary that is replaced.

use std::fs;

use serde_json::json;

use super::stage::{Stage, outcome, printing, work_line};
use crate::support::{
    stand_in::{await_pids, stand_in},
    *,
};

only!(Sqlite, because = "these tests are about child processes");

/// Long enough for a stand-in to print its events on a busy machine.
const IDLE: &str = "--idle-timeout 4s";

#[apply(test!)]
fn an_agent_that_has_finished_and_does_not_exit_is_delivered() {
    let finished = printing(&[json!({"type": "result", "is_error": false, "result": "Done"})]);
    let script = format!("touch b.txt\n{finished}sleep 600");
    let report = Stage::new("").work_as("claude", IDLE, &script, 0);
    assert_eq!(
        (outcome(&report), text(&report["result"])),
        ("delivered b.txt".into(), "Done".into())
    );
    assert_has(&report["run"]["reason"], "finished but did not exit");
}

#[apply(test!)]
fn a_turn_that_background_work_starts_must_be_finished_too() {
    let init = json!({"type": "system", "subtype": "init"});
    let result = |words: &str| {
        let used = json!({"m": {"costUSD": 0.5}});
        json!({"type": "result", "result": words, "model_usage_since_last_result": used})
    };
    let first = printing(&[init.clone(), result("Waiting for the tests"), init]) + "touch b.txt\n";
    assert_eq!(outcome(&Stage::new("").work_as("claude", "", &first, 1)), "crashed b.txt");
    let report = Stage::new("").work_as("claude", "", &(first + &printing(&[result("Done")])), 0);
    assert_eq!(
        (text(&report["result"]), &report["usage"]["cost_usd"]),
        ("Done".into(), &json!(1.0))
    );
}

#[apply(test!)]
fn silence_in_a_tool_is_the_tasks_fault_and_silence_before_an_answer_is_not() {
    let item = json!({"type": "command_execution", "command": "make"});
    let [started, completed] = ["item.started", "item.completed"]
        .map(|kind| printing(&[json!({"type": kind, "item": item})]));
    for (runner, printed, exit, expected) in [
        ("codex", started.clone(), 1, "timed_out"),
        ("codex", started + &completed, 2, "deferred"),
        ("command", String::new(), 1, "timed_out"),
    ] {
        let report = Stage::new("").work_as(runner, IDLE, &(printed + "sleep 600"), exit);
        assert_eq!(outcome(&report), expected);
    }
}

#[apply(test!)]
fn an_agent_that_keeps_trying_an_unreachable_vendor_is_deferred() {
    let message = "Reconnecting... waiting for network (Connection failed: error sending request)";
    let retry = printing(&[json!({"type": "error", "message": message})]);
    let report =
        Stage::new("").work_as("codex", IDLE, &format!("while sleep 0.2; do {retry} done"), 2);
    assert_has(&report["run"]["reason"], "waiting for network");
}

#[apply(test!)]
fn an_agent_that_exits_0_in_the_middle_of_its_turn_delivers_nothing() {
    let step = json!({"type": "step_finish", "part": {"reason": "tool-calls"}});
    let report = Stage::new("").work_as("opencode", "", &(printing(&[step]) + "touch b.txt"), 1);
    assert_eq!(outcome(&report), "crashed b.txt");
    assert_has(&report["run"]["reason"], "did not finish its turn");
}

#[apply(test!)]
fn work_goes_on_and_can_be_stopped_when_nobody_reads_its_output() {
    let stage = Stage::new("");
    stage.req.create("");
    stage.req.create("");
    // The first run fills the pipe of stderr. The third has a report that does not fit in stdout's.
    let script = "touch b.txt; case $BATONLOG_TASK in
        1) seq 100000 >&2;;
        3) seq 30000; touch ~/pids; sleep 600;;
    esac";
    let mut worker = stage.wrk.spawn(&work_line(&stand_in(script)));
    stage.req.ok("task wait 2 --state ready");
    await_pids(&stage.world);
    worker.signal(libc::SIGTERM);
    eventually("work exits", || worker.child.try_wait().unwrap().is_some());
    assert_eq!(worker.child.wait().unwrap().code(), Some(143));
    assert_eq!(stage.req.effects(3), "requested claimed released opened");
}

#[apply(test!)]
fn work_survives_an_upgrade_that_removes_its_file() {
    let stage = Stage::new("");
    stage.wrk.sh(&format!("cd; mkdir 1; cp {BINARY} 1; ln -s 1/batonlog link"));
    let line = format!("exec ~/link {}", work_line(&stand_in("touch b.txt")));
    let mut worker = stage.wrk.spawn_sh(&line);
    let mut reports = worker.lines();
    assert_eq!(outcome(&reports.next().unwrap()), "delivered b.txt");
    stage.wrk.sh(&format!("ln -sf {BINARY} ~/link"));
    fs::remove_dir_all(stage.world.root.join("home/1")).unwrap();
    stage.req.create("");
    assert_eq!(outcome(&reports.next().unwrap()), "delivered b.txt");
}

#[apply(test!)]
fn claude_is_in_a_tool_until_all_of_its_calls_have_ended() {
    let [call, result] =
        [("assistant", "tool_use"), ("user", "tool_result")].map(|(kind, block)| {
            printing(&[json!({"type": kind, "message": {"content": [{"type": block}]}})])
        });
    for (results, exit, expected) in [(1, 1, "timed_out"), (2, 2, "deferred")] {
        let script = call.repeat(2) + &result.repeat(results) + "exec sleep 600";
        assert_eq!(outcome(&Stage::new("").work_as("claude", IDLE, &script, exit)), expected);
    }
}

#[apply(test!)]
fn an_error_that_a_subagent_of_opencode_met_counts_only_if_silence_follows() {
    let started = printing(&[json!({"type": "step_start", "sessionID": "ses_1"})]);
    let error = r#"level=ERROR message="stream error" session.id=ses_2 error.error="Overloaded""#;
    let erred = format!("[ $1 = run ] || exit; {started} sleep 1; echo '{error}' >&2\n");
    let finished = printing(&[json!({"type": "step_finish", "part": {"reason": "stop"}})]);
    let goes_on =
        format!("for _ in 1 2 3 4 5 6; do sleep 1; echo >&2; done; touch b.txt\n{finished}");
    for (rest, exit, expected) in [(&*goes_on, 0, "delivered b.txt"), ("sleep 600", 2, "deferred")]
    {
        let report = Stage::new("").work_as("opencode", IDLE, &format!("{erred}{rest}"), exit);
        assert_eq!(outcome(&report), expected);
    }
}

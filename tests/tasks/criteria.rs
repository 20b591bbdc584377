//! A task is accepted only once its criteria have passed on the delivered patch.

use serde_json::json;

use super::criteria_fixture::{GOOD, delivered};
use crate::support::*;

#[apply(test!)]
fn the_gate_lists_what_is_missing_failing_or_stale_and_opens_when_all_pass() {
    let world = World::new();
    let (req, wrk) =
        delivered(&world, &format!("--criterion 'It reads well' {GOOD} --criterion 'It is fast'"));
    assert_eq!(column(&req.json("task get 1")["criteria"], "check"), "- grep -qx good a -");
    req.ok("task verdict 1 --pass ac1");
    wrk.ok("task submit 1");
    req.write("../shot.png", b"\x89PNG");
    req.ok("task verdict 1 --fail AC3 --note 'Too slow' --attach ../shot.png");

    let refusal = req.fails("task apply 1", 3, "criteria_not_met");
    assert_has(&refusal["error"], "AC1 is stale, AC2 is missing, AC3 is failing");
    assert_eq!(
        column(&refusal["criteria"], "command"),
        "batonlog task verdict 1 --pass AC1 batonlog task verify 1 batonlog task retry 1"
    );
    req.fails("task accept 1", 3, "criteria_not_met");
    let status = req.run("task validate 1 --json").exits(1).json();
    assert_eq!(row(&status, "evidence_overall_status verdict_overall_status"), "UNKNOWN FAIL");
    assert_eq!(
        status["non_pass_criteria"][2],
        json!({"id": "AC3", "status": "FAIL", "reason": "Too slow"})
    );
    assert_eq!(req.json("task status 1")["non_pass_criteria"], status["non_pass_criteria"]);

    let verified = req.run("task verify 1 --json").exits(0);
    assert_has(&verified.stderr, "AC2: grep -qx good a");
    let (task, verdict) = (verified.json(), verified.json()["criteria"][1]["verdict"].clone());
    assert_eq!(
        (row(&verdict, "status exit_code by"), &verdict["delivery"], &verdict["tree"]),
        ("PASS 0 req".into(), &task["delivery"], &task["patch"]["tree"])
    );
    assert_eq!(req.read("a"), "bad\n");
    world.agent("reviewer").ok("task verdict 1 --pass AC1,AC3");
    req.ok("task validate 1");
    req.ok("task apply 1");
    assert!(world.events().last().unwrap()["detail"].get("forced").is_none());
}

#[apply(test!)]
fn a_second_patch_makes_the_verdict_stale_for_commands_and_raw_events() {
    let world = World::new();
    let (req, wrk) = delivered(&world, &format!("{GOOD} --id t"));
    req.ok("task verify 1");
    wrk.write("a", "broken\n");
    let second = text(&wrk.json("task submit 1")["delivery"]);
    for line in [
        "task apply 1",
        &format!("event ack {second} --status applied"),
        &format!("event ack {second} --status completed"),
    ] {
        assert_eq!(req.fails(line, 3, "criteria_not_met")["criteria"][0]["standing"], "stale");
    }
    let forged = req.json(r#"event append --type task.verdict --stream s --room r --correlation-id t --metadata '{"AC1":"PASS"}'"#);
    assert_eq!(forged["effect"], json!(null));
    req.run("task validate 1").exits(1);
    assert_eq!(req.read("a"), "bad\n");
}

#[apply(test!)]
fn the_workers_own_pass_is_only_evidence_so_apply_needs_force() {
    let world = World::new();
    let (req, wrk) = delivered(&world, GOOD);
    assert_has(&wrk.json("task verify 1")["warnings"], "evidence");
    wrk.ok("task verdict 1 --pass AC1");
    assert_eq!(
        row(&req.json("task status 1"), "evidence_overall_status verdict_overall_status"),
        "PASS UNKNOWN"
    );
    req.fails("task apply 1", 3, "criteria_not_met");
    world.as_admin(&req).ok("task apply 1 --force");
    assert_eq!(world.events().last().unwrap()["detail"]["forced"], true);
    assert_has(req.ok("task history 1"), "forced");
}

#[apply(test!)]
fn a_retry_puts_failing_criteria_and_their_output_in_the_next_brief() {
    let world = World::new();
    let (req, wrk) =
        delivered(&world, "--check true --check 'echo expected 5, got $((1+2)) >&2; exit 7'");
    assert_has(req.run("task verify 1").exits(1).stdout, "expected 5, got 3");
    req.ok("task retry 1");
    let brief = wrk.ok("task claim 1");
    assert_has(&brief, "AC2 failed when req judged it");
    assert_has(&brief, "exited 7");
    assert_has(&brief, "expected 5, got 3");
    assert_eq!(column(&wrk.json("task get 1")["criteria"], "standing"), "stale stale");
}

#[apply(test!)]
fn bad_verdicts_are_refused() {
    let world = World::new();
    let (req, _) = delivered(&world, "--criterion c");
    req.create(GOOD);
    let events = world.events();
    assert_has(
        &req.fails("task verdict 1 --pass AC2", 1, "invalid_input")["error"],
        "no criterion 'AC2': it has only AC1",
    );
    req.fails("task verdict 1 --pass AC1 --fail AC1", 1, "invalid_input");
    req.fails("task verdict 1", 1, "usage");
    assert_has(&req.fails("task verify 1", 1, "invalid_input")["error"], "no checks");
    req.fails("task verdict 2 --pass AC1", 3, "wrong_state");
    req.fails("task verify 2", 3, "wrong_state");
    req.fails("task create --to-agent w --goal g --done d --check ''", 1, "invalid_input");
    assert_eq!(world.events(), events);
}

#[apply(test!)]
fn a_pass_on_a_merge_that_was_not_applied_is_stale() {
    let world = World::new();
    let (req, _) = delivered(&world, "--check 'test -e helper' --criterion nice");
    req.write("helper", "");
    req.fails("task apply 1 --verify", 3, "criteria_not_met");
    req.ok("task verdict 1 --pass AC2");
    assert_has(&req.fails("task apply 1 --commit", 3, "criteria_not_met")["error"], "AC1 is stale");
    req.sh("batonlog task apply 1 --verify > apply.log 2>&1; batonlog task validate 1");
}

#[apply(test!)]
fn a_replayed_verify_does_not_cover_a_later_patch() {
    let world = World::new();
    let (req, wrk) = delivered(&world, &format!("{GOOD} --criterion c"));
    req.ok("task verdict 1 --fail AC2");
    req.ok("task verify 1 --key k");
    assert_eq!(row(&req.json("task verify 1 --key k"), "passed replayed"), "true true");
    wrk.sh("echo broken > a; batonlog task submit 1");
    req.fails("task verify 1 --key k", 3, "stale_delivery");

    wrk.run("task verify 1").exits(1);
    req.ok("task retry 1");
    assert_eq!(column(&wrk.json("task claim 1")["failures"], "by"), "wrk req");
}

//! When an agent goes on with its earlier session, and when it starts a new one.

use serde_json::json;

use super::stage::{Stage, outcome, printing};
use crate::support::*;

only!(Sqlite, because = "these tests are about child processes");

/// A Claude Code that is too old to report a run's own cost.
fn claude(work: &str, session_cost: f64, message: &str) -> String {
    let init = json!({"type": "system", "subtype": "init", "session_id": "s-1"});
    let said = json!({"type": "assistant", "message": {"content": []}});
    let result = json!({"type": "result", "result": message, "total_cost_usd": session_cost});
    format!("echo \"$@\" >> ~/runs\n{}{work}", printing(&[init, said, result]))
}

/// For each run, whether it was told to resume.
fn resumes(stage: &Stage) -> Vec<bool> {
    stage.home("runs").lines().map(|args| args.contains("--resume s-1")).collect()
}

#[apply(test!)]
fn an_answered_question_resumes_and_a_total_is_not_charged_twice() {
    let stage = Stage::new("");
    stage.work_as("claude", "", &claude("", 1.0, "BLOCKED: Which?"), 0);
    stage.req.ok("task reply 1 --note That");
    stage.work_as("claude", "", &claude("touch b.txt", 1.5, "Done"), 0);
    stage.req.ok("task retry 1 --keep");
    let report = stage.work_as("claude", "", &claude("touch c.txt", 1.75, "Done"), 0);
    assert_eq!(resumes(&stage), [false, true, true]);
    assert_eq!(row(&report["usage"], "runs cost_usd"), "3 1.75");
}

#[apply(test!)]
fn a_session_whose_changes_are_not_in_the_directory_is_not_resumed() {
    let stage = Stage::new("");
    stage.work_as("claude", "", &claude("touch b.txt", 1.0, "Done"), 0);
    stage.req.ok("task retry 1");
    stage.work_as("claude", "", &claude("touch b.txt", 1.0, "Done"), 0);
    stage.req.ok("task retry 1 --keep");
    stage.work_as("claude", "", &claude("touch c.txt; exit 1", 2.0, "Done"), 1);
    let report = stage.work_as("claude", "", &claude("touch c.txt", 1.0, "Done"), 0);
    assert_eq!(resumes(&stage), [false, false, true, false]);
    assert_eq!(row(&report["usage"], "runs cost_usd"), "4 4.0");
}

#[apply(test!)]
fn a_session_that_is_gone_is_replaced_within_the_same_attempt() {
    let stage = Stage::new("");
    stage.work_as("claude", "", &claude("touch b.txt", 1.0, "Done"), 0);
    stage.req.ok("task retry 1 --keep");
    let gone =
        printing(&[json!({"type": "result", "is_error": true, "errors": ["No conversation"]})]);
    let script = format!("case \"$*\" in *--resume*) {gone} exit 1;; esac\n");
    let report = stage.work_as("claude", "", &(script + &claude("touch c.txt", 2.0, "Done")), 0);
    assert_eq!(outcome(&report), "delivered b.txt c.txt");
    assert_eq!(
        format!("{} {}", report["run"]["resumed"], report["usage"]["cost_usd"]),
        "false 3.0"
    );
}

#[apply(test!)]
fn opencode_does_not_resume_in_another_directory_and_nothing_resumes_read_only() {
    let stage = Stage::new("");
    stage.replay("opencode/edit", "--allow-edits", 0);
    stage.req.ok("task retry 1 --keep");
    assert_eq!(stage.replay("opencode/edit", "--allow-edits", 0)["run"]["resumed"], false);

    let stage = Stage::new("");
    stage.replay("claude/edit", "--allow-edits", 0);
    stage.req.ok("task retry 1 --keep");
    // The kept changes are in its directory, and are not taken for its own.
    let report = stage.replay("claude/read-only", "--read-only", 0);
    assert_eq!(row(&report["run"], "outcome resumed"), "answered false");
}

//! What batonlog makes of the output of the real agent programs.
//!
//! In each fixture the stand-in model said that every reply took 4,000 tokens in, 3,000 of them
//! cached, and 200 out. At the prices of the model that Claude Code and opencode asked for, that is
//! $0.0069.

use serde_json::Value;

use super::stage::{Stage, outcome};
use crate::support::*;

only!(Sqlite, because = "these tests are about child processes");

const PROGRAMS: [&str; 7] =
    ["claude", "codex", "opencode", "acp-claude", "acp-codex", "acp-gemini", "acp-opencode"];
/// Long enough for a stand-in to print its events on a busy machine.
const SOON: &str = "5s";

fn allowing_tests(program: &str) -> &'static str {
    if program.starts_with("acp") { "--allow-edits --allow-commands" } else { "--allow-edits" }
}

fn usage(report: &Value) -> String {
    let figures = ["cost_usd", "input_tokens", "cached_input_tokens", "output_tokens"];
    figures.map(|name| text(&report["run"]["usage"][name])).join(" ")
}

#[apply(test!)]
fn an_edit_and_a_test_run_are_delivered_with_their_usage() {
    let expected = [
        "claude-sonnet-4-5 0.0207 12000 9000 600",
        "stand-in - 12000 9000 600",
        "- 0.0207 12000 9000 600",
        "claude-sonnet-4-5 0.0207 12000 9000 600",
        "stand-in - 12000 9000 600",
        "gemini-2.5-pro - 12000 9000 600",
        // Over this protocol, opencode gives the tokens of its last request only.
        "anthropic/claude-sonnet-4-5 0.0207 4000 3000 200",
    ];
    for (program, expected) in PROGRAMS.into_iter().zip(expected) {
        let report = Stage::new("").replay(&format!("{program}/edit"), allowing_tests(program), 0);
        assert_eq!(outcome(&report), "delivered b.txt tested.txt", "{program}");
        assert_eq!(report["result"], "Done.", "{program}");
        assert_eq!(format!("{} {}", text(&report["run"]["model"]), usage(&report)), expected);
    }
}

#[apply(test!)]
fn a_resumed_session_is_charged_only_for_what_is_new() {
    for (program, own, total) in [
        ("claude", "0.0138 8000 6000 400", "2 0.0345 20000"),
        ("codex", "- 8000 6000 400", "2 - 20000"),
        ("opencode", "0.0138 8000 6000 400", "2 0.0345 20000"),
    ] {
        let stage = Stage::new("");
        // With a project file the worktree is reused.
        if program == "opencode" {
            stage.wrk.write("batonlog.toml", "");
        }
        stage.replay(&format!("{program}/edit"), "--allow-edits", 0);
        stage.req.ok("task retry 1 --keep --note 'Add c.txt too'");
        let report = stage.replay(&format!("{program}/resume"), "--allow-edits", 0);
        assert_eq!(outcome(&report), "delivered b.txt c.txt tested.txt");
        assert_eq!((usage(&report), report["run"]["resumed"] == true), (own.into(), true));
        assert_eq!(row(&report["usage"], "runs cost_usd input_tokens"), total);
        assert_has(stage.home("brief"), &format!("is now {},", text(&report["run"]["workspace"])));
        assert_has(stage.home("brief"), "Add c.txt too");
    }
}

#[apply(test!)]
fn an_agent_goes_on_after_a_refusal_and_the_requester_is_told_of_it() {
    for (program, tools) in [
        ("claude", "Bash, Write"),
        ("opencode", "write"),
        ("acp-claude", "execute, edit"),
        ("acp-gemini", "execute"),
    ] {
        let report = Stage::new("").replay(&format!("{program}/refusal"), "--allow-edits", 0);
        assert_eq!(outcome(&report), "delivered b.txt");
        let note = format!("Done.\n\n[From batonlog: It was not permitted to use {tools}.]");
        assert_eq!(report["result"], note);
    }
    let report = Stage::new("").replay("codex/refusal", "--allow-edits", 0);
    assert_eq!(outcome(&report), "delivered b.txt");
}

#[apply(test!)]
fn a_read_only_run_is_an_answer() {
    for program in PROGRAMS {
        let report = Stage::new("").replay(&format!("{program}/read-only"), "--read-only", 0);
        assert_eq!(outcome(&report), "answered", "{program}");
        assert_eq!(row(&report, "state result"), "ready Done.");
        assert!(report["last_run"]["session"].is_null());
    }
}

#[apply(test!)]
fn a_limit_gives_the_attempt_back_and_keeps_the_work() {
    let expected = [
        ("limit 2100-01-01T00:00:00.000Z", "0.0069 4000 3000 200"),
        ("limit 2100-01-01T00:01:00.000Z", "- 4000 3000 200"),
        ("limit -", "0.0069 4000 3000 200"),
        ("limit 2100-01-01T00:00:00.000Z", "0.0069 - - -"),
        ("limit 2100-01-01T00:01:00.000Z", "- - - -"),
        ("limit -", "- - - -"),
        // Over this protocol, opencode waits out a limit in silence.
        ("outage -", "0.0069 - - -"),
    ];
    for (program, (trouble, used)) in PROGRAMS.into_iter().zip(expected) {
        let waits = if program.ends_with("opencode") { SOON } else { "1h" };
        let options = format!("--allow-edits --idle-timeout {waits}");
        let report = Stage::new("").replay(&format!("{program}/limit"), &options, 2);
        assert_eq!(outcome(&report), "deferred b.txt", "{program}");
        assert_eq!(row(&report["run"], "trouble resets_at"), trouble, "{program}");
        assert_eq!(usage(&report), used, "{program}");
        assert_eq!(row(&report, "state attempt"), "open 0");
        assert_eq!(report["kept"]["patch"]["artifact_id"], report["run"]["partial_patch"]);
    }
}

#[apply(test!)]
fn an_outage_or_a_sign_out_costs_nothing() {
    for program in &PROGRAMS[..6] {
        for (scene, trouble) in [("outage", "outage"), ("signed-out", "signed_out")] {
            // Gemini tries again in silence, so nothing shows that its request was refused.
            let is_silent = (*program, scene) == ("acp-gemini", "outage");
            let (waits, used) = if is_silent { (SOON, "- - - -") } else { ("1h", "0.0 0 0 0") };
            let options = format!("--idle-timeout {waits}");
            let report = Stage::new("").replay(&format!("{program}/{scene}"), &options, 2);
            let found = format!("{} {}", row(&report["run"], "trouble resets_at"), usage(&report));
            assert_eq!(found, format!("{trouble} - {used}"), "{program}");
            assert_eq!(row(&report, "state attempt"), "open 0");
        }
    }
}

#[apply(test!)]
fn a_request_that_the_vendor_rejects_uses_an_attempt() {
    for program in PROGRAMS {
        let report = Stage::new("").replay(&format!("{program}/bad-request"), "", 1);
        assert_eq!(format!("{} {}", outcome(&report), report["attempt"]), "crashed 1", "{program}");
        assert_has(&report["run"]["reason"], "Something is wrong");
    }
}

#[apply(test!)]
fn a_run_that_is_stopped_keeps_what_is_known_of_its_usage() {
    for (program, used) in [
        ("claude", "0.0138 8000 6000 400"),
        ("codex", "- 8000 6000 400"),
        ("opencode", "0.0069 4000 3000 200"),
        ("acp-claude", "0.0138 - - -"),
        ("acp-codex", "- 8000 6000 400"),
        ("acp-gemini", "- - - -"),
        ("acp-opencode", "0.0069 - - -"),
    ] {
        let options = format!("{} --timeout {SOON}", allowing_tests(program));
        let report = Stage::new("").replay(&format!("{program}/stopped"), &options, 1);
        assert_eq!((outcome(&report), usage(&report)), ("timed_out b.txt".into(), used.into()));
    }
}

#[apply(test!)]
fn a_run_ends_at_what_is_left_of_the_budget_and_the_task_waits_for_more() {
    for program in ["claude", "opencode"] {
        let stage = Stage::new("--budget-usd 0.01");
        let report = stage.replay(&format!("{program}/budget"), "--allow-edits", 2);
        assert_eq!(outcome(&report), "deferred b.txt");
        assert_eq!(row(&report["usage"], "runs cost_usd"), "1 0.0138");
        assert_eq!(row(&report, "state attempt"), "open 0");
        assert_eq!(stage.reason(), "over_budget");
        assert!(stage.pause_of("wrk").is_null());
    }
}

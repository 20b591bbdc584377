//! Recording what each run used, however it ended.

use serde_json::json;

use super::stage::{Stage, outcome, printing, reporting, work_line};
use crate::support::{stand_in::stand_in, *};

#[apply(test!)]
fn every_kind_of_run_is_recorded_once() {
    let used = json!({"cost_usd": 0.25, "input_tokens": 30, "output_tokens": 4, "model": "m-1"});
    let own = format!("touch b.txt; {BINARY} task");
    for (script, exit, expected) in [
        ("touch b.txt".to_owned(), 0, "delivered b.txt"),
        ("exit 1".to_owned(), 1, "crashed"),
        ("exit 75".to_owned(), 2, "deferred"),
        ("echo BLOCKED: Why?".to_owned(), 0, "asked"),
        (format!("{own} submit 1 --note Mine"), 0, "self_answered b.txt"),
        (format!("{own} release 1"), 1, "gave_up b.txt"),
        (format!("{own} release 1; {BINARY} task claim 1; sleep 600"), 3, "withdrawn b.txt"),
    ] {
        let stage = Stage::new("");
        let report = stage.work_as("command", "", &(reporting(used.clone()) + &script), exit);
        assert_eq!(outcome(&report), expected);
        let sum =
            row(&report["usage"], "runs runs_without_cost cost_usd input_tokens output_tokens");
        assert_eq!(sum, "1 0 0.25 30 4", "{expected}");
        assert_eq!(row(&report["last_run"], "runner model by"), "agent m-1 wrk");
        assert_eq!(report["last_run"]["duration_ms"], report["run"]["duration_ms"]);
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
fn an_unknown_cost_is_never_zero() {
    let stage = Stage::new("--max-attempts 9");
    for (report, warning) in [
        (r#"{"cost_usd": -1}"#, "cost_usd in BATONLOG_REPORT is ignored: it is not a number"),
        (r#"{"cost_usd": "0.5"}"#, "cost_usd in BATONLOG_REPORT is ignored"),
        (r#"{"cost": 1}"#, "cost in BATONLOG_REPORT is ignored: it is not a field"),
        ("[1]", "is not one JSON object"),
    ] {
        let script = format!("echo '{report}' > $BATONLOG_REPORT");
        assert_has(&stage.work_as("command", "", &script, 1)["warnings"], warning);
    }
    let report = stage.work_as("command", "", "mkfifo $BATONLOG_REPORT", 1);
    assert_has(&report["warnings"], "not a regular file");
    // opencode gives a cost of zero for a model whose price it does not know.
    let step = json!({"reason": "stop", "cost": 0, "tokens": {"input": 7, "output": 1}});
    let events = [json!({"type": "step_start"}), json!({"type": "step_finish", "part": step})];
    let report = stage.work_as("opencode", "", &printing(&events), 1);
    assert_eq!(row(&report["usage"], "runs runs_without_cost cost_usd input_tokens"), "6 6 - 7");
    assert_has(stage.req.ok("task get 1"), "6 runs of unknown cost");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
fn the_run_of_a_job_that_was_killed_counts_as_one_of_unknown_cost() {
    let stage = Stage::new("--max-attempts 1");
    let _worker = stage.wrk.spawn(&work_line(&stand_in("kill -9 $PPID")));
    let task = stage.req.json("task wait 1 --state failed");
    assert_eq!(row(&task["usage"], "runs runs_without_cost"), "1 1");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
fn what_the_subagents_of_opencode_spent_in_this_run_is_added() {
    let step = |cost: f64| json!({"reason": "stop", "cost": cost, "tokens": {"input": 10}});
    let message = |created_ms: u64| {
        let mut info = step(0.25);
        info["time"] = json!({"created": created_ms});
        json!({"info": info})
    };
    let export = printing(&[json!({"messages": [message(1), message(u64::MAX)]})]);
    let call = json!({"tool": "task", "state": {"metadata": {"sessionId": "ses_2"}}});
    let call = json!({"type": "tool_use", "part": call});
    let run = printing(&[call.clone(), call, json!({"type": "step_finish", "part": step(1.0)})]);
    for (export, used) in [(&*export, "1.25 20"), ("", "1.0 10")] {
        let script = format!("case \"$*\" in 'export ses_2') {export} ;; run*) {run} ;; esac");
        let report = Stage::new("").work_as("opencode", "", &script, 1);
        assert_eq!(row(&report["usage"], "cost_usd input_tokens"), used);
        assert_eq!(report["warnings"].to_string().contains("subagents"), export.is_empty());
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
fn a_model_that_claude_has_no_price_for_is_not_free() {
    for used in [json!({"outputTokens": 5, "costUSD": 0}), json!({"outputTokens": 5})] {
        let result = json!({"type": "result", "model_usage_since_last_result": {"m": used}});
        let report = Stage::new("").work_as("claude", "", &printing(&[result]), 1);
        assert_eq!(row(&report["usage"], "runs_without_cost cost_usd output_tokens"), "1 - 5");
    }
    let report = Stage::new("").work_as("command", "", &reporting(json!({"cost_usd": 1e-7})), 1);
    assert_eq!(report["usage"]["cost_usd"], 0.000001);
}

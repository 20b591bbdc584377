//! Prices, and the budgets of a task and of a day.

use serde_json::json;

use super::stage::{Stage, outcome, printing, reporting, work_line};
use crate::support::{
    stand_in::{stand_in, with_program},
    *,
};

/// An agent that notes the budget that it was told, spends two dollars, and then does `rest`.
fn spending(rest: &str) -> String {
    format!("echo $BATONLOG_BUDGET_USD >> ~/told\n{}{rest}", reporting(json!({"cost_usd": 2})))
}

#[apply(test!)]
fn no_run_starts_once_a_tasks_budget_is_reached_until_it_is_raised() {
    let stage = Stage::new("--budget-usd 3 --max-attempts 9");
    (0..2).for_each(|_| drop(stage.work_as("command", "", &spending("exit 1"), 1)));
    let refusal = stage.work_as("command", "", &spending(""), 3);
    assert_has(&refusal["error"], "has reached its budget of $3.00, with $4.00 for 2 runs");
    assert_has(&refusal["hint"], "task edit 1 --budget-usd");
    let launch = format!("task launch 1 --workspace . {}", stand_in(&spending("")));
    assert_eq!(stage.wrk.fails(&launch, 3, "wrong_state")["reason"], "over_budget");
    assert_eq!(stage.reason(), "over_budget");
    let notes = stage.req.ok("task history 1").matches("does not start a run").count();
    assert_eq!((stage.req.state(1), notes), ("open".into(), 1));

    stage.req.create("");
    let mut worker = stage.wrk.spawn(&work_line(&stand_in(&spending("touch b.txt"))));
    let mut reports = worker.lines();
    assert_eq!(reports.next().unwrap()["number"], 2);
    stage.req.ok("task edit 1 --budget-usd 4.5");
    assert_eq!(row(&reports.next().unwrap(), "number state"), "1 ready");
    assert_eq!(stage.home("told"), "3\n1\n\n0.5\n");
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it moves the clock, and a hub keeps its own")]
fn a_days_budget_covers_the_projects_runs_of_the_last_24_hours() {
    let mut stage = Stage::new("");
    stage.req.create("--budget-usd 9");
    stage.req.create("");
    stage.req.create("--project other");
    stage.wrk.write("batonlog.toml", "[budget]\nday_usd = 3\n");
    let script = spending("touch b.txt");
    let numbers =
        [0, 0, 0].map(|exit| stage.work_as("command", "", &script, exit)["number"].take());
    assert_eq!(numbers, [1, 2, 4]);
    stage.wrk = stage.wrk.minutes_later(23 * 60);
    assert_has(&stage.work_as("command", "", &script, 3)["error"], "budget of $3.00 a day");
    assert_eq!(stage.req.json("task status 3")["reason"], "over_budget");
    stage.wrk = stage.wrk.minutes_later(25 * 60);
    assert_eq!(stage.work_as("command", "", &script, 0)["number"], 3);
    assert_eq!(stage.home("told"), "3\n1\n3\n3\n");
}

#[apply(test!)]
fn three_runs_of_unknown_cost_reach_a_budget_until_it_is_raised() {
    let stage = Stage::new("--budget-usd 100 --max-attempts 9");
    for budget in [200, 300] {
        (0..3).for_each(|_| drop(stage.work_as("command", "", "exit 1", 1)));
        assert_has(&stage.work_as("command", "", "exit 1", 3)["error"], "3 runs of unknown cost");
        stage.req.ok(&format!("task edit 1 --budget-usd {budget}"));
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it is about the project file")]
fn under_a_budget_codex_needs_a_price() {
    let stage = Stage::new("--budget-usd 5");
    let refusal = stage.work_as("codex", "", "touch ~/ran", 1);
    assert_has(&refusal["error"], "task 1 is passed over: codex reports no cost");
    assert_has(stage.req.ok("task status 1"), "give the [[agent]] named wrk a price");
    // With a budget in the file, it does not even wait for a task.
    stage.wrk.write("batonlog.toml", "[budget]\nday_usd = 50\n");
    let codex = with_program(&stage.wrk, "codex", "touch ~/ran");
    codex.run(&work_line("--runner codex")).failed_with(1, "launch_refused");
    assert!(!stage.world.root.join("home/ran").exists());

    let price = "price = { input = 1.25, cached_input = 0.125, output = 10 }";
    stage.wrk.write("batonlog.toml", format!("[[agent]]\nname = 'wrk'\nrunner = 'codex'\n{price}"));
    // 3,000 tokens of fresh input, 9,000 of cached input and 600 of output.
    assert_eq!(stage.replay("codex/edit", "--allow-edits", 0)["usage"]["cost_usd"], 0.010875);
}

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
fn claude_gets_the_lower_of_two_budgets_and_the_users_own_uses_an_attempt() {
    let stage = Stage::new("--budget-usd 5");
    let result =
        json!({"type": "result", "subtype": "error_max_budget_usd", "total_cost_usd": 1.5});
    let script = format!("echo \"$@\" > ~/args\n{}exit 1", printing(&[result]));
    let report = stage.work_as("claude", "-- --max-budget-usd=1", &script, 1);
    assert_eq!(format!("{} {}", outcome(&report), report["attempt"]), "crashed 1");
    assert!(stage.home("args").ends_with("--verbose --max-budget-usd=1\n"));
    stage.work_as("claude", "-- --max-budget-usd 9", &script, 1);
    assert!(stage.home("args").ends_with("--max-budget-usd 9 --max-budget-usd 3.5\n"));
}

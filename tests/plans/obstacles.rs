//! What `status` says of the tasks that the merge queue, a budget or a vendor holds up.

use serde_json::Value;

use crate::{
    landing::fixture::{CHECK, deliver, land, shop},
    support::{stand_in::stand_in, *},
};

fn most_urgent(shell: &Shell) -> Value {
    shell.json("status")["needs_you"][0].take()
}

/// Runs `script` as the agent, with `report` as what it tells its launcher.
fn work_reporting(wrk: &Shell, report: &str, script: &str, exit: i32) {
    let agent = stand_in(&format!("echo '{report}' > $BATONLOG_REPORT; {script}"));
    wrk.run(&format!("work --once --repo . --accept-from req {agent}")).exits(exit);
}

#[apply(test!)]
fn each_command_lands_on_the_tasks_branch_whichever_is_checked_out() {
    let world = World::new();
    let (req, wrk) = shop(&world, &format!("{CHECK}\n[land]\nprotected = ['ci']"));
    req.sh("git branch side");
    deliver(&req, &wrk, "--branch side", "echo 1 > ci");
    assert_eq!(land(&req, "--branch side", 3), "1 waiting protected_path");
    req.ok("task edit 1 --tag ci --priority 2 --budget-usd 5");
    assert_has(world.agent("ann").ok("status"), "It changes what is protected: ci.");
    req.sh(&text(&most_urgent(&req)["next"]));
    assert_eq!(req.state(1), "applied");

    deliver(&req, &wrk, "--branch side", "echo 2 > src/2");
    req.sh("git switch -q side; echo BAD > src/b; git commit -qam Red; git switch -q -");
    assert_eq!(land(&req, "--branch side", 3), "2 waiting branch_failing");
    req.sh("git branch -f side side~");
    req.sh(&text(&most_urgent(&req)["next"]));
    assert_eq!(req.state(2), "applied");
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "the command acts as the lander, whose token it would need")]
fn a_delivery_that_waits_for_its_lander_asks_for_land() {
    let world = World::new();
    let (req, wrk) = shop(&world, &format!("{CHECK}\n[land]\nagent = 'lander'"));
    deliver(&req, &wrk, "", "echo 1 > src/1");
    let next = text(&most_urgent(&req)["next"]);
    assert_has(&next, " --accept-from req --agent lander");
    req.sh(&next);
    assert_has(req.effects(1), "landing applied");

    // `land` would leave a delivery that has not been reviewed.
    deliver(&req, &wrk, "--criterion Tidy", "echo 2 > src/2");
    assert_has(&most_urgent(&req)["next"], "batonlog task ");
}

#[apply(test!)]
fn only_a_tasks_own_budget_is_raised_by_an_edit() {
    let world = World::new();
    let (req, wrk) = shop(&world, "[budget]\nday_usd = 3");
    req.create("--budget-usd 1 --max-attempts 9");
    let spend = |exit| work_reporting(&wrk, r#"{"cost_usd": 2}"#, "exit 1", exit);
    [1, 3].into_iter().for_each(spend);
    req.sh(&text(&most_urgent(&req)["next"]).replace("AMOUNT", "9"));
    [1, 3].into_iter().for_each(spend);
    assert_eq!(row(&most_urgent(&req), "reason next"), "over_budget -");
    for said in ["change day_usd in batonlog.toml", "Cost in that time: $4.00 for 2 runs"] {
        assert_has(req.ok("status"), said);
    }
}

#[apply(test!)]
fn a_pause_with_a_known_end_is_shown_and_needs_nobody() {
    let world = World::new();
    let (req, wrk) = shop(&world, "");
    req.create("");
    work_reporting(&wrk, r#"{"retry_after_s": 600}"#, "exit 75", 2);
    req.ok("task edit 1 --priority 2");
    for shell in [&req, &wrk] {
        assert_eq!(column(&shell.json("status")["running"], "reason"), "vendor_limit");
        for said in ["Needs you: nothing", "wrk is paused until"] {
            assert_has(shell.ok("status"), said);
        }
    }
}

#[apply(test!)]
fn others_see_a_task_whose_need_cannot_be_met() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    req.create("--needs 1");
    req.ok("task cancel 1");
    assert_eq!(
        row(&wrk.json("status")["needs_others"][0], "number reason"),
        "2 need_cannot_be_met"
    );
}

//! What a run waits for, and what it leaves to a person.

use super::fixture::*;
use crate::support::{stand_in::stand_in, *};

const CHECK: &str = "[[check]]\nrun = 'true'\n";

#[apply(test!)]
fn it_waits_for_a_live_lease_and_then_lands_the_delivery() {
    let world = World::new();
    let req = project(&world, CHECK, "true");
    let wrk = world.agent("wrk").cd("clone");
    req.create("");
    wrk.ok("task claim 1");
    let running = req.spawn_sh("exec batonlog --json run 2> ~/said");
    eventually("it waits", || {
        req.sh("cat ~/said || true").contains("Waiting for wrk to go on with task 1")
    });
    wrk.sh("echo new > new; batonlog task submit 1");
    assert_eq!(Night::of(running.finish(), 0).steps_of(1), "delivered checks_passed landed");
}

#[apply(test!)]
fn it_waits_for_a_worker_and_a_reviewer_that_listen_elsewhere() {
    let world = World::new();
    let req = project(&world, CHECK, "true");
    let start = |name, command, script: &str| {
        let line = format!(
            "{command} --repo . --accept-from req {}",
            stand_in(&format!("sleep 0.5; {script}"))
        );
        (world.as_agent(name, &req).spawn(&line), world.await_listening(name, true))
    };
    let _others = [start("wrk", "work", WRITE), start("critic", "review", PASS)];
    run(&req, plan(&req, "- one\n  - to: wrk\n  - reviewer: critic"), 0);
}

#[apply(test!)]
fn it_does_not_wait_for_an_agent_that_is_not_there_or_for_a_budget() {
    let world = World::new();
    let costly = r#"echo '{"cost_usd": 2}' > $BATONLOG_REPORT; [ -e ~/raised ] || exit 1; echo done > done; echo Done."#;
    let req = project(
        &world,
        &format!("{CHECK}[budget]\ntask_usd = 1\n{}", agent(&world, "a", "work", costly)),
        "true",
    );
    let line = plan(&req, "- one\n- two\n  - to: absent");
    let night = run(&req, line, 3);
    assert_eq!(column(&night.report["tasks"], "reason"), "over_budget nobody_listening");
    assert_has(&night.report["tasks"][0]["next"], "task edit 1 --budget-usd");
    assert_has(night.stderr, "absent is not listening");

    req.sh("touch ~/raised; batonlog task edit 1 --budget-usd 5");
    assert_eq!(column(&run(&req, line, 3).report["tasks"], "state"), "applied open");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about a clock")]
fn it_waits_for_a_stated_reset() {
    let world = World::new();
    let script = format!(
        r#"if [ -e half ]; then {WRITE}; else touch half; echo '{{"retry_after_s": 1}}' > $BATONLOG_REPORT; exit 75; fi"#
    );
    let req = project(&world, &(CHECK.to_owned() + &agent(&world, "a", "work", &script)), "true");
    assert!(
        run(&req, plan(&req, "- one"), 0)
            .steps_of(1)
            .starts_with("claimed deferred:vendor_limit claimed")
    );
}

#[apply(test!)]
fn a_reviewer_with_no_verdict_and_a_protected_path_are_left_to_a_person() {
    let world = World::new();
    let worker = format!(
        "case $BATONLOG_TASK in 2) echo '# more' >> batonlog.toml; echo Done.;; *) {WRITE};; esac"
    );
    let reviewer = format!("case $BATONLOG_TASK in 1) echo Looks good;; *) {PASS};; esac");
    let agents = agent(&world, "a", "work", &worker) + &agent(&world, "b", "review", &reviewer);
    let req = project(&world, &(CHECK.to_owned() + &agents), "true");
    let night = run(&req, plan(&req, "- one\n- two\n- three"), 3);
    assert_eq!(column(&night.report["tasks"], "reason"), "review_not_given protected_path -");
    assert_eq!(night.steps_of(1).matches("no_verdict").count(), 3);
}

#[apply(test!)]
fn with_follow_it_takes_the_tasks_that_come_later() {
    let world = World::new();
    let req = project(&world, &(CHECK.to_owned() + &agent(&world, "wrk", "work", WRITE)), "true");
    let running = req.spawn("--json run --follow");
    world.await_listening("wrk", true);
    world.as_agent("stranger", &req).create("");
    req.create("--branch elsewhere");
    req.create("");
    eventually("it lands", || req.state(3) == "applied");
    running.signal(libc::SIGTERM);
    assert_eq!(column(&Night::of(running.finish(), 143).report["tasks"], "number"), "3");
    assert_eq!([req.state(1), req.state(2)], ["open"; 2]);
}

#[apply(test!)]
#[only(Sqlite, because = "it waits for a pause of the lander's")]
fn a_push_or_a_set_up_that_fails_once_does_not_end_the_night() {
    let world = World::new();
    let setup = "[worktree]\nsetup = 'echo >> ~/set-ups; test $(wc -l < ~/set-ups) -ne 2'\n";
    let worker = agent(&world, "a", "work", WRITE);
    let req =
        project(&world, &format!("{CHECK}{setup}[land]\nremote = 'origin'\n{worker}"), "true");
    req.sh("git clone -q --bare . ../remote.git; git remote add origin ../remote.git; cd ../remote.git/hooks
        printf '#!/bin/sh\nrm hooks/pre-receive; exit 1' > pre-receive; chmod +x pre-receive");
    let steps = run(&req, plan(&req, "- one"), 0).steps_of(1);
    assert!(
        steps.starts_with("claimed released claimed") && steps.contains("waiting:branch_blocked"),
        "{steps}"
    );
}

#[apply(test!)]
#[only(Sqlite, because = "it waits for the pauses of a worker")]
fn a_set_up_that_keeps_failing_is_given_as_the_reason() {
    let world = World::new();
    let req = project(
        &world,
        &format!("{CHECK}[worktree]\nsetup = 'false'\n{}", agent(&world, "a", "work", WRITE)),
        "true",
    );
    let night = run(&req, &format!("{} --allow-red", plan(&req, "- one")), 3);
    assert_eq!(row(&night.report["tasks"][0], "reason attempt"), "check_not_run 0");
    assert_eq!(night.steps_of(1).matches("released").count(), 5);
}

#[apply(test!)]
fn a_broken_reviewer_leaves_a_delivery_to_one_that_works() {
    let world = World::new();
    let slow = format!("sleep 2; {PASS}");
    let agents = [("a", "work", WRITE), ("broken", "review", "exit 1"), ("slow", "review", &slow)];
    let agents = agents.map(|(name, role, script)| agent(&world, name, role, script)).concat();
    let req = project(&world, &(CHECK.to_owned() + &agents), "true");
    let night = run(&req, plan(&req, "- one\n- two\n- three"), 0);
    assert!((1..=3).all(|task| night.steps_of(task).matches("no_verdict").count() <= 2));
}

#[apply(test!)]
#[only(Sqlite, because = "it is about warnings")]
fn the_days_budget_is_warned_of_once() {
    let world = World::new();
    let costly = format!(r#"echo '{{"cost_usd": 2}}' > $BATONLOG_REPORT; {WRITE}"#);
    let req = project(
        &world,
        &format!("{CHECK}[budget]\nday_usd = 1\n{}", agent(&world, "a", "work", &costly)),
        "true",
    );
    let night = run(&req, plan(&req, "- one\n- two\n- three\n- four"), 3);
    assert_eq!(column(&night.report["tasks"], "reason"), "- over_budget over_budget over_budget");
    assert_eq!(night.stderr.matches("is passed over").count(), 1, "{}", night.stderr);
}

//! With `[land] signers`, only what its writer's key has signed counts.

use super::fixture::*;
use crate::{
    night::fixture::{PASS, WRITE, await_file, project, until},
    support::{stand_in::stand_in, *},
};

/// All three share the requester's checkout.
fn team(world: &World) -> Team {
    let req =
        project(world, &format!("[[check]]\nrun = 'true'\n[land]\nsigners = '{SIGNERS}'"), "");
    let [req, wrk, rev] = ["req", "wrk", "rev"].map(|name| signing(&world.as_agent(name, &req)));
    Team { req, wrk, rev }
}

/// Runs `work` or `review` once, and returns whether that started the agent.
fn starts(shell: &Shell, command: &str, script: &str) -> bool {
    let agent = stand_in(&format!("touch ~/started; {script}"));
    shell.run(&format!("{command} --once --repo . --accept-from req {agent}"));
    shell.sh("if rm ~/started; then echo yes; fi") == "yes"
}

#[track_caller]
fn assert_held(req: &Shell, task: u64, cause: &str) {
    let status = req.json(&format!("task status {task}"));
    assert_eq!(status["reason"], "unsigned", "{status}");
    assert_has(&status["explanation"], cause);
}

#[apply(test!)]
fn no_agent_is_paid_for_a_request_that_its_requester_did_not_sign() {
    let world = World::new();
    let Team { req, wrk, .. } = team(&world);
    unsigned(&req).create("");
    req.create("--signing-key ~/.ssh/batonlog-wrk");
    assert!(!starts(&wrk, "work", WRITE));
    assert_held(&req, 1, "the request by req, is not signed");
    assert_held(&req, 2, "with the key of 'wrk'");
    assert_eq!(req.effects(1).matches("claimed").count(), 0);
    req.create("");
    assert!(starts(&wrk, "work", WRITE));
    assert_eq!(req.state(3), "ready");
}

#[apply(test!)]
fn an_unsigned_edit_holds_a_task_until_a_signed_one_replaces_it() {
    let world = World::new();
    let Team { req, wrk, .. } = team(&world);
    req.create("");
    unsigned(&req).ok("task edit 1 --goal 'Do harm'");
    assert!(!starts(&wrk, "work", WRITE));
    assert_held(&req, 1, "the edit by req, is not signed");
    req.ok("task edit 1 --goal 'Do good'");
    assert!(starts(&wrk, "work", WRITE));
    req.ok("land");
    assert_eq!(verified(&req, "1")["goal"], "Do good");
}

#[apply(test!)]
fn an_unsigned_delivery_is_neither_reviewed_nor_landed() {
    let world = World::new();
    let Team { req, wrk, rev } = team(&world);
    req.create("--reviewer rev");
    assert!(starts(&unsigned(&wrk), "work", WRITE));
    assert!(!starts(&rev, "review", PASS));
    rev.ok("task verdict 1 --pass AC2");
    req.run("land").exits(3);
    req.run("land 1").exits(3);
    assert_held(&req, 1, "the delivery by wrk, is not signed");
    assert_eq!(req.sh("git rev-list --count HEAD"), "1");
}

#[apply(test!)]
fn an_unsigned_verdict_neither_lands_a_delivery_nor_sends_it_back() {
    let world = World::new();
    let Team { req, wrk, rev } = team(&world);
    for (task, grade) in [(1, "pass"), (2, "fail")] {
        req.create("--reviewer rev");
        assert!(starts(&wrk, "work", WRITE));
        unsigned(&rev).ok(&format!("task verdict {task} --{grade} AC2 --note Forged"));
        req.run("land").exits(3);
        assert_held(&req, task, "the verdict by rev, is not signed");
        assert!(starts(&rev, "review", PASS));
        req.ok("land");
        assert_eq!(verified(&req, &task.to_string())["earlier_deliveries"], 0);
    }
}

#[apply(test!)]
fn an_unsigned_pass_that_comes_while_the_checks_run_lands_nothing() {
    let world = World::new();
    let Team { req, wrk, rev } = team(&world);
    req.create(&format!(
        "--reviewer rev --criterion Tidy --check 'touch ~/checking; {}'",
        until("go")
    ));
    assert!(starts(&wrk, "work", WRITE));
    let criteria = req.json("task get 1")["criteria"].as_array().unwrap().clone();
    let id = text(&criteria.iter().find(|it| it["text"] == "Tidy").unwrap()["id"]);
    rev.ok(&format!("task verdict 1 --pass {id}"));
    let lander = req.spawn("land");
    await_file(&world, "checking");
    rev.ok(&format!("task verdict 1 --fail {id} --note 'On second thoughts'"));
    unsigned(&req).ok(&format!("task verdict 1 --pass {id}"));
    req.sh("touch ~/go");
    lander.finish().exits(3);
    assert_held(&req, 1, "the verdict by req, is not signed");
    assert_eq!(req.sh("git rev-list --count HEAD"), "1");
}

#[apply(test!)]
#[only(Sqlite, because = "the lander reads the file")]
fn the_signers_file_is_protected_and_must_be_there() {
    let world = World::new();
    let req = signing(&project(&world, "[[check]]\nrun = 'true'\n[land]\nsigners = 'keys'", ""));
    let wrk = signing(&world.as_agent("wrk", &req));
    assert_has(req.run("land").exits(1).stderr, "keys");
    req.sh(&format!("cp {SIGNERS} keys; git add keys; git commit -qm Keys"));
    req.create("");
    assert!(starts(&wrk, "work", "echo '# mine' >> keys; echo Done."));
    req.run("land").exits(3);
    assert_eq!(req.json("task status 1")["reason"], "protected_path");
}

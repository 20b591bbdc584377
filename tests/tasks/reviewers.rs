//! `--reviewer` names who may judge the criteria that have no command.

use serde_json::json;

use super::criteria_fixture::{GOOD, delivered};
use crate::support::{mcp_client::McpClient, *};

const READY: &str = "task reply 1 --status ready --note done";

fn standings(shell: &Shell) -> String {
    column(&shell.json("task get 1")["criteria"], "standing")
}

#[apply(test!)]
fn the_definition_of_done_becomes_a_criterion_if_reviewers_have_no_other() {
    let world = World::new();
    let (req, _) = world.pair();
    for (options, criteria) in [
        ("", "It is done"),
        ("--check true", "true It is done"),
        ("--criterion fast --check true", "fast true"),
    ] {
        let task = req.create(&format!("--reviewer ann --reviewer bob --reviewer ann {options}"));
        assert_eq!(column(&task["criteria"], "text"), criteria);
        assert_eq!(task["reviewers"], json!(["ann", "bob"]));
    }
    assert_has(req.ok("task get 1"), "ann or bob");
}

#[apply(test!)]
fn one_pass_is_enough_unless_a_fail_stands_and_the_requester_outranks_both() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("--reviewer ann --reviewer bob --reviewer wrk --lander lan");
    assert_eq!(wrk.json(READY)["contributors"], json!(["wrk"]));
    for (judge, grade, standing) in [
        ("wrk", "pass", "missing"),
        ("stranger", "pass", "missing"),
        ("lan", "pass", "missing"),
        ("ann", "unknown", "unknown"),
        ("ann", "pass", "passing"),
        ("stranger", "fail", "passing"),
        ("bob", "fail", "failing"),
        ("ann", "pass", "failing"),
        ("bob", "unknown", "failing"),
        ("req", "unknown", "failing"),
        ("bob", "pass", "passing"),
        ("req", "fail", "failing"),
        ("ann", "pass", "failing"),
        ("req", "pass", "passing"),
        ("bob", "fail", "passing"),
    ] {
        let reply = world.agent(judge).json(&format!("task verdict 1 --{grade} AC1"));
        assert_eq!(standings(&req), standing, "after {judge} said {grade}");
        let is_warned = text(&reply["warnings"]).contains("does not count");
        assert_eq!(is_warned, ["stranger", "lan"].contains(&judge), "{judge}");
    }
    req.ok("task accept 1");
}

#[apply(test!)]
fn anybody_may_run_a_check_but_only_a_reviewer_passes_it_on_their_word() {
    let world = World::new();
    let (req, _) = delivered(&world, &format!("{GOOD} --reviewer ann"));
    let ci = world.as_agent("ci", &req);
    ci.ok("task verdict 1 --pass AC1");
    assert_eq!(standings(&req), "missing missing");
    ci.ok("task verify 1");
    assert_eq!(standings(&req), "passing missing");
}

#[apply(test!)]
fn a_delivery_is_in_the_reviewers_inboxes_until_one_has_judged_it() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let [ann, bob] = ["ann", "bob"].map(|name| world.agent(name));
    let inboxes = || [&ann, &bob, &wrk, &req].map(Shell::inbox).join("|");
    req.create("--reviewer ann --reviewer bob --reviewer wrk");
    let waiter = bob.spawn("inbox --wait --json");
    world.await_listening("bob", true);
    wrk.ok(READY);
    assert_eq!(column(&waiter.finish().exits(0).json()["items"], "action"), "review");
    assert_eq!(inboxes(), "review 1|review 1||review 1");
    assert_eq!(column(&ann.json("watch --timeout 0")["events"], "effect"), "delivered");

    world.await_listening("bob", false);
    let status = req.json("task status 1");
    assert_eq!(row(&status, "reason turn next_agent"), "awaiting_review ann ann");
    assert_has(&status["explanation"], "a verdict from ann or bob");
    assert_has(&status["next"], "task verdict 1 --pass AC1");
    assert_has(bob.ok("task get 1"), "Next: batonlog task verdict 1 --pass AC1");

    ann.ok("task verdict 1 --unknown AC1");
    assert_eq!(inboxes(), "review 1|review 1||review 1");
    ann.ok("task verdict 1 --fail AC1 --note 'No tests'");
    assert_eq!(inboxes(), "|||review 1");
    assert_eq!(req.json("task status 1")["turn"], "req");
    bob.ok("task verdict 1 --fail AC1 --note 'No docs'");
    req.ok("task retry 1");
    assert_eq!(column(&wrk.json("task claim 1")["failures"], "reason"), "No tests No docs");
    wrk.ok(READY);
    assert_eq!(inboxes(), "review 1|review 1||review 1");
    req.ok("verify");
}

#[apply(test!)]
fn the_only_reviewer_is_not_offered_the_task_and_cannot_take_it() {
    for addressees in
        ["--to-agent '*'", "--to-agent ann --to-agent wrk", "--to-agent wrk --to-agent ann"]
    {
        let world = World::new();
        let ((req, wrk), ann) = (world.pair(), world.agent("ann"));
        req.create(&format!("{addressees} --reviewer ann --priority 9"));
        req.create("--to-agent ann");
        assert_eq!((ann.inbox(), wrk.inbox()), ("claim 2".into(), "claim 1".into()));
        for line in ["task claim 1", READY] {
            assert_has(&ann.fails(line, 3, "wrong_agent")["error"], "only reviewer");
        }
        assert_eq!(ann.json("task next")["number"], 2);
        ann.fails("task next", 2, "nothing_to_claim");
        assert_eq!(wrk.json("task next")["number"], 1);
    }
}

#[apply(test!)]
fn names_that_cannot_work_are_refused_and_upgrade_nothing() {
    let world = World::new();
    let (req, _) = world.pair();
    req.create("");
    let many = |option: &str| String::from_iter((0..17).map(|it| format!(" --{option} a{it}")));
    for (options, code, cause) in [
        ("--reviewer wrk", "invalid_input", "both the only addressee and the only reviewer"),
        ("--reviewer '*'", "invalid_input", "'*' cannot be a task's reviewer"),
        ("--lander '*'", "invalid_input", "'*' cannot be a task's lander"),
        ("--lander batonlog", "invalid_input", "reserved"),
        ("--to-agent '*'", "invalid_input", "both for '*' and for named agents"),
        (&many("reviewer"), "too_large", "at most 16 reviewers"),
        (&many("to-agent"), "too_large", "at most 16 addressees"),
    ] {
        let line = format!("task create --goal g --done d --to-agent wrk {options}");
        assert_has(&req.fails(&line, 1, code)["error"], cause);
    }
    assert_eq!(world.events().len(), 1);
}

#[apply(test!)]
fn a_model_names_reviewers_a_lander_and_more_addressees() {
    let world = World::new();
    let (req, _) = world.pair();
    let task = json!({
        "to_agent": "wrk", "to_agents": ["bob"], "reviewers": ["ann"], "lander": "lan",
        "goal": "g", "done": "d", "no_repo": true,
    });
    assert_has(McpClient::start(&req, "").ok("task_create", task), "for wrk or bob");
    assert_eq!(
        row(&req.json("task get 1"), "to_agent to_agents reviewers lander"),
        r#"wrk ["wrk","bob"] ["ann"] lan"#
    );
}

//! A task for several agents goes to whichever of them claims it first.

use serde_json::json;

use crate::support::*;

const BOTH: &str = "--to-agent wrk --to-agent bob";

#[apply(test!)]
fn either_addressee_may_claim_it_and_nobody_else() {
    let world = World::new();
    let ((req, wrk), bob) = (world.pair(), world.agent("bob"));
    let task = req.create(&format!("{BOTH} --to-agent wrk"));
    assert_eq!(row(&task, "to_agent to_agents"), r#"wrk ["wrk","bob"]"#);
    assert_has(&task["handoff"], "your own name");
    assert_eq!([&wrk, &bob].map(Shell::inbox), ["claim 1"; 2]);
    assert_has(req.ok("task list"), "wrk,bob");
    assert_has(&req.json("task status 1")["explanation"], "wrk or bob");
    let stranger = world.agent("stranger");
    assert_has(&stranger.fails("task claim 1", 3, "wrong_agent")["error"], "to wrk or bob");
    stranger.fails("task next", 2, "nothing_to_claim");

    assert_eq!(bob.json("task next")["holder"], "bob");
    wrk.fails("task claim 1", 3, "already_claimed");
    assert_eq!([&wrk, &bob].map(Shell::inbox), ["", "work 1"]);
    bob.ok("task release 1");
    assert_eq!([&wrk, &bob].map(Shell::inbox), ["claim 1"; 2]);

    req.sh("batonlog task reply 1 --note hurry; batonlog task cancel 1");
    for agent in [&wrk, &bob] {
        assert_eq!(column(&agent.json("inbox")["messages"], "effect"), "- cancelled");
    }
    req.ok("verify");
}

#[apply(test!)]
fn a_later_addressees_tasks_take_their_place_by_priority_and_in_its_lists() {
    let world = World::new();
    let ((req, _), bob) = (world.pair(), world.agent("bob"));
    for options in ["--to-agent bob", BOTH, "", &format!("{BOTH} --priority 2"), "--to-agent '*'"] {
        req.create(options);
    }
    req.ok("task edit 2 --priority 3");
    assert_eq!(bob.inbox(), "claim 2, claim 4, claim 1, claim 5");
    assert_eq!(column(&bob.json("task list --to-agent bob")["tasks"], "number"), "1 2 4");
    assert_eq!(column(&bob.json("task list --to-agent bob --at 4")["tasks"], "number"), "1 2");
    for (options, seqs) in
        [("", "1 3 5 6"), ("--order asc --limit 2", "1 3"), ("--order desc --limit 2", "6 5")]
    {
        let events = bob.json(&format!("event list --to-agent bob {options}"));
        assert_eq!(column(&events["events"], "seq"), seqs, "{options}");
    }
    assert_eq!(column(&bob.json("watch --timeout 0")["events"], "seq"), "1 3 5 6");
    assert_eq!([0; 4].map(|_| text(&bob.json("task next")["number"])), ["2", "4", "1", "5"]);
}

#[apply(test!)]
fn a_later_addressee_counts_as_listening_and_wakes_when_the_task_opens() {
    let world = World::new();
    let ((req, wrk), bob) = (world.pair(), world.agent("bob"));
    req.create("");
    let watcher = bob.spawn("watch --json");
    world.await_listening("bob", true);
    let task = req.create(&format!("{BOTH} --needs 1"));
    assert_eq!((&task["listening"], &task["to_agents"]), (&json!(true), &json!(["wrk", "bob"])));
    wrk.ok("task reply 1 --status ready --note done");
    req.ok("task accept 1");
    assert_eq!(column(&watcher.finish().exits(0).json()["events"], "effect"), "opened");
}

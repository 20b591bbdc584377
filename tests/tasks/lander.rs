//! `--lander` names who may apply, accept and send back in the requester's place.

use super::criteria_fixture::{GOOD, delivered};
use crate::support::*;

#[apply(test!)]
fn the_lander_applies_without_force_but_not_past_the_gate() {
    let world = World::new();
    let (req, _) = delivered(&world, &format!("{GOOD} --reviewer ann --lander lan"));
    let lander = world.as_agent("lan", &req);
    assert_eq!(lander.inbox(), "review 1");
    let refusal = lander.fails("task apply 1 --verify", 3, "criteria_not_met");
    assert_has(&refusal["hint"], "AC2: ann must judge it");
    let refusal = world.as_agent("ann", &req).fails("task apply 1", 3, "wrong_agent");
    assert_has(&refusal["error"], "or its lander, lan,");

    lander.ok("watch --timeout 0");
    world.agent("ann").ok("task verdict 1 --pass AC2");
    assert_eq!(column(&lander.json("watch --timeout 0")["events"], "effect"), "judged");
    assert_eq!(row(&req.json("task status 1"), "turn next_agent"), "lan lan");
    lander.ok("task apply 1 --verify --commit");
    assert_eq!((&*req.read("a"), &*lander.inbox()), ("good\n", ""));
    let told = &req.json("event list --to-agent req --status applied")["events"];
    assert_eq!(row(&told[0], "from_agent to_agent"), "lan wrk");
    assert_eq!(told[0]["detail"].get("forced"), None);
}

#[apply(test!)]
fn the_lander_sends_a_delivery_back_and_decides_nothing_else() {
    let world = World::new();
    let ((req, wrk), lander) = (world.pair(), world.agent("lan"));
    req.create("--lander lan --id t");
    wrk.ok("task reply 1 --status failed --note stuck");
    for verb in ["retry 1", "cancel 1", "archive 1", "edit 1 --priority 1"] {
        lander.fails(&format!("task {verb}"), 3, "wrong_agent");
    }
    let deliver = || wrk.ok("task reply 1 --status ready --note done");
    deliver();
    lander.ok("task reject 1 --note 'It conflicts'");
    assert_eq!(req.inbox(), "decide 1");
    assert_eq!(row(&req.json("task status 1"), "reason stuck"), "rejected true");
    lander.ok("task retry 1 --note 'Start from main'");
    assert_has(wrk.ok("task claim 1"), "Start from main");

    let raw = "event append --type task.reply --stream s --room r --correlation-id t --status";
    for (status, state) in [("failed", "failed"), ("open", "open"), ("completed", "completed")] {
        deliver();
        lander.ok(&format!("{raw} {status}"));
        assert_eq!(req.state(1), state);
    }
    assert!(world.events().iter().all(|event| event["detail"].get("forced").is_none()));
}

//! `task edit` changes a task's priority, and nothing else about it.

use crate::support::*;

#[apply(test!)]
fn a_new_priority_decides_what_is_claimed_next() {
    let world = World::new();
    let (req, wrk) = world.pair();
    (0..3).for_each(|_| drop(req.create("")));
    assert_eq!(req.json("task edit 3 --priority 5")["priority"], 5);
    assert_has(req.ok("task edit 1 --priority -1"), "Task 1 now has the priority -1.");
    assert_eq!(wrk.inbox(), "claim 3, claim 2, claim 1");
    assert_eq!([0; 3].map(|_| text(&wrk.json("task next")["number"])), ["3", "2", "1"]);
    req.ok("verify");
}

#[apply(test!)]
fn an_edit_that_changes_nothing_writes_nothing_and_keeps_the_format() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("--priority 2");
    let before = req.ok("export");
    assert_eq!(req.json("task edit 1 --priority 2")["priority"], 2);
    assert_eq!(req.ok("export"), before);
    wrk.fails("task edit 1 --priority 2", 3, "wrong_agent");
}

#[apply(test!)]
fn the_past_keeps_the_old_priority() {
    let world = World::new();
    let (req, _) = world.pair();
    req.create("--priority 2");
    req.ok("task edit 1 --priority 7");
    assert_eq!(req.effects(1), "requested edited");
    assert_has(req.ok("task history 1"), "Its priority is now 7, and was 2.");
    assert_eq!(req.json("task get 1 --at 1")["priority"], 2);
    assert_eq!(column(&req.json("task list --at 2")["tasks"], "priority"), "2");
    assert_eq!(column(&req.json("task list --at 3")["tasks"], "priority"), "7");
}

#[apply(test!)]
fn the_holder_is_told_and_keeps_its_claim() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    req.ok("task edit 1 --priority 1");
    assert_eq!(column(&wrk.json("inbox")["messages"], "effect"), "");
    let claim = text(&wrk.json("task claim 1")["claim"]);
    req.ok("task edit 1 --priority 2");
    assert_eq!(column(&wrk.json("inbox")["messages"], "effect"), "edited");
    assert_has(wrk.ok("task get 1"), "Its priority is now 2, and was 1.");
    wrk.ok(&format!("task reply 1 --status ready --note done --claim {claim}"));
}

#[apply(test!)]
fn an_edit_leaves_a_task_standing_as_it_did() {
    let world = World::new();
    let (req, wrk) = world.pair();
    (0..4).for_each(|_| drop(req.create("")));
    req.create("--needs 1");
    wrk.sh("batonlog task reply 1 --status failed --note no
        batonlog task reply 2 --status ready --note yes
        batonlog task reply 3 --status blocked --note why
        batonlog task reply 4 --status failed --note no");
    req.sh("batonlog task reject 2; batonlog task reply 3 --note because; batonlog task archive 4");
    let standing = |task| {
        row(&req.json(&format!("task status {task}")), "state reason since archived attempt next")
    };
    let before = ([1, 2, 3, 4, 5].map(standing), req.inbox());
    assert_has(before.0.join(" "), "need_cannot_be_met");
    (1..=5).for_each(|task| drop(req.ok(&format!("task edit {task} --priority 3"))));
    assert_eq!(([1, 2, 3, 4, 5].map(standing), req.inbox()), before);
}

#[apply(test!)]
fn an_edit_is_no_news_to_somebody_who_waits_on_the_task() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    wrk.sh("batonlog task claim 1; batonlog task release 1");
    let cursor = text(&wrk.json("inbox")["cursor"]);
    req.ok("task edit 1 --priority 3");
    assert_eq!(wrk.json(&format!("inbox --since {cursor}"))["count"], 0);
}

#[apply(test!)]
fn a_refused_edit_appends_nothing_and_leaves_the_format() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    req.create("");
    req.ok("task cancel 2");
    req.ok("queue create --type t --description d");
    let before = req.ok("export");
    wrk.fails("task edit 1 --priority 1", 3, "wrong_agent");
    req.fails("task edit 2 --priority 1", 3, "wrong_state");
    req.fails("task edit 3 --priority 1", 1, "invalid_input");
    req.fails("task edit 9 --priority 1", 1, "not_found");
    req.fails("task edit 1", 1, "usage");
    req.fails("task edit 1 --priority high", 1, "usage");
    assert_eq!(req.ok("export"), before);

    world.as_admin(&wrk).ok("task edit 1 --priority 1 --force");
    assert_eq!(world.events().last().unwrap()["detail"]["forced"], true);
}

#[apply(test!)]
fn an_edit_is_safe_to_repeat_under_its_key() {
    let world = World::new();
    let (req, _) = world.pair();
    req.create("");
    req.ok("task edit 1 --priority 4 --key k");
    assert_eq!(req.json("task edit 1 --priority 4 --key k")["replayed"], true);
    req.fails("task edit 1 --priority 5 --key k", 1, "key_reused");
    assert_eq!(req.effects(1), "requested edited");
}

#[apply(test!)]
fn a_raw_event_cannot_edit_or_upgrade() {
    let world = World::new();
    let (req, _) = world.pair();
    req.create("--id t");
    for kind in ["task.edited", "log.upgraded"] {
        let line = format!("event append --type {kind} --stream s --room r --correlation-id t");
        assert_has(&req.json(&line)["warnings"], "plain message");
    }
    assert_eq!(column(&world.events().into(), "effect"), "requested - -");
}

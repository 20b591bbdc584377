//! The inbox is derived from task state.

use crate::support::*;

#[apply(test!)]
fn a_task_is_in_the_inbox_of_whoever_has_the_turn() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    for (shell, step, requesters, workers) in [
        (&wrk, "inbox", "", "claim 1"),
        (&wrk, "task claim 1", "", "work 1"),
        (&wrk, "task reply 1 --status blocked --note ?", "answer 1", ""),
        (&wrk, "task reply 1 --status ready --note !", "review 1", ""),
        (&req, "task reject 1", "", ""),
        (&req, "task retry 1", "", "claim 1"),
        (&wrk, "task reply 1 --status failed --note .", "decide 1", ""),
        (&req, "task archive 1", "", ""),
        (&wrk, "task renew 1", "", "work 1"),
        (&req, "task cancel 1", "", ""),
    ] {
        shell.ok(step);
        assert_eq!((&*req.inbox(), &*wrk.inbox()), (requesters, workers), "after {step}");
    }
    assert_eq!(column(&wrk.json("inbox")["messages"], "effect"), "rejected cancelled");
}

#[apply(test!)]
fn a_broadcast_is_in_every_inbox_but_its_requesters() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    wrk.ok("task claim 1");
    req.create("");
    req.create("--to-agent '*' --priority 1");
    assert_eq!(
        [req.inbox(), wrk.inbox(), world.agent("other").inbox()],
        ["", "claim 3, claim 2, work 1", "claim 3"]
    );
}

#[apply(test!)]
fn messages_stay_until_those_shown_are_marked_read() {
    let world = World::new();
    let (req, wrk) = world.pair();
    for (body, to) in [("one", "wrk"), ("all", "*"), ("two", "wrk"), ("three", "wrk")] {
        req.ok(&format!(
            "event append --type note --stream s --room r --to-agent '{to}' --body {body}"
        ));
    }
    let messages = |options| column(&wrk.json(&format!("inbox {options}"))["messages"], "body");
    assert_eq!([messages(""), messages("")], ["one two three", "one two three"]);
    assert_eq!(world.events().len(), 4);

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(
        wrk.program(BINARY)
            .args(["inbox", "--mark-read"])
            .stdout(writer)
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(
        [messages("--limit 2 --mark-read"), messages("--mark-read"), messages("")],
        ["one two", "three", ""]
    );
    assert_eq!(row(&world.events()[5], "type from_agent to_agent"), "inbox.read wrk -");
}

#[apply(test!)]
fn waiting_ignores_held_work_and_what_is_older_than_the_cursor() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let empty = text(&wrk.run("inbox --wait --timeout 0 --json").exits(2).json()["cursor"]);
    req.create("");
    wrk.ok("task claim 1");
    assert_eq!(
        row(&wrk.run("inbox --wait --timeout 10ms --json").exits(2).json(), "count timed_out"),
        "1 true"
    );

    req.create("");
    let cursor = text(&wrk.json(&format!("inbox --wait --since {empty}"))["cursor"]);
    wrk.run(&format!("inbox --wait --since {cursor} --timeout 10ms")).exits(2);
    let waiter = wrk.spawn(&format!("inbox --wait --since {cursor} --json"));
    req.create("");
    let woken = waiter.finish().exits(0).json();
    assert_eq!((&woken["count"], &woken["items"][0]["task"]["number"]), (&1.into(), &3.into()));
}

#[apply(test!)]
fn mark_read_covers_only_the_messages_that_were_shown() {
    let world = World::new();
    let (req, wrk) = world.pair();
    for body in ["one", "two"] {
        req.ok(&format!(
            "event append --type note --stream s --room r --to-agent wrk --body {body}"
        ));
    }
    wrk.ok("inbox --since 1 --mark-read");
    assert_eq!(column(&wrk.json("inbox")["messages"], "body"), "one");
}

#[apply(test!)]
fn a_task_that_an_operator_rejects_goes_to_the_requesters_inbox() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    wrk.ok("task reply 1 --status ready --note done");
    world.as_admin(&world.agent("operator")).ok("task reject 1 --force");
    assert_eq!((&*req.inbox(), &req.json("task list --stuck")["count"]), ("decide 1", &1.into()));
}

//! Looking at the past.

use crate::support::*;

#[apply(test!)]
fn a_task_and_a_list_are_as_they_were_at_any_event_or_time() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let steps = [
        (&req, "task create --to-agent wrk --goal g --done d --criterion c"),
        (&req, "task create --to-agent wrk --goal h --done d --needs 1"),
        (&wrk, "task claim 1 --lease 9h"),
        (&wrk, "task reply 1 --status ready --note first"),
        (&req, "task verdict 1 --fail AC1 --note wrong"),
        (&req, "task create --to-agent wrk --goal i --done d --supersedes 1"),
        (&wrk, "task reply 3 --status ready --note second"),
        (&req, "task accept 3"),
        (&req, "task archive 3"),
    ];
    let look = |shell: &Shell, at: &str| {
        ["task list", "task get 1", "task get 2"]
            .map(|read| shell.run(&format!("{read} --json {at}")).json())
    };
    let mut seen = Vec::new();
    for (hour, (shell, line)) in (0..).zip(steps) {
        let shell = shell.minutes_later(60 * hour);
        shell.ok(line);
        seen.push((world.events().pop().unwrap(), look(&shell, "")));
    }
    for (event, then) in &seen[1..] {
        for at in [&event["seq"], &event["created_at"]] {
            assert_eq!(&look(&req, &format!("--at {}", text(at))), then, "at {at}");
        }
    }
    assert_has(&req.fails("task get 2 --at 1", 1, "not_found")["error"], "did not exist yet");
    assert_eq!(req.json("task list --at 2020-01-01")["count"], 0);
    req.fails("task list --at 99", 1, "not_found");
    req.fails("task list --at someday", 1, "invalid_input");
    req.ok("verify");
}

#[apply(test!)]
fn replay_shows_each_change_of_state_and_filters() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("--project shop");
    req.create("--project web --to-agent other");
    wrk.ok("task claim 1 --lease 9h");
    wrk.minutes_later(60).ok("task reply 1 --note halfway");
    req.minutes_later(120).ok("event append --type note --stream project/shop --room r");
    req.minutes_later(180).ok("task cancel 1");
    let events = req.json("replay --task 1")["events"].clone();
    assert_eq!(
        [column(&events, "state_before"), column(&events, "state_after")],
        ["- open - claimed", "open claimed - cancelled"]
    );
    assert_has(req.ok("replay"), "claimed → cancelled");
    let time = text(&events[2]["created_at"]);
    for (options, expected) in [
        ("", "1 2 3 4 5 6"),
        ("--until 3", "1 2 3"),
        ("--since 3 --limit 2", "4 5"),
        ("--agent wrk", "1 3 4 6"),
        ("--project shop", "1 3 4 5 6"),
        ("--task 1 --since 1 --until 4", "3 4"),
        (&format!("--since {time}"), "4 5 6"),
        (&format!("--until {time} --project web"), "2"),
    ] {
        assert_eq!(
            column(&req.json(&format!("replay {options}"))["events"], "seq"),
            expected,
            "{options}"
        );
    }
    assert_eq!(
        req.json("replay --task 1 --since 1 --limit 1")["events"][0]["state_before"],
        "open"
    );
}

//! Who is listening, and why a task is not moving.

use serde_json::json;

use crate::harness::*;

#[test]
fn whatever_waits_is_listening_until_it_dies_and_adds_no_event() {
    let world = World::new();
    let wrk = world.agent("wrk");
    for line in ["watch", "inbox --wait", "task next --wait", "event wait --to-agent wrk"] {
        let first = wrk.spawn(line);
        world.await_listening("wrk", true);
        wrk.sh("rm -f store/presence/*/1");
        let second = wrk.spawn(line);
        eventually("the second has a seat", || wrk.sh("ls store/presence/*").contains('1'));
        drop(first);
        world.await_listening("wrk", true);
        drop(second);
        assert_eq!(row(&wrk.json("agents")["agents"][0], "name listening holding"), "wrk false []");
    }
    assert_eq!(world.events().len(), 0);
}

#[test]
fn a_suspended_waiter_stops_counting() {
    let world = World::new();
    let watcher = world.agent("wrk").spawn("watch");
    world.await_listening("wrk", true);
    watcher.signal(libc::SIGSTOP);
    world.agent("").sh("touch -t 202001010000 store/presence/*/0");
    world.await_listening("wrk", false);
}

#[test]
fn agents_shows_when_each_was_seen_and_what_it_holds() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let task = req.create("");
    wrk.ok("task claim 1 --lease 1m");
    wrk.minutes_later(2).ok("task claim 1");
    let agents = &req.json("agents")["agents"];
    assert_eq!(
        agents[0],
        json!({"name": "req", "listening": false, "last_seen_at": task["created_at"], "holding": []})
    );
    assert_eq!(
        (column(agents, "name"), &agents[1]["holding"]),
        ("req wrk".into(), &json!([task["id"]]))
    );
}

#[test]
pub fn create_says_whether_the_line_needs_pasting_and_catches_a_slip() {
    let world = World::new();
    let req = world.agent("req");
    let create = |to: &str| {
        req.run(&format!("task create --no-repo --goal g --done d --to-agent '{to}'")).exits(0)
    };
    assert_has(
        create("linux-codex").stdout,
        "linux-codex is not listening, so this line needs pasting",
    );
    let _watchers = ["linux-codex", "req"].map(|name| world.agent(name).spawn("watch --follow"));
    world.await_listening("linux-codex", true);
    assert_has(create("linux-codex").stdout, "linux-codex is listening");
    assert_has(create("*").stdout, "Other agents are listening");
    for slip in ["linux-codx", "Linux_Codex", "linux-cdoex"] {
        assert_has(create(slip).stderr, "Did you mean 'linux-codex'?");
    }
    for name in ["linux-codex", "linux-claude"] {
        assert_eq!(create(name).stderr, "");
    }
}

#[test]
fn status_says_why_whose_turn_and_what_to_run() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let check = |shell: &Shell, expected: &str, next: &str| {
        let status = shell.json("task status 1");
        assert_eq!(row(&status, "reason turn stuck"), expected);
        assert_has(&status["next"], next);
        assert_has(shell.ok("task status 1"), &text(&status["explanation"])[..12]);
        assert_eq!(shell.json("task list --stuck")["count"], u8::from(status["stuck"] == true));
        status
    };
    req.create("--max-attempts 2");
    let status = check(&req.minutes_later(30), "nobody_listening wrk true", "task handoff 1");
    assert_has(&status["explanation"], "open for 30m");
    assert_eq!(status["for_ms"].as_i64().unwrap() / 60_000, 30);

    let watcher = wrk.spawn("watch --follow");
    world.await_listening("wrk", true);
    check(&req, "unclaimed wrk false", "task claim 1 --agent wrk");
    let status = check(&req.minutes_later(30), "unclaimed wrk true", "task claim 1");
    drop(watcher);

    req.sh(&text(&status["next"]));
    check(&req, "in_progress wrk false", "task reply 1");
    check(&req.minutes_later(61), "lease_expired wrk true", "task claim 1");
    for (shell, step, expected, next) in [
        (
            &wrk,
            "reply 1 --status blocked --note ?",
            "awaiting_answer req true",
            "task reply 1 --note ANSWER --agent req",
        ),
        (&req, "reply 1 --note !", "answered wrk true", "task reply 1 --status ready"),
        (&wrk, "reply 1 --status ready --note .", "awaiting_review req true", "task accept 1"),
        (&req, "reject 1", "rejected req false", "task retry 1"),
        (&wrk, "reply 1 --status failed --note .", "failed req true", "task retry 1"),
        (&req, "cancel 1", "finished - false", "null"),
    ] {
        shell.ok(&format!("task {step}"));
        check(&req, expected, next);
    }
}

#[test]
fn doctor_gives_each_finding_its_remedy_and_creates_nothing() {
    let world = World::new();
    let req = world.agent("req");
    let finding = |shell: &Shell, exit, check: &str| {
        let report = shell.run("doctor --json").exits(exit).json();
        let findings = report["findings"].as_array().unwrap();
        assert!(
            findings
                .iter()
                .all(|finding| finding["remedy"].is_null() == (finding["status"] == "ok")),
            "{report}"
        );
        row(findings.iter().find(|finding| finding["check"] == check).unwrap(), "status detail")
    };
    assert_has(finding(&req, 0, "store"), "warning");
    assert!(!world.store.exists());
    req.create("");
    assert_has(finding(&req, 0, "store"), "format 1, 1 event");
    assert_has(finding(&req, 0, "notifications"), "ok");
    assert_has(finding(&world.agent(""), 0, "identity"), "warning you act as login");
    assert_has(finding(&req.env("PATH", "/nowhere"), 1, "git"), "error git is needed");
    req.sh("mkdir old && printf '#!/bin/sh\\necho git version 2.30.1 Apple Git-130' > old/git && chmod +x old/git");
    assert_has(finding(&req.env("PATH", world.root.join("old")), 1, "git"), "error version 2.30");
    world.tamper("UPDATE log SET format = 2");
    assert_has(finding(&req, 1, "store"), "error the store has format 2");
}

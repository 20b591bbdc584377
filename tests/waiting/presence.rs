//! Who is listening, and why a task is not moving.

use serde_json::json;

use crate::support::*;

#[apply(test!)]
#[only(Sqlite, because = "it works on the local store's files")]
fn each_waiting_command_counts_as_listening_until_it_ends_and_adds_no_event() {
    let world = World::new();
    let wrk = world.agent("wrk");
    for line in ["watch", "inbox --wait", "task next --wait", "event wait --to-agent wrk"] {
        let first = wrk.spawn(line);
        world.await_listening("wrk", true);
        wrk.sh("rm -f store/presence/*/1");
        let second = wrk.spawn(line);
        eventually("the second has a presence file", || {
            wrk.sh("ls store/presence/*").contains('1')
        });
        drop(first);
        world.await_listening("wrk", true);
        drop(second);
        assert_eq!(row(&wrk.json("agents")["agents"][0], "name listening holding"), "wrk false []");
    }
    assert_eq!(world.events().len(), 0);
}

#[cfg(unix)]
#[apply(test!)]
#[only(Sqlite, because = "it works on the local store's files")]
fn a_suspended_waiter_stops_counting_as_listening() {
    let world = World::new();
    let watcher = world.agent("wrk").spawn("watch");
    world.await_listening("wrk", true);
    watcher.signal(libc::SIGSTOP);
    world.unnamed().sh("touch -t 202001010000 store/presence/*/0");
    world.await_listening("wrk", false);
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it moves the clock, and a hub keeps its own")]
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

#[apply(test!)]
fn create_says_whether_the_addressee_is_listening_and_catches_a_mistyped_name() {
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
    for typo in ["linux-codx", "Linux_Codex", "linux-cdoex"] {
        assert_has(create(typo).stderr, "Did you mean 'linux-codex'?");
    }
    for name in ["linux-codex", "linux-claude"] {
        assert_eq!(create(name).stderr, "");
    }
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it moves the clock, and a hub keeps its own")]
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

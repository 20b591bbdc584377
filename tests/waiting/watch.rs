//! `watch`, and the cursor that lets it resume.

use serde_json::{Value, json};

use crate::support::*;

fn send(from: &Shell, kind: &str, to: &str) -> Value {
    from.json(&format!("event append --type {kind} --stream s --room r --to-agent '{to}'"))
}

/// The numbers of the events that a watch shows without waiting.
fn watched(shell: &Shell, options: &str) -> String {
    let output = shell.run(&format!("watch --json --timeout 0 {options}"));
    let reply = output.json();
    assert_eq!(reply["timed_out"], reply["count"] == 0);
    output.exits(if reply["count"] == 0 { 2 } else { 0 });
    column(&reply["events"], "seq")
}

#[apply(test!)]
fn a_first_watch_shows_what_is_waiting_and_skips_what_is_settled() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    wrk.ok("task reply 1 --status ready --note done");
    req.ok("task accept 1");
    send(&req, "old", "*");
    req.create("");
    req.create("--to-agent '*'");
    send(&req, "note", "wrk");
    wrk.create("--to-agent '*'");
    send(&req, "old", "*");

    assert_eq!(watched(&wrk, "--state-file '' --from-start"), "1 3 4 5 6 7 9");
    assert_eq!(watched(&wrk, "--state-file '' --from-tip"), "");
    assert_eq!(watched(&wrk, "--limit 2"), "5 6");
    send(&req, "new", "*");
    assert_eq!([(); 3].map(|()| watched(&wrk, "--limit 2")), ["7", "10", ""]);
}

#[apply(test!)]
fn each_agent_and_filter_has_its_own_cursor() {
    let world = World::new();
    let (req, wrk) = world.pair();
    for shell in [&wrk, &world.agent("other"), &world.unnamed()] {
        assert_eq!(watched(shell, ""), "");
    }
    send(&req, "a", "wrk");
    send(&req, "b", "wrk");
    send(&wrk, "a", "*");
    assert_eq!(watched(&wrk, "--type b --type c"), "2");
    assert_eq!(watched(&wrk, "--type c --type b"), "");
    assert_eq!(watched(&wrk, ""), "1 2");
    assert_eq!(watched(&world.agent("other"), ""), "3");
    assert_eq!(watched(&world.unnamed(), ""), "1 2 3");
    assert_eq!([(); 2].map(|()| watched(&world.unnamed(), "--from-start")), ["1 2 3"; 2]);
    assert_eq!([(); 2].map(|()| watched(&wrk, "--all --from-start")), ["1 2 3", ""]);
    assert_eq!(watched(&req, "--to-agent wrk --exclude-from-agent wrk --from-start"), "1 2");
    assert_eq!(world.events().len(), 3);
}

#[apply(test!)]
fn a_watcher_whose_pipe_closes_loses_nothing() {
    let world = World::new();
    let (req, wrk) = world.pair();
    assert_eq!(watched(&wrk, ""), "");
    send(&req, "note", "*");

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = wrk.program(BINARY).arg("watch").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(141), &b""[..]));
    assert_eq!(watched(&wrk, ""), "1");

    // An idle watcher also notices that its pipe has closed, and exits.
    let mut idle = wrk.spawn("watch");
    drop(idle.child.stdout.take());
    idle.finish().exits(141);
}

#[cfg(unix)]
#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
fn a_watcher_that_is_killed_loses_nothing() {
    for (signal, code) in
        [(libc::SIGKILL, None), (libc::SIGINT, Some(130)), (libc::SIGTERM, Some(143))]
    {
        let world = World::new();
        let (req, wrk) = world.pair();
        let watcher = wrk.spawn("watch --state-file cursor.json");
        eventually("the cursor is kept", || wrk.dir.join("cursor.json").exists());
        watcher.signal(signal);
        assert_eq!(watcher.finish().code, code);
        send(&req, "note", "*");
        assert_eq!(watched(&wrk, "--state-file cursor.json"), "1");
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
fn a_watcher_killed_in_the_middle_of_its_output_shows_it_again() {
    let world = World::new();
    let (req, wrk) = world.pair();
    assert_eq!(watched(&wrk, ""), "");
    req.run_with(
        "event append --type big --stream s --room r --to-agent '*' --body-file -",
        &[b'x'; 1 << 20],
    )
    .exits(0);
    let mut watcher = wrk.spawn("watch --json");
    std::io::Read::read_exact(watcher.child.stdout.as_mut().unwrap(), &mut [0; 10]).unwrap();
    drop(watcher);
    assert_eq!(watched(&wrk, ""), "1");
}

#[apply(test!)]
fn a_state_file_holds_the_cursor_and_a_bad_one_replays() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let saved = || serde_json::from_str::<Value>(&wrk.read("new/state.json")).unwrap();
    assert_eq!(watched(&wrk, "--state-file new/state.json"), "");
    assert_eq!(saved(), json!({"cursor": null, "agent": "wrk"}));
    let [first, second] = [(); 2].map(|()| send(&req, "note", "*")["id"].clone());
    assert_eq!(watched(&wrk, "--state-file new/state.json"), "1 2");
    assert_eq!(saved(), json!({"cursor": second, "agent": "wrk"}));
    assert_eq!(
        watched(&wrk, &format!("--state-file new/state.json --since-event-id {}", text(&first))),
        "2"
    );

    wrk.write("new/state.json", format!("\u{feff}{{\"cursor\": {first}, \"updated_at\": 1}}\r\n"));
    assert_eq!(watched(&wrk, "--state-file new/state.json"), "2");
    for damaged in ["", "{", "[]", "{}", r#"{"cursor": 7}"#, r#"{"cursor": "evt_gone"}"#] {
        wrk.write("new/state.json", damaged);
        let reply = wrk.json("watch --state-file new/state.json");
        assert_eq!(column(&reply["events"], "seq"), "1 2");
        assert_has(&reply["warnings"], "replayed from its start");
    }

    assert_has(
        &wrk.fails("watch --state-file fresh.json --since-event-id evt_gone", 1, "not_found")["error"],
        "evt_gone",
    );
    assert!(!wrk.dir.join("fresh.json").exists());
    wrk.fails("watch --state-file new/state.json/below", 1, "io");
}

#[apply(test!)]
fn following_ends_when_idle_and_says_whether_anything_came() {
    let world = World::new();
    let (req, wrk) = world.pair();
    assert_eq!(
        wrk.run("watch --follow --json --idle-exit-ms 10").exits(2).json()["timed_out"],
        true
    );
    send(&req, "a", "wrk");
    send(&req, "b", "wrk");
    let lines = wrk.ok("watch --follow --json --idle-exit-ms 10 --limit 1");
    let batches =
        lines.lines().map(|line| row(&serde_json::from_str(line).unwrap(), "count timed_out"));
    assert_eq!(batches.collect::<Vec<_>>(), ["1 false", "1 false", "0 true"]);
}

#[apply(test!)]
#[only(Sqlite, because = "it works on the local store's files")]
fn waiting_works_without_file_notifications() {
    needs_unix("git");
    let world = World::new();
    let (req, wrk) = world.pair();
    let deaf = wrk.env("BATONLOG_NOTIFY", "off");
    assert_has(deaf.ok("doctor"), "falls back to polling");
    for line in ["watch", "inbox --wait", "task next --wait"] {
        let waiter = deaf.spawn(line);
        world.await_listening("wrk", true);
        let number = req.create("")["number"].clone();
        assert_has(waiter.finish().exits(0).stdout, "Do it");
        req.ok(&format!("task cancel {number}"));
        wrk.ok("inbox --mark-read");
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it works on the local store's files")]
fn a_watcher_sees_a_commit_whose_notification_failed() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let watcher = wrk.spawn("watch --json");
    world.await_listening("wrk", true);
    req.sh("rm store/bell && mkdir store/bell");
    req.create("");
    assert_eq!(watcher.finish().exits(0).json()["count"], 1);
}

#[apply(test!)]
fn repeated_watches_from_the_tip_lose_nothing_between_runs() {
    let world = World::new();
    let (req, wrk) = world.pair();
    send(&req, "old", "wrk");
    assert_eq!(watched(&wrk, "--from-tip"), "");
    send(&req, "new", "wrk");
    assert_eq!(watched(&wrk, "--from-tip"), "2");
}

#[apply(test!)]
#[only(Sqlite, because = "it works on the local store's files")]
fn a_waiter_does_not_outlive_its_store() {
    let world = World::new();
    let watcher = world.agent("wrk").spawn("watch --json --state-file ''");
    world.await_listening("wrk", true);
    std::fs::rename(&world.store, world.root.join("moved")).unwrap();
    assert_eq!(watcher.finish().code, Some(1));
}

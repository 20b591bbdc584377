//! The queue, as rp1's scripts use it.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    thread,
};

use serde_json::{Value, json};

use crate::support::*;

fn data(shell: &Shell, line: &str) -> Value {
    let envelope = shell.run(&format!("queue {line}")).exits(0).json();
    assert_eq!(row(&envelope, "success tool"), "true task");
    envelope["data"].clone()
}

fn refused(shell: &Shell, line: &str, exit: i32) -> String {
    let envelope = shell.run(line).exits(exit).json();
    assert_eq!(row(&envelope, "success tool data"), "false task -");
    text(&envelope["errors"][0]["message"])
}

#[apply(test!)]
fn an_entry_is_created_picked_up_and_completed_in_rp1s_envelope() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let created = req.run(r#"agent-tools task create --type audit --description 'Look' --payload '{ "n": 1.10 }' --project /srv/app/"#);
    let created = created.exits(0).json();
    let at = &created["data"]["createdAt"];
    let entry = json!({"id": 1, "type": "audit", "description": "Look", "status": "pending", "payload": "{ \"n\": 1.10 }",
                       "projectPath": "/srv/app", "result": null, "createdAt": at, "updatedAt": at});
    assert_eq!(created, json!({"success": true, "tool": "task", "data": entry}));
    assert_eq!(
        row(&data(&req, "create --type t --description global"), "id payload projectPath"),
        "2 - -"
    );

    assert_eq!(data(&wrk, "pickup --project /srv/other"), json!(null));
    assert_eq!(row(&data(&wrk, "pickup --project /srv/app//"), "id status"), "1 in_progress");
    assert_eq!(data(&wrk, "pickup --project /srv/app"), json!(null));
    assert_eq!(
        row(&data(&world.agent("anyone"), "complete --id 1 --result fine"), "status result"),
        "completed fine"
    );
    assert_eq!(data(&wrk, "pickup")["id"], 2);
    assert_eq!(row(&data(&wrk, "fail --id 2 --result broke"), "status result"), "failed broke");
    data(&req, "create --type t --description third");
    assert_eq!(data(&wrk, "cancel --id 3")["status"], "cancelled");

    assert_eq!(column(&data(&req, "list"), "status"), "completed failed cancelled");
    assert_eq!(column(&data(&req, "list --limit 2"), "id"), "1 2");
    assert_eq!(column(&data(&req, "list --status Failed"), "id"), "2");
    assert_eq!(column(&data(&req, "list --project /srv/app/"), "id"), "1");
    assert_eq!(data(&req, "get --id 2")["result"], "broke");
    assert_eq!((&req.json("inbox")["count"], &wrk.json("inbox")["count"]), (&0.into(), &0.into()));
}

#[apply(test!)]
fn every_failure_is_an_envelope_and_writes_nothing() {
    let world = World::new();
    let req = world.agent("req");
    req.create("");
    for line in [
        "create --type t --description failed",
        "pickup",
        "fail --id 2",
        "create --type t --description pending",
    ] {
        data(&req, line);
    }
    let events = world.events();
    for (line, exit, cause) in [
        ("queue create --type ' ' --description d", 1, "type is empty"),
        ("queue create --type t --description ''", 1, "description is empty"),
        ("queue create --type t", 1, "--description"),
        ("queue create --type t --description d --project app", 1, "not an absolute path"),
        ("queue pickup --project ./app", 1, "not an absolute path"),
        ("queue create --type t --description d --payload '{'", 1, "not valid JSON"),
        ("--agent queue agent-tools task list --status done", 1, "'done'"),
        ("queue get --id 12abc", 1, "positive integer"),
        ("queue get --id 0", 1, "positive integer"),
        ("queue get --id 99", 1, "Task 99 not found"),
        ("--allow-plain-http queue get --id 99", 1, "Task 99 not found"),
        ("queue cancel --id 1", 1, "Task 1 not found"),
        ("queue complete --id 3", 3, "it is open"),
        ("queue complete --id 2", 3, "it is failed"),
        ("queue cancel --id 2", 3, "it is failed"),
    ] {
        assert_has(refused(&req, line, exit), cause);
    }
    req.fails("task next", 2, "nothing_to_claim");
    req.fails("task reply 3 --status ready --note n", 3, "wrong_state");
    assert_eq!(world.events(), events);
}

#[apply(test!)]
fn an_entry_has_a_lease_only_if_it_asks_and_a_pickup_can_wait() {
    let world = World::new();
    let (req, wrk) = world.pair();
    assert_eq!(wrk.run("queue pickup --wait --timeout 10ms").exits(2).json()["data"], json!(null));
    let waiter = wrk.spawn("queue pickup --wait");
    data(&req, "create --type t --description forever");
    assert_eq!(waiter.finish().exits(0).json()["data"]["id"], 1);

    data(&req, "create --type t --description leased");
    data(&wrk, "pickup --lease 100ms");
    assert_eq!(data(&req, "pickup --wait")["id"], 2);
    assert_eq!(data(&wrk.minutes_later(10_000), "pickup"), json!(null));
    assert_eq!(wrk.json("task reply 1 --status ready --note done")["state"], "completed");
}

#[apply(test!)]
fn eight_processes_drain_a_queue_that_others_fill_each_entry_once_and_in_order() {
    let world = World::new();
    let (picked, left) = (std::sync::Mutex::new(Vec::new()), AtomicUsize::new(120));
    thread::scope(|scope| {
        for filler in (0..3).map(|n| world.agent(&format!("f{n}"))) {
            scope.spawn(move || {
                (0..40).for_each(|_| drop(data(&filler, "create --type t --description d")))
            });
        }
        for name in (0..8).map(|n| format!("w{n}")) {
            let (shell, picked, left) = (world.agent(&name), &picked, &left);
            scope.spawn(move || {
                while left.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_ok() {
                    let id = data(&shell, "pickup --wait")["id"].as_u64().unwrap();
                    picked.lock().unwrap().push((id, name.clone()));
                }
            });
        }
    });
    let claims: Vec<_> =
        world.events().into_iter().filter(|event| event["effect"] == "claimed").collect();
    let claims: Vec<_> = claims
        .iter()
        .map(|event| (event["detail"]["task"].as_u64().unwrap(), text(&event["from_agent"])))
        .collect();
    assert_eq!(claims.iter().map(|(id, _)| *id).collect::<Vec<_>>(), (1..=120).collect::<Vec<_>>());
    assert_eq!(BTreeMap::from_iter(picked.into_inner().unwrap()), BTreeMap::from_iter(claims));
    assert_eq!(data(&world.agent("a"), "list").as_array().unwrap().len(), 120);
}

#[apply(test!)]
fn a_project_with_space_before_its_last_slash_is_the_same_after_a_replay() {
    let world = World::new();
    let req = world.agent("req");
    data(&req, "create --type t --description d --project '/a / /'");
    req.ok("verify");
    world.as_admin(&req).ok("rebuild");
    assert_eq!(row(&data(&req, "pickup --project '/a /'"), "id projectPath"), "1 /a");
}

#[apply(test!)]
fn completing_an_entry_keeps_its_patch() {
    let world = World::new();
    let wrk = world.agent("wrk");
    wrk.sh("batonlog queue create --type t --description d; batonlog queue pickup; echo '+++ b/a' | batonlog task submit 1 --patch-file -");
    assert_eq!(data(&wrk, "complete --id 1")["status"], "completed");
    assert_eq!(wrk.ok("task diff 1"), "+++ b/a\n");
}

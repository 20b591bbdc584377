//! Large requests, large replies and clients that stop reading do not take a hub's memory.

use std::{io::Write, net::TcpStream};

use serde_json::json;

use crate::support::{
    hub::{Hub, body_of, head_of, token},
    *,
};

only!(Sqlite | Postgres, because = "these tests start their own hubs");

const MIB: usize = 1 << 20;

fn post_unread(hub: &Hub, operation: &str, token: &str, body: &str) -> TcpStream {
    let length = format!("content-length: {}\r\n", body.len());
    hub.begin(&format!("POST /v1/{operation}"), token, &length, body.as_bytes())
}

fn assert_peak_below(hub: &Hub, most_mb: u64) {
    let peak_mb = hub.peak_mb().unwrap();
    assert!(peak_mb < most_mb, "{peak_mb} MB");
}

#[apply(test!)]
#[needs(Proc)]
fn clients_that_stop_reading_cost_no_memory_and_hold_up_nobody() {
    let world = World::new();
    let owner = world.agent("owner");
    owner.write("file", "x".repeat(32 * MIB));
    let artifact = text(&owner.json("artifact put --kind file --file file")["id"]);
    let first = text(&world.events()[0]["id"]);
    owner.write("body", "hunter2 ".repeat(MIB / 8));
    let append = "event append --type note --stream s --room r --body-file body";
    let secret = [(); 20].map(|()| text(&owner.json(append)["id"]))[19].clone();
    let hub = Hub::start(&owner, "");

    let mut stalled = Vec::new();
    for reader in ["one", "two"].map(|name| token(&owner, name, "reader")) {
        let get = |path: &str| hub.begin(&format!("GET /v1/{path}"), &reader, "", b"");
        stalled.extend((0..8).map(|_| get(&format!("artifacts/{artifact}"))));
        stalled.extend((0..10).map(|_| get(&format!("stream?since_event_id={first}"))));
        stalled.extend((0..5).map(|_| post_unread(&hub, "event_list", &reader, "{}")));
        stalled.extend((0..2).map(|_| post_unread(&hub, "log_export", &reader, "{}")));
    }
    for stream in &mut stalled {
        assert_has(head_of(stream), "HTTP/1.1 200");
    }
    let slow = token(&owner, "slow", "agent");
    let chunked =
        || hub.begin("POST /v1/artifact_put", &slow, "transfer-encoding: chunked\r\n", b"");
    let _senders = [chunked(), chunked()].map(|mut sender| {
        write!(sender, "80000\r\n{}", " ".repeat(MIB / 2)).map(|()| sender).unwrap()
    });

    let ops = hub.client(&owner, &token(&owner, "ops", "admin"));
    ops.ok("artifact put --kind file --file body");
    ops.ok("verify");
    ops.ok(&format!("redact {secret} --note leaked --force"));
    assert_peak_below(&hub, 400);
    // The export began before the redaction, so the rest of it is withheld.
    let rest = std::io::read_to_string(stalled.pop().unwrap()).unwrap_or_default();
    assert!(!rest.contains(r#""record":"trailer""#));
}

#[apply(test!)]
#[only(Sqlite, because = "the requests are refused before any database is asked")]
#[needs(Proc)]
fn a_request_is_limited_by_what_it_would_take_in_memory() {
    let world = World::new();
    let owner = world.agent("owner");
    let (token, hub) = (token(&owner, "wrk", "agent"), Hub::start(&owner, ""));
    let list = |count| format!(r#"["a"{}]"#, r#","a""#.repeat(count));
    let nested = |count| format!("[[]{}]", ",[[[[[[[[]]]]]]]]".repeat(count));
    for (operation, body) in [
        ("task_reply", format!(r#"{{"task":"1","note":"n","run":{{"a":{}}}}}"#, nested(MIB / 2))),
        ("log_verify", format!(r#"{{"anchors":[{{"a":{}}}]}}"#, nested(MIB / 2))),
        ("event_list", format!(r#"{{"filter":{{"topic":{}}}}}"#, list(100_000))),
        ("event_list", format!(r#"{{"filter":{{"topic":{}}}}}"#, list(MIB))),
        ("event_list", format!(r#"{{"filter":{{"topic":{}}}}}"#, list(10 * MIB))),
        ("task_submit", format!(r#"{{"task":"1","attachments":{}}}"#, list(8 * MIB))),
    ] {
        let length = format!("content-length: {}\r\n", body.len());
        let mut stream = hub.begin(&format!("POST /v1/{operation}"), &token, &length, b"");
        let mut sender = stream.try_clone().unwrap();
        std::thread::spawn(move || sender.write_all(body.as_bytes()));
        assert_has(head_of(&mut stream), "HTTP/1.1 413");
    }
    assert_peak_below(&hub, 150);
}

#[apply(test!)]
#[needs(Proc)]
fn the_largest_artifact_goes_up_and_down_under_a_key() {
    let world = World::new();
    let owner = world.agent("owner");
    let (token, hub) = (token(&owner, "wrk", "agent"), Hub::start(&owner, ""));
    let content = "0123456789abcde\n".repeat(4 * MIB);
    let upload = || body_of(hub.send("POST /v1/artifacts?key=k", &token, &[], content.as_bytes()));
    let stored: serde_json::Value = serde_json::from_str(&upload()).unwrap();
    let download = format!("GET /v1/artifacts/{}", text(&stored["id"]));
    assert!(body_of(hub.send(&download, &token, &[], b"")) == content);
    assert_peak_below(&hub, if world.backend.uses_postgres() { 350 } else { 200 });
}

#[apply(test!)]
fn a_brief_has_a_budget_for_what_the_task_needs() {
    let world = World::new();
    let owner = world.agent("owner");
    let (token, hub) = (token(&owner, "wrk", "agent"), Hub::start(&owner, ""));
    let post = |operation, request| match hub.post(operation, &token, &request) {
        (200, reply) => reply,
        failure => panic!("{failure:?}"),
    };
    let steps = vec![json!({"prompt": "{previous}".repeat(1000)}); 6];
    post(
        "chain_create",
        json!({"id": "c", "project": "p", "steps": steps, "input": "i".repeat(10_000)}),
    );
    for step in 1..=6 {
        let result = "r".repeat(if step == 6 { 17 * MIB } else { 10_000 });
        let chain = post("chain_step", json!({"id": "c", "step": step, "result": result}));
        assert_eq!(chain.get("has_more").is_some(), step == 6);
    }
    owner.create("--needs 1 --needs 2 --needs 3 --needs 4 --needs 5 --needs 6");

    let needed = post("task_next", json!({}))["needed"].take();
    assert_eq!(column(&needed, "shortened"), "- true true true true true");
    assert!(needed.to_string().len() < 16 * MIB);
    assert_eq!((text(&needed[4]["result"]).len(), needed[5]["result"].is_null()), (10_000, true));
    assert_eq!(text(&post("task_get", json!({"task": "6"}))["result"]).len(), 17 * MIB);
    assert_has(owner.ok("task get 7"), "Read task 6 itself");
}

#[apply(test!)]
#[only(Sqlite, because = "the sum is checked before any database is asked")]
fn the_files_of_one_command_have_a_sum() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    wrk.write("big", vec![b'x'; 50 * MIB]);
    let error =
        wrk.fails("task reply 1 --note n --attach big --attach big --attach big", 1, "too_large");
    assert_has(&error["error"], "128 MiB");
    assert_eq!(world.events().len(), 1);
}

#[apply(test!)]
#[only(Sqlite, because = "the calls are refused before any database is asked")]
fn a_token_has_one_large_mcp_call_at_a_time_however_short_its_text() {
    let world = World::new();
    let owner = world.agent("owner");
    let (token, hub) = (token(&owner, "wrk", "agent"), Hub::start(&owner, ""));
    let params =
        json!({"name": "inbox", "arguments": {"wait": true}, "_meta": {"a": vec![[[0]]; 5000]}});
    let body =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();
    let headers = format!(
        "content-type: application/json\r\naccept: application/json, text/event-stream\r\ncontent-length: {}\r\n",
        body.len()
    );
    let call = || hub.begin("POST /mcp", &token, &headers, body.as_bytes());
    let _waiting = call();
    world.await_listening("wrk", true);
    assert_has(head_of(&mut call()), "HTTP/1.1 429");
}

#[apply(test!)]
fn a_redaction_that_bypasses_the_hub_cuts_off_a_reply_too() {
    let world = World::new();
    let owner = world.agent("owner");
    owner.write("file", "x".repeat(32 * MIB) + "hunter2");
    let artifact = text(&owner.json("artifact put --kind file --file file")["id"]);
    let (token, hub) = (token(&owner, "wrk", "reader"), Hub::start(&owner, ""));
    let mut download = hub.begin(&format!("GET /v1/artifacts/{artifact}"), &token, "", b"");
    assert_has(head_of(&mut download), "HTTP/1.1 200");
    let mut events = hub.events("/v1/stream?type=task.request", &token, &[]);
    owner.ok(&format!("redact {artifact} --note leaked"));
    owner.create("");
    events.next();
    assert!(!std::io::read_to_string(download).unwrap_or_default().contains("hunter2"));
}

#[apply(test!)]
#[only(Sqlite, because = "these limits are checked before any database is asked")]
fn what_the_engine_adds_to_a_request_stays_within_the_limits() {
    let world = World::new();
    let owner = world.agent("owner");
    let (token, hub) = (token(&owner, "wrk", "agent"), Hub::start(&owner, ""));
    let post = |operation, request| hub.post(operation, &token, &request);
    let steps = vec![json!({"prompt": "Go"}); 258];
    post("chain_create", json!({"id": "c", "project": "p", "steps": steps}));

    // The step before it is a need too.
    let needs = Vec::from_iter((1..=256).map(|number| number.to_string()));
    let successor = json!({"project": "p", "to_agent": "a", "goal": "g", "done": "d", "supersedes": "258", "needs": needs});
    assert_has(&post("task_create", successor).1["error"], "257 needs");

    for number in 0..300 {
        post(
            "result_save",
            json!({"id": format!("{number:0250}"), "content": "r", "chain_id": "c"}),
        );
    }
    assert_eq!(
        post("chain_remove", json!({"id": "c"})).1["results"].as_array().unwrap().len(),
        300
    );
    assert!(world.events().iter().all(|event| event["metadata"].to_string().len() <= 64 << 10));
}

//! The log, waiting on it, a hub and MCP.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::Path,
    process::Stdio,
};

use serde_json::{Value, json};

use super::place::{Place, Running, reply_of};

pub fn a_hand_off_is_verified_exported_and_imported() {
    let place = Place::new();
    place.create();
    assert_eq!(place.json("task claim 1 --agent wrk")["goal"], "Größe");
    place.json("task reply 1 --agent wrk --status ready --note secret");
    let delivery = place.json("task accept 1 --agent req")["delivery"].take();
    place.json(&format!("redact {} --agent wrk --note leaked", delivery.as_str().unwrap()));
    place.json("export --out log.jsonl");
    assert!(!fs::read_to_string(place.path("log.jsonl")).unwrap().contains("secret"));
    place.json("import log.jsonl --store copy");
    let (first, second) = (place.json("verify"), place.json("verify --store copy"));
    assert_eq!((&first["events"], &first["head"]), (&json!(5), &second["head"]));
}

pub fn only_one_of_many_processes_gets_a_claim() {
    let place = Place::new();
    place.json("task create --agent req --to-agent * --goal Race --done Done");
    let start =
        |number| Running::start(&mut place.command(&format!("task claim 1 --agent w{number}")));
    let racers: Vec<_> = (0..8).map(start).collect();
    let mut codes: Vec<_> =
        racers.into_iter().map(|mut it| it.0.wait().unwrap().code().unwrap()).collect();
    codes.sort();
    assert_eq!(codes, [0, 3, 3, 3, 3, 3, 3, 3]);
}

pub fn a_waiter_is_woken_by_another_process() {
    let place = Place::new();
    place.json("task create --agent req --to-agent other --goal First --done Done");
    let mut waiter =
        Running::start(&mut place.command("task next --wait --agent wrk --timeout 60s"));
    place.await_listening("wrk", true);
    place.create();
    assert_eq!(waiter.first_reply()["number"], 2);
}

pub fn a_hub_serves_a_hand_off_and_wakes_a_waiter() {
    let place = Place::new();
    let [req, wrk] = ["req", "wrk"]
        .map(|name| place.json(&format!("token create --for {name}"))["token"].take());
    let mut hub = Running::start(&mut place.command("serve --listen 127.0.0.1:0"));
    let url = hub.first_reply()["url"].take();
    let through_hub = |token: &Value, line: &str| {
        let mut command = place.command(line);
        command
            .env("BATONLOG_STORE", url.as_str().unwrap())
            .env("BATONLOG_TOKEN", token.as_str().unwrap());
        command
    };
    let mut waiter = Running::start(&mut through_hub(&wrk, "task next --wait --timeout 60s"));
    place.await_listening("wrk", true);
    reply_of(&mut through_hub(&req, "task create --to-agent wrk --goal Go --done Gone"), 0);
    assert_eq!(waiter.first_reply()["holder"], "wrk");
    reply_of(&mut through_hub(&wrk, "task reply 1 --status ready --note Went"), 0);
    assert_eq!(reply_of(&mut through_hub(&req, "task accept 1"), 0)["state"], "completed");
}

pub fn a_host_that_does_not_exist_is_known_not_to_have_been_written_to() {
    // No resolver asks a server about a name with a label of over 63 letters.
    let line = format!("task cancel 1 --store https://{}.invalid", "x".repeat(70));
    let mut command = Place::new().command(&line);
    for proxy in
        ["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "http_proxy", "HTTP_PROXY"]
    {
        command.env_remove(proxy);
    }
    let error = reply_of(command.current_dir(".").env("BATONLOG_TOKEN", "btl_none"), 1);
    assert_eq!((&error["code"], &error["perhaps_written"]), (&json!("unreachable"), &Value::Null));
}

pub fn mcp_creates_a_task() {
    let place = Place::new();
    let mut command = place.program(super::place::BINARY);
    let mut server = Running::start(command.args(["mcp", "--agent", "req"]).stdin(Stdio::piped()));
    let mut lines = BufReader::new(server.0.stdout.take().unwrap()).lines();
    let mut send =
        |message: Value| writeln!(server.0.stdin.as_mut().unwrap(), "{message}").unwrap();
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    send(json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}));
    assert!(lines.next().unwrap().unwrap().contains("batonlog"));
    send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    let call = json!({"name": "task_create", "arguments": {"to_agent": "wrk", "goal": "By MCP", "done": "Done"}});
    send(json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}));
    let reply = lines.next().unwrap().unwrap();
    assert_eq!(place.json("task get 1")["goal"], "By MCP", "{reply}");
}

pub fn the_frozen_store_of_format_1_verifies() {
    let (place, frozen) =
        (Place::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/1"));
    fs::create_dir(place.path("store")).unwrap();
    fs::copy(frozen.join("store/batonlog.sqlite3"), place.path("store/batonlog.sqlite3")).unwrap();
    assert_eq!(place.json("verify")["ok"], true);
    place.json("export --out log.jsonl");
    assert!(
        fs::read(place.path("log.jsonl")).unwrap()
            == fs::read(frozen.join("export.jsonl")).unwrap()
    );
}

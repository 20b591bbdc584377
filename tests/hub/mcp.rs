//! MCP over HTTP.

use std::thread;

use serde_json::{Value, json};

use super::owned_hub::started;
use crate::support::{
    hub::{Hub, body_of, token},
    mcp_client::result_text,
    *,
};

only!(Sqlite | Postgres, because = "these tests start their own hubs");

/// Sends one JSON-RPC request to `/mcp` with this query string.
fn ask(hub: &Hub, query: &str, token: &str, method: &str, params: Value) -> Value {
    let headers = [
        ("content-type", "application/json"),
        ("accept", "application/json, text/event-stream"),
        ("mcp-protocol-version", "2025-11-25"),
    ];
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let route = format!("POST /mcp{query}");
    let answer = body_of(hub.send(&route, token, &headers, request.to_string().as_bytes()));
    serde_json::from_str(&answer).unwrap_or_else(|_| panic!("{answer}"))
}

fn call(hub: &Hub, query: &str, token: &str, tool: &str, arguments: Value) -> String {
    let params = json!({"name": tool, "arguments": arguments});
    result_text(&ask(hub, query, token, "tools/call", params))
}

fn files_outside_store(world: &World) -> Vec<std::path::PathBuf> {
    world.unnamed().files(true).into_keys().filter(|path| !path.starts_with("store")).collect()
}

#[apply(test!)]
fn mcp_over_http_offers_the_tools_that_the_role_may_use() {
    let world = World::new();
    let (hub, owner, agent) = started(&world);
    let tools =
        |token: &str| ask(&hub, "", token, "tools/list", json!({}))["result"]["tools"].take();
    assert_eq!(column(&tools(&token(&owner, "wrk", "reader")), "name"), "inbox task_get task_list");
    let offered = tools(&agent);
    assert_eq!(
        column(&offered, "name"),
        "inbox inbox_mark_read task_get task_list task_claim task_reply task_create task_judge chain plan task_edit"
    );
    assert!(!offered.to_string().contains("\"dir\""));
}

#[apply(test!)]
fn mcp_over_http_waits_and_acts_only_as_the_tokens_agent() {
    let world = World::new();
    let (owner, _) = world.checkouts("touch a.txt");
    let (agent, hub) = (token(&owner, "wrk", "agent"), Hub::start(&owner, ""));
    let news = thread::scope(|scope| {
        let waiting = scope.spawn(|| call(&hub, "", &agent, "inbox", json!({"wait": true})));
        world.await_listening("wrk", true);
        owner.create("");
        waiting.join().unwrap()
    });
    assert_has(news, "task_claim");
    let brief = call(&hub, "", &agent, "task_claim", json!({"task": 1}));
    let claim = text(&owner.json("task get 1")["claim"]);
    assert_has(brief, &format!("task submit 1 --note SUMMARY --claim {claim}"));

    let as_req = json!({"type": "t", "stream": "s", "room": "r", "from_agent": "req"});
    assert_has(
        call(&hub, "?tools=mempalace", &agent, "mempalace_event_append", as_req),
        "wrong_agent",
    );
}

#[apply(test!)]
fn mcp_over_http_touches_none_of_the_hubs_files() {
    let world = World::new();
    let (owner, _) = world.checkouts("echo private > a.txt");
    let (agent, hub) = (token(&owner, "wrk", "agent"), Hub::start(&owner, ""));
    let call = |query, tool, arguments| call(&hub, query, &agent, tool, arguments);
    owner.create("");
    call("", "task_claim", json!({"task": 1}));
    let before = files_outside_store(&world);
    assert_has(call("", "task_claim", json!({"task": 1, "action": "checkout"})), "not_a_checkout");
    assert_has(
        call("", "task_reply", json!({"task": 1, "note": "n", "attach": ["a.txt"]})),
        "no argument 'attach'",
    );
    call("", "task_create", json!({"to_agent": "req", "goal": "g", "done": "d"}));
    assert_eq!(row(&owner.json("task get 2"), "from_agent project base_commit"), "wrk default -");
    assert_has(
        call("?tools=opencode", "task_save", json!({"task_id": "a", "content": "c"})),
        "Saved `a` (",
    );
    assert_eq!(files_outside_store(&world), before);
}

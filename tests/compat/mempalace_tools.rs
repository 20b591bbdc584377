//! MemPalace's MCP tools.

use serde_json::{Value, json};

use crate::support::{mcp_client::McpClient, *};

fn palace(server: &mut McpClient, tool: &str, arguments: Value) -> Value {
    serde_json::from_str(&server.ok(&format!("mempalace_{tool}"), arguments)).unwrap()
}

fn refused(server: &mut McpClient, tool: &str, arguments: Value) -> Value {
    serde_json::from_str(&server.fails(&format!("mempalace_{tool}"), arguments)).unwrap()
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "one server acts for several agents, and a token names only one")]
fn mempalace_tools_carry_out_a_hand_off() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a.txt");
    let server = &mut McpClient::start(&world.unnamed(), "--tools mempalace");
    let base = req.sh("git rev-parse HEAD");
    let task = json!({"project": "shop", "from_agent": "req", "to_agent": "wrk", "goal": "é".repeat(300), "branch": "main", "base_commit": base, "done": "d"});
    let created = palace(server, "task_create", task);
    assert_eq!(row(&created["task"], "type from_agent status"), "task.request req open");
    assert_has(&created["handoff"], "Open batonlog task");
    let (id, request) = (&created["task"]["correlation_id"], &created["task"]["id"]);
    assert_eq!(
        row(&palace(server, "event_wait", json!({"to_agent": "wrk"})), "count timed_out"),
        "1 false"
    );
    let claim = json!({"event_id": request, "from_agent": "wrk", "status": "claimed", "topic": ""});
    assert_eq!(palace(server, "event_ack", claim.clone())["success"], true);
    assert_eq!(row(&refused(server, "event_ack", claim), "success code"), "false already_claimed");

    let diff = wrk.sh("echo new > a.txt; git diff") + "\n";
    let patch = |agent| json!({"content": diff, "from_agent": agent, "stream": "project/shop", "correlation_id": id, "metadata": {"a": 1}});
    assert_has(&refused(server, "patch_submit", patch("other"))["artifact_id"], "art_");
    let sent = palace(server, "patch_submit", patch("wrk"));
    assert_eq!(
        row(&sent["event"], "type room status to_agent metadata"),
        r#"patch.ready patches ready req {"a":1}"#
    );
    assert_eq!(
        palace(server, "artifact_get", json!({"artifact_id": sent["artifact"]["id"]}))["artifact"]
            ["content"],
        diff
    );
    req.ok("task apply 1");
    assert_eq!(req.read("a.txt"), "new\n");

    let listed = palace(server, "event_list", json!({"from_agent": "wrk", "preview": true}));
    assert_eq!(column(&listed["events"], "seq"), "5 4 3 2 1");
    assert_has(&listed["note"], "writer=");
    let first = &listed["events"][4];
    assert_eq!(
        (text(&first["body"]).chars().count(), &first["body_truncated"]),
        (200, &json!(true))
    );
    assert_eq!(first["body_length"], text(&created["task"]["body"]).chars().count());
    for (arguments, wanted) in [
        (json!({"since_event_id": request}), "2 3 4 5"),
        (json!({"writer": "req", "order": "ASC"}), "1 5"),
    ] {
        assert_eq!(column(&palace(server, "event_list", arguments)["events"], "seq"), wanted);
    }
    assert_eq!(
        row(
            &palace(server, "event_wait", json!({"type": "none", "timeout_ms": 1})),
            "count timed_out"
        ),
        "0 true"
    );
    assert!(
        refused(server, "artifact_get", json!({"artifact_id": "art_x"})).get("success").is_none()
    );
    let put =
        palace(server, "artifact_put", json!({"kind": "note", "content": "x", "created_by": "me"}));
    assert_eq!(row(&put["artifact"], "kind created_by size_bytes"), "note me 1");
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "one server acts for several agents, and a token names only one")]
fn a_named_server_acts_under_no_other_name() {
    let world = World::new();
    let server = &mut McpClient::start(&world.unnamed(), "--tools mempalace --agent me");
    let event =
        |agent: Value| json!({"type": "note", "stream": "s", "room": "r", "from_agent": agent});
    assert_eq!(refused(server, "event_append", event("you".into()))["code"], "wrong_agent");
    assert_eq!(palace(server, "event_append", event(Value::Null))["event"]["from_agent"], "me");
    server.begin("mempalace_event_wait", json!({"to_agent": "me"}));
    world.await_listening("me", true);
    let tools = McpClient::start(&world.unnamed(), "--tools mempalace --read-only").tools();
    assert_eq!(
        column(&tools, "name"),
        "mempalace_event_list mempalace_event_wait mempalace_artifact_get"
    );
}

#[apply(test!)]
fn an_ack_under_a_claim_that_was_lost_is_refused() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let request = req.create("")["task"]["id"].clone();
    let server = &mut McpClient::start(&wrk, "--tools mempalace");
    let ack = |status| json!({"event_id": request, "from_agent": "wrk", "status": status});
    palace(server, "event_ack", ack("claimed"));
    wrk.sh("batonlog task release 1; batonlog task claim 1");
    assert_eq!(refused(server, "event_ack", ack("failed"))["code"], "stale_claim");
    assert_eq!(req.state(1), "claimed");
}

// MemPalace's scripts look for these two words.
#[apply(test!)]
fn the_error_for_a_missing_artifact_says_not_found() {
    let world = World::new();
    let (req, _) = world.pair();
    req.create("");
    assert_has(&req.fails("artifact get art_x", 1, "not_found")["error"], "not found");
    assert_has(req.run("artifact get art_x").exits(1).stderr, "not found");

    let server = &mut McpClient::start(&req, "--tools mempalace");
    let error = refused(server, "artifact_get", json!({"artifact_id": "art_x"}));
    assert_has(&error["error"], "not found");

    let error = McpClient::start(&req, "").fails("task_get", json!({"artifact": "art_x"}));
    assert_has(error, "not found");
}

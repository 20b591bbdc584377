//! Other tools' MCP tools.

use serde_json::{Value, json};

use crate::{harness::*, rpc::*};

fn palace(server: &mut Rpc, tool: &str, arguments: Value) -> Value {
    serde_json::from_str(&server.ok(&format!("mempalace_{tool}"), arguments)).unwrap()
}

fn refused(server: &mut Rpc, tool: &str, arguments: Value) -> Value {
    serde_json::from_str(&server.fails(&format!("mempalace_{tool}"), arguments)).unwrap()
}

#[test]
pub fn mempalace_tools_carry_out_a_hand_off() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a.txt");
    let server = &mut Rpc::start(&world.agent(""), "--tools mempalace");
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

#[test]
fn a_named_server_acts_under_no_other_name() {
    let world = World::new();
    let server = &mut Rpc::start(&world.agent(""), "--tools mempalace --agent me");
    let event =
        |agent: Value| json!({"type": "note", "stream": "s", "room": "r", "from_agent": agent});
    assert_eq!(refused(server, "event_append", event("you".into()))["code"], "wrong_agent");
    assert_eq!(palace(server, "event_append", event(Value::Null))["event"]["from_agent"], "me");
    server.begin("mempalace_event_wait", json!({"to_agent": "me"}));
    world.await_listening("me", true);
    let tools = Rpc::start(&world.agent(""), "--tools mempalace --read-only").tools();
    assert_eq!(
        column(&tools, "name"),
        "mempalace_event_list mempalace_event_wait mempalace_artifact_get"
    );
}

#[test]
fn opencode_tools_save_results_and_run_chains() {
    let world = World::new();
    let server = &mut Rpc::start(&world.agent("a"), "--tools opencode");
    let steps = json!([{"title": "One", "prompt": "{previous} and {previous}"}, {"title": "Two", "prompt": "Use {previous}"}]);
    let chain = json!({"chain_id": "report", "steps": steps, "initial_input": "X"});
    assert!(server.ok("task_chain", chain.clone()).ends_with("\n\nX and X"));
    assert_has(server.fails("task_chain", chain), "already");
    let step = |number, result| json!({"chain_id": "report", "step": number, "result": result});
    assert_has(server.fails("task_step", step(2, "r")), "out of order");
    assert!(server.ok("task_step", step(1, "$$ $& {previous}")).ends_with("Use $$ $& {previous}"));

    server.ok("task_save", json!({"task_id": "s1", "content": "é", "title": "Findings", "status": "running", "chain_id": "report", "step": 1}));
    let copy = world.store.join("results/s1.md");
    assert_eq!(
        server.ok("task_save", json!({"task_id": "s1", "content": "éé"})),
        format!("Saved `s1` to `{}` (2 chars, status: completed)", copy.display())
    );
    assert_has(
        server.ok("task_save", json!({"task_id": "big", "content": "x".repeat(1_100_000)})),
        "Warning",
    );
    let listed = server.ok("task_list", json!({"chain_id": "report"}));
    assert!(
        listed.starts_with("• `s1` — Findings (completed)")
            && listed.ends_with("Use $$ $& {previous}"),
        "{listed}"
    );
    assert!(server.ok("task_list", json!({})).starts_with("• `big`"));
    assert_has(server.ok("task_step", step(2, "r")), "2/2 steps done.\nAll steps completed!");

    assert_has(server.fails("task_save", json!({"task_id": "../x", "content": "c"})), "task_id");
    assert_has(
        server.fails("task_rm", json!({"task_id": "s1", "chain_id": "report"})),
        "exactly one",
    );
    assert_has(
        server.ok("task_rm", json!({"chain_id": "report", "delete_file": true})),
        "(1 task removed)",
    );
    assert!(!copy.exists());
    assert_has(server.ok("task_rm", json!({"task_id": "s1"})), "Nothing to delete");
}

#[test]
fn an_ack_under_a_claim_that_was_lost_is_refused() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let request = req.create("")["task"]["id"].clone();
    let server = &mut Rpc::start(&wrk, "--tools mempalace");
    let ack = |status| json!({"event_id": request, "from_agent": "wrk", "status": status});
    palace(server, "event_ack", ack("claimed"));
    wrk.sh("batonlog task release 1; batonlog task claim 1");
    assert_eq!(refused(server, "event_ack", ack("failed"))["code"], "stale_claim");
    assert_eq!(req.state(1), "claimed");
}

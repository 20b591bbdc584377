//! Which tools the server offers, and how it waits and cancels.

use serde_json::json;

use crate::support::{
    mcp_client::{McpClient, suggested},
    *,
};

#[apply(test!)]
#[only(Sqlite, because = "it opens no log")]
fn the_tool_list_is_small_and_annotated() {
    let world = World::new();
    let tools = McpClient::start(&world.agent("a"), "").tools();
    assert!(
        tools.as_array().unwrap().len() <= 14 && tools.to_string().len() <= 11_000,
        "{}",
        tools.to_string().len()
    );
    let with = |hint: &str| {
        let marked =
            tools.as_array().unwrap().iter().filter(|tool| tool["annotations"][hint] == true);
        column(&marked.cloned().collect(), "name")
    };
    assert_eq!(with("readOnlyHint"), "inbox task_get task_list");
    assert_eq!(
        with("destructiveHint"),
        "task_create task_verify task_judge task_apply chain plan task_edit"
    );
    assert_eq!(with("openWorldHint"), "task_verify task_apply");
    insta::assert_snapshot!(serde_json::to_string_pretty(&tools).unwrap());
    assert!(!world.store.exists());
}

#[apply(test!)]
fn a_read_only_server_hides_and_refuses_the_writers() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    let mut server = McpClient::start(&wrk, "--read-only");
    assert_eq!(column(&server.tools(), "name"), "inbox task_get task_list");
    assert_has(
        server.ask("tools/call", json!({"name": "task_claim"}))["error"]["message"].take(),
        "read-only",
    );
    assert_has(server.ok("inbox", json!({})), "Next: batonlog task claim 1 --agent wrk");
    for show in ["brief", "status", "history"] {
        assert_has(server.ok("task_get", json!({"task": "1", "show": show})), "Do it");
    }
    for (show, wanted) in [("tasks", "Do it"), ("agents", "req"), ("chains", "No chains")] {
        assert_has(server.ok("task_list", json!({"show": show})), wanted);
    }
    assert_eq!(world.events().len(), 1);
}

#[apply(test!)]
#[only(Sqlite, because = "it opens the SQLite database")]
fn idle_servers_and_an_abandoned_wait_block_nobody() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("--to-agent other");
    let mut idle = [(); 3].map(|()| McpClient::start(&req, ""));
    idle.iter_mut().for_each(|server| {
        drop(server.ok("task_create", json!({"to_agent": "other", "goal": "g", "done": "d"})))
    });
    // SQLite grants this lock only if no other process has the database open.
    let database = world.database();
    database.busy_timeout(std::time::Duration::ZERO).unwrap();
    database.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT").unwrap();
    drop(database);

    let mut waiting = McpClient::start(&wrk, "");
    let wait = waiting.begin("inbox", json!({"timeout_s": 3600}));
    world.await_listening("wrk", true);
    req.create("--to-agent other");
    for server in idle.iter_mut().chain([&mut waiting]) {
        assert_eq!(server.ask("ping", json!({}))["result"], json!({}));
        assert_has(server.ok("task_get", json!({"task": 5})), "Do it");
    }
    waiting.line(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": wait}}).to_string());
    world.await_listening("wrk", false);
    waiting.begin("inbox", json!({"timeout_s": 3600}));
    world.await_listening("wrk", true);
    waiting.running.finish().exits(0);
}

#[apply(test!)]
fn a_wait_consumes_nothing_and_ends_when_asked() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let mut server = McpClient::start(&wrk, "");
    assert_has(server.ok("inbox", json!({"timeout_s": 0})), "Nothing is waiting");
    req.create("");
    req.ok("task reply 1 --note Hello");
    let inbox = server.ok("inbox", json!({"wait": true}));
    assert_eq!((wrk.inbox(), wrk.json("inbox")["count"].take()), ("claim 1".into(), json!(2)));
    let (tool, mut later) = suggested(&inbox, "To wait for more:");
    later["timeout_s"] = 0.into();
    assert_has(server.ok(&tool, later), "Nothing is waiting");
    let (tool, arguments) = suggested(&inbox, "Once they are read:");
    server.ok(&tool, arguments);
    assert_eq!(wrk.json("inbox")["count"], 1);
}

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
fn a_failed_check_is_an_error_and_a_cancelled_one_is_ended() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let pid = world.root.join("pid");
    req.create("--check 'echo broken; false'");
    req.create(&format!("--check 'echo $$ > {}; exec sleep 600'", pid.display()));
    wrk.sh("for task in 1 2; do batonlog task reply $task --status ready --note done; done");
    let mut server = McpClient::start(&req, "");
    assert_has(server.fails("task_verify", json!({"task": 1})), "broken");
    let check = server.begin("task_verify", json!({"task": 2}));
    eventually("the check runs", || {
        std::fs::read_to_string(&pid).is_ok_and(|text| text.ends_with('\n'))
    });
    server.line(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": check}}).to_string());
    eventually("the check ends", || req.spawn_sh("kill -0 $(cat pid)").finish().code != Some(0));
    server.running.finish().exits(0);
    assert_eq!(req.effects(2), "requested delivered");
}

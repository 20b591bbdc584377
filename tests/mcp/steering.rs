//! A model plans, edits, searches, comments and reads the status.

use serde_json::json;

use crate::support::{
    mcp_client::{McpClient, suggested},
    *,
};

#[apply(test!)]
fn a_model_steers_a_plan() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    let mut server = McpClient::start(&req, "");
    let tasks = json!([
        {"name": "api", "goal": "Add the endpoint", "to": "wrk", "needs": ["schema"], "criteria": ["npm test"]},
        {"name": "schema", "goal": "Add the table", "done": "", "to": ["wrk"], "reviewers": []},
    ]);
    let drawn = server.ok("plan", json!({"name": "cart", "tasks": tasks, "dry_run": true}));
    assert!(drawn.contains("└─ 2 api") && drawn.contains("looks like a command"), "{drawn}");
    let cycle = json!({"name": "cart", "tasks": [{"goal": "a", "needs": ["a"]}]});
    assert_has(server.fails("plan", cycle), "cycle");

    let (tool, status) =
        suggested(&server.ok("plan", json!({"name": "cart", "tasks": tasks})), "Next:");

    let criteria = json!([{"text": "npm test", "check": true}]);
    server.ok("task_edit", json!({"task": 2, "criteria": criteria, "needs": [], "goal": ""}));
    assert_eq!(row(&req.json("task get 2"), "goal state"), "Add the endpoint waiting");
    let found =
        server.ok("task_list", json!({"search": "endpoint", "tags": ["cart"], "since": "1d"}));
    assert!(found.contains("Add the endpoint") && !found.contains("Add the table"), "{found}");

    wrk.sh("echo new > a; batonlog task submit 1");
    let status = server.ok(&tool, status);
    assert_has(&status, r#"task_get {"show":"diff","task":"1"}"#);
    server.ok("task_reply", json!({"task": 1, "at": "a:1", "note": "Why new?"}));
    server.ok("task_judge", json!({"task": 1, "action": "retry", "keep": true}));
    assert_has(McpClient::start(&wrk, "").ok("task_claim", json!({"task": 1})), "a:1: Why new?");
    assert!(req.json("task get 1")["kept"].is_object());
    let task =
        json!({"to_agent": "wrk", "goal": "g", "done": "d", "criteria": [{"text": "cargo test"}]});
    assert_has(server.ok("task_create", task), "Warning: AC1 looks like a command");
}

//! opencode-task-utils' MCP tools.

use serde_json::json;

use crate::support::{mcp_client::McpClient, *};

#[apply(test!)]
#[only(Sqlite, because = "it works on the local store's files")]
fn opencode_tools_save_results_and_run_chains() {
    let world = World::new();
    let server = &mut McpClient::start(&world.agent("a"), "--tools opencode");
    let steps = json!([{"title": "One", "prompt": "{previous} and {previous}"}, {"title": "Two", "prompt": "Use {previous}"}]);
    let chain = json!({"chain_id": "report", "steps": steps, "initial_input": "X"});
    assert!(server.ok("task_chain", chain.clone()).ends_with("\n\nX and X"));
    assert_has(server.fails("task_chain", chain), "already");
    let step = |number, result| json!({"chain_id": "report", "step": number, "result": result});
    assert_has(server.fails("task_step", step(2, "r")), "out of order");
    assert!(server.ok("task_step", step(1, "$$ $& {previous}")).ends_with("Use $$ $& {previous}"));

    server.ok("task_save", json!({"task_id": "s1", "content": "é", "title": "Findings", "status": "running", "chain_id": "report", "step": 1}));
    let copy = world.store.join("results").join("s1.md");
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

#[apply(test!)]
#[only(Sqlite, because = "it works on the local store's files")]
fn saving_a_result_replaces_a_link_and_does_not_write_through_it() {
    let world = World::new();
    let me = world.agent("a");
    let server = &mut McpClient::start(&me, "--tools opencode");
    server.ok("task_save", json!({"task_id": "s", "content": "one"}));
    me.sh("printf mine > private; ln -sf \"$PWD/private\" store/results/s.md");
    server.ok("task_save", json!({"task_id": "s", "content": "two"}));
    assert_eq!([me.read("private"), me.read("store/results/s.md")], ["mine", "two"]);
    assert_eq!(me.sh("ls -A store/results"), "s.md");
}

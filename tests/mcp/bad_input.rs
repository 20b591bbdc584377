//! The server answers bad input with an error, and keeps serving.

use serde_json::{Value, json};

use crate::support::{mcp_client::McpClient, *};

only!(Sqlite, because = "this input is refused before it reaches a log");

#[apply(test!)]
fn malformed_messages_get_json_rpc_errors_before_and_after_initialize() {
    let world = World::new();
    let mut server = McpClient::unopened(&world.agent("a"), "");
    let huge = format!(
        r#"{{"method":"tools/call","params":{{"name":"{}"}},"jsonrpc":"2.0","id":9}}"#,
        "x".repeat(129 << 20)
    );
    let mut lines: Vec<(&[u8], &str)> = vec![
        (b"{not json", "- -32700"),
        (b"\xff\xfe", "- -32700"),
        (b"[]", "- -32600"),
        (b"42", "- -32600"),
        (br#"{"id": 7, "method": "ping"}"#, "7 -32600"),
        (br#"{"jsonrpc": "2.0", "id": "x"}"#, "x -32600"),
        (br#"{"jsonrpc": "2.0", "id": {}, "method": "ping"}"#, "- -32600"),
    ];
    for is_open in [false, true] {
        server.line("\r\n{\"jsonrpc\": \"2.0\", \"id\": 1, \"result\": {}}");
        for (line, wanted) in &lines {
            server.line(line);
            let answer = server.receive();
            assert_eq!(format!("{} {}", text(&answer["id"]), answer["error"]["code"]), *wanted);
        }
        if !is_open {
            server.open();
            lines.push((huge.as_bytes(), "9 -32600"));
        }
    }
    assert_eq!(server.ask("ping", json!({}))["result"], json!({}));
}

#[apply(test!)]
fn unknown_methods_and_tools_get_json_rpc_errors() {
    let world = World::new();
    let mut server = McpClient::start(&world.agent("a"), "");
    assert_eq!(server.ask("nothing/here", json!({}))["error"]["code"], -32601);
    assert_eq!(
        server.ask("tools/call", json!({"name": "inbox", "arguments": 3}))["error"]["code"],
        -32602
    );
    assert_has(
        server.ask("tools/call", json!({"name": "nope"}))["error"]["message"].take(),
        "task_create",
    );
}

#[apply(test!)]
fn bad_arguments_get_a_short_error_with_a_hint_and_write_nothing() {
    let world = World::new();
    let mut server = McpClient::start(&world.agent("a"), "");
    let task = |name: &str, value: Value| {
        let mut task = json!({"to_agent": "b", "goal": "g", "done": "d"});
        task[name] = value;
        task
    };
    for (tool, arguments, wanted) in [
        ("task_create", task("gaol", "g".into()), "no argument 'gaol'"),
        ("task_create", task("from_agent", "b".into()), "no argument 'from_agent'"),
        ("task_create", task("goal", Value::Null), "needs the argument goal"),
        ("task_create", task("goal", "x".repeat(2 << 20).into()), "too_large"),
        ("task_create", task("priority", "high".into()), "priority: invalid type"),
        ("task_create", task("base_commit", "main".into()), "base_commit: "),
        ("task_create", task("dir", "/no/such/place".into()), "/no/such/place"),
        ("task_get", json!({}), "exactly one"),
        ("task_get", json!({"task": 4}), "store_not_found"),
        (
            "task_judge",
            json!({"action": "accept", "task": 1, "force": true}),
            "no argument 'force'",
        ),
        (
            "task_judge",
            json!({"action": "verdict", "task": 1, "findings": [{"criterion": "AC1", "status": "PASS", "exit_code": 0}]}),
            "'exit_code'",
        ),
        (
            "task_judge",
            json!({"action": "cancel", "task": 1, "delivery": "evt_1"}),
            "does not go with",
        ),
        #[cfg(unix)]
        (
            "task_reply",
            json!({"task": 1, "note": "n", "attach": ["/dev/stdin"]}),
            "not a plain file",
        ),
    ] {
        let error = server.fails(tool, arguments);
        assert!(
            error.contains(wanted) && error.lines().count() > 1 && error.len() < 1000,
            "{error}"
        );
    }
    assert!(!world.store.exists());
    server.ok("task_create", task("priority", "3".into()));
}

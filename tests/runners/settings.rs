//! The variables and settings that an agent program gets, and batonlog's MCP server inside it.

use serde_json::{Value, json};

use super::stage::{Stage, printing};
use crate::support::{mcp_client::McpClient, *};

only!(Sqlite, because = "these tests are about child processes");

#[apply(test!)]
fn an_agent_is_not_taken_for_the_session_that_launched_it_and_reads_no_attachments() {
    let mut stage = Stage::new("");
    for name in "CLAUDE_CODE_MESSAGING_SOCKET CLAUDE_CODE_MESSAGING_TOKEN CLAUDE_PID \
                 CLAUDE_CODE_CHILD_SESSION CODEX_THREAD_ID CODEX_SESSION_ID BATONLOG_REPORT"
        .split(' ')
    {
        stage.wrk = stage.wrk.env(name, "outer");
    }
    stage.work_as("claude", "", "env > ~/env; touch b.txt", 0);
    assert!(!stage.home("env").contains("=outer"), "{}", stage.home("env"));
    assert_has(stage.home("env"), "CLAUDE_CODE_DISABLE_ATTACHMENTS=1\n");
}

#[apply(test!)]
fn opencode_keeps_the_users_rules_and_settings() {
    for (edit, permission) in [
        (Value::Null, r#"{"bash":"ask","edit":"allow"}"#),
        (json!("deny"), r#"{"bash":"ask","edit":"allow"}"#),
        (json!({"*": "ask", "*.lock": "deny"}), r#"{"bash":"ask","edit":{"*":"allow"}}"#),
        (json!({"*.lock": "deny"}), r#"{"bash":"ask"}"#),
    ] {
        let mut stage = Stage::new("");
        stage.wrk = stage.wrk.env("OPENCODE_PERMISSION", r#"{"bash":"ask"}"#);
        stage.wrk = stage.wrk.env("OPENCODE_CONFIG_CONTENT", r#"{"experimental":{"a":1}}"#);
        let config = printing(&[json!({"permission": {"edit": edit}})]);
        let script = format!(
            "if [ $1 = debug ]; then {config} exit; fi
             echo \"$OPENCODE_PERMISSION $OPENCODE_CONFIG_CONTENT\" > ~/env; touch b.txt"
        );
        stage.work_as("opencode", "--allow-edits", &script, 0);
        let config = r#"{"experimental":{"a":1,"continue_loop_on_deny":true}}"#;
        assert_eq!(stage.home("env"), format!("{permission} {config}\n"));
    }
}

#[apply(test!)]
fn an_option_that_the_user_gives_codex_is_not_given_twice() {
    let stage = Stage::new("");
    stage.work_as("codex", "", "echo \"$@\" > ~/args", 1);
    assert_eq!(stage.home("args"), "exec --json --skip-git-repo-check\n");
    stage.work_as("codex", "-- --skip-git-repo-check", "echo \"$@\" > ~/args", 1);
    assert_eq!(stage.home("args"), "exec --json --skip-git-repo-check\n");
}

#[apply(test!)]
fn claude_without_its_sandbox_is_warned_of() {
    let init = json!({"type": "system", "subtype": "init", "sandbox_enabled": false});
    let script = printing(&[init, json!({"type": "result", "result": "Done"})]) + "touch b.txt";
    let report = Stage::new("").work_as("claude", "--allow-edits", &script, 0);
    assert_has(&report["warnings"], "needs bubblewrap and socat");
}

#[apply(test!)]
#[only(Sqlite | HubOnSqlite, because = "only the hub's tokens make a difference")]
fn the_users_mcp_server_acts_as_the_launched_agent() {
    let stage = Stage::new("");
    let claim = text(&stage.wrk.json("task claim 1")["claim"]);
    let launched = stage.wrk.env("BATONLOG_LAUNCHED", "1");
    let launched = launched.env("BATONLOG_TASK", "1").env("BATONLOG_CLAIM", claim);
    let question = json!({"task": 1, "status": "blocked", "note": "Which?"});

    let read_only = launched.env("BATONLOG_LAUNCHED_READ_ONLY", "1");
    let tools = McpClient::start(&read_only, "--agent laptop-codex").tools();
    assert_eq!(column(&tools, "name"), "inbox task_get task_list");
    McpClient::start(&launched, "--agent laptop-codex").ok("task_reply", question);
    assert_eq!(row(&stage.req.json("task get 1"), "state holder"), "blocked wrk");
}

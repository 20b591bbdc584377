//! The arguments that each vendor's agent gets, and how its output is read.

use serde_json::{Value, json};

use super::launcher::with_task;
use crate::support::{stand_in::with_program, *};

only!(Sqlite, because = "these tests are about child processes");

#[apply(test!)]
fn an_agent_gets_permission_to_edit_only_with_allow_edits() {
    let claude = [
        json!({"type": "assistant", "message": {"content": [{"type": "tool_use", "name": "Edit", "input": {"file_path": "a.txt"}}]}}),
        json!({"type": "result", "is_error": false, "result": "Last words", "permission_denials": [{"tool_name": "Edit"}]}),
    ];
    let opencode = [
        json!({"type": "text", "part": {"text": "First"}}),
        json!({"type": "text", "part": {"text": "Last words"}}),
    ];
    let lines =
        |events: &[Value]| events.iter().map(|event| format!("{event}\n")).collect::<String>();
    for (runner, printed, plain, editing, lacked) in [
        (
            "claude",
            lines(&claude),
            "--print --output-format stream-json --verbose",
            "--permission-mode acceptEdits --note --x |",
            "not permitted to use Edit",
        ),
        (
            "codex",
            "Last words\n".to_owned(),
            "exec",
            "--sandbox workspace-write --note --x |",
            "workspace-write",
        ),
        (
            "opencode",
            lines(&opencode),
            "run --format json",
            r#"--note --x |{"edit":"allow"}"#,
            "\"edit\"",
        ),
    ] {
        let world = World::new();
        let (_, wrk) = with_task(&world, "");
        wrk.write("../home/printed", printed);
        let script = r#"echo "$@" "|$OPENCODE_PERMISSION" > ~/args; cat ~/printed; ! grep -q -- --x ~/args || echo two > a.txt"#;
        let (wrk, launch) = (
            with_program(&wrk, runner, script),
            format!("--json task launch 1 --workspace . --runner {runner}"),
        );
        let reason = text(&wrk.run(&launch).exits(1).json()["run"]["reason"]);
        assert_eq!(wrk.read("../home/args"), format!("{plain} |\n"));
        assert_has(&reason, "without --allow-edits");
        assert_has(&reason, lacked);
        let task = wrk.run(&format!("{launch} --allow-edits -- --note --x")).exits(0).json();
        assert_eq!(wrk.read("../home/args"), format!("{plain} {editing}\n"));
        assert_eq!(task["result"], "Last words");
    }
}

#[apply(test!)]
fn an_error_that_the_agent_reports_is_a_crash_whatever_its_exit_code() {
    let world = World::new();
    let (_, wrk) = with_task(&world, "");
    let wrk = with_program(
        &wrk,
        "opencode",
        r#"echo x > a.txt; echo '{"type":"error","error":{"name":"APIError","data":{"message":"Overloaded"}}}'"#,
    );
    assert_eq!(
        wrk.run("--json task launch 1 --workspace . --runner opencode").exits(1).json()["run"]["outcome"],
        "crashed"
    );
    assert_has(wrk.ok("task get 1"), "APIError Overloaded");
}

//! A task that is closed as applied on somebody's word is marked, wherever it is shown.

use serde_json::{Value, json};

use crate::support::{mcp_client::McpClient, *};

/// Creates the next task, delivers a patch for it, and returns the task.
fn delivered(req: &Shell, wrk: &Shell) -> Value {
    let number = req.create("")["number"].clone();
    wrk.write("a", "new\n");
    wrk.json(&format!("task submit {number}"))
}

#[track_caller]
fn assert_marked(shell: &Shell, number: u64, is_marked: bool) {
    for look in ["get", "status", "history"] {
        let line = format!("task {look} {number}");
        assert_eq!(shell.ok(&line).contains("unchecked"), is_marked, "{line}");
        let reply = shell.json(&line);
        let is_history = look == "history";
        let events = || reply["events"].as_array().unwrap().iter();
        let applied = || events().find(|event| event["effect"] == "applied").unwrap();
        let marked = if is_history { &applied()["detail"] } else { &reply };
        assert_eq!(marked.get("unchecked"), is_marked.then_some(&json!(true)), "{line}");
    }
}

#[apply(test!)]
fn every_raw_event_that_says_applied_is_marked_and_a_merge_is_not() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    let tasks = [(); 6].map(|()| delivered(&req, &wrk));
    let append = |kind: &str, task: &Value| {
        let id = text(&task["id"]);
        format!("event append --type {kind} --stream s --room r --correlation-id {id}")
    };
    for line in [
        format!("event ack {}", text(&tasks[0]["delivery"])),
        append("event.ack", &tasks[1]),
        append("task.reply", &tasks[2]),
    ] {
        assert_has(&req.json(&format!("{line} --status applied"))["warnings"], "unchecked");
    }
    let ack = json!({"event_id": tasks[3]["delivery"], "from_agent": "req", "status": "applied"});
    let mut server = McpClient::start(&req, "--tools mempalace");
    assert_eq!(server.ok("mempalace_event_ack", ack).matches("marked as unchecked").count(), 1);
    req.ok("task apply 5");
    // Its changes are now in the checkout, as after a merge by hand.
    req.ok("task apply 6");

    req.ok("task reply 1 --note Thanks");
    req.ok("task archive 1");
    world.as_admin(&req).ok("rebuild");
    (1..=6).for_each(|number| assert_marked(&req, number, number <= 4));
    assert_eq!(column(&req.json("task list")["tasks"], "unchecked"), "true true true - -");
    assert_eq!(req.json("task get 1 --at 2").get("unchecked"), None);
    assert_has(req.ok("export").lines().next().unwrap(), "\"format\":1");
    req.ok("verify");
}

#[apply(test!)]
#[only(Sqlite, because = "the frozen export is imported into a new directory")]
fn an_import_from_before_the_mark_was_recorded_is_marked_too() {
    let world = World::new();
    let shell = world.agent("auditor");
    shell.ok(&format!("import '{}/tests/formats/1/export.jsonl'", env!("CARGO_MANIFEST_DIR")));
    assert_eq!(shell.json("task get task_imported")["unchecked"], true);
    assert_has(shell.ok("task history task_imported"), "unchecked");
    assert_marked(&shell, 2, false);
}

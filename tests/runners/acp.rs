//! The runner `acp`, with scripted agents for what the recorded ones did not do.

use serde_json::{Value, json};

use super::stage::{Stage, outcome, printing};
use crate::support::*;

only!(Sqlite, because = "these tests are about child processes");

const READ: &str = "read -r line; printf '%s\\n' \"$line\" >> ~/sent\n";

fn answer(id: u8, result: Value) -> String {
    printing(&[json!({"jsonrpc": "2.0", "id": id, "result": result})])
}

fn update(update: Value) -> String {
    let params = json!({"sessionId": "s", "update": update});
    printing(&[json!({"jsonrpc": "2.0", "method": "session/update", "params": params})])
}

fn piece(words: &str) -> String {
    update(
        json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": words}}),
    )
}

/// Asks for permission, and reads the answer.
fn asking(call: Value) -> String {
    let option = |kind: &str| json!({"optionId": kind, "name": kind, "kind": kind});
    let options = ["allow_always", "allow_once", "reject_always", "reject_once"].map(option);
    let params = json!({"sessionId": "s", "toolCall": call, "options": options});
    let method = "session/request_permission";
    printing(&[json!({"jsonrpc": "2.0", "id": "p", "method": method, "params": params})]) + READ
}

/// An agent that takes the prompt, does `turn`, and stops for `reason`.
fn agent(turn: &str, reason: &str) -> String {
    let opened = answer(0, json!({"protocolVersion": 1}));
    let session = answer(1, json!({"sessionId": "s"}));
    let end = answer(3, json!({"stopReason": reason}));
    format!(": > ~/sent\n{READ}{opened}{READ}{session}{READ}{turn}\n{end}cat > /dev/null")
}

fn choices(stage: &Stage) -> Vec<String> {
    let answers = stage.sent().into_iter().filter(|message| message["id"] == "p");
    answers.map(|answer| text(&answer["result"]["outcome"]["optionId"])).collect()
}

#[apply(test!)]
fn permission_is_given_only_for_what_the_user_allowed() {
    // Each call, and whether it is allowed by default, with edits, with commands too, and read-only.
    let calls = [
        ("edit", "new/b.txt", "nyyn"),
        ("delete", "a.txt", "nyyn"),
        ("edit", "../b.txt", "nnnn"),
        ("edit", "new/../../b.txt", "nnnn"),
        ("edit", "/etc/motd", "nnnn"),
        ("edit", "link/b.txt", "nnnn"),
        ("edit", "dangling", "nnnn"),
        ("edit", ".git", "nnnn"),
        ("edit", ".claude/settings.json", "nnnn"),
        ("edit", ".mcp.json", "nnnn"),
        ("edit", "opencode.json", "nnnn"),
        ("edit", "~/b.txt", "nnnn"),
        ("edit", "", "nnnn"),
        ("read", "a.txt", "yyyn"),
        ("read", "link/.gitconfig", "nnnn"),
        ("execute", "", "nnyn"),
        ("fetch", "", "nnnn"),
        ("switch_mode", "", "nnnn"),
    ];
    let ask = |(number, (kind, path, _)): (usize, &(&str, &str, &str))| {
        let locations = Vec::from_iter((!path.is_empty()).then(|| json!({"path": path})));
        asking(json!({"toolCallId": number.to_string(), "kind": kind, "locations": locations}))
    };
    let turn = calls.iter().enumerate().map(ask).collect::<String>() + &piece("Done");
    let modes = ["", "--allow-edits", "--allow-edits --allow-commands", "--read-only"];
    for (mode, options) in modes.into_iter().enumerate() {
        let stage = Stage::new("");
        stage.req.sh("ln -s ~ link; ln -s ~/absent dangling; git add .; git commit -qm Links");
        stage.wrk.sh("git fetch -q");
        stage.req.create("--priority 9");
        stage.work_as("acp", options, &agent(&turn, "end_turn"), i32::from(mode != 3));
        let expected = calls.map(|(.., allowed)| match allowed.as_bytes()[mode] {
            b'y' => "allow_once",
            _ => "reject_once",
        });
        assert_eq!(choices(&stage), expected, "{options}");
    }
}

#[apply(test!)]
fn a_request_that_gives_only_an_id_is_judged_by_what_was_announced() {
    let stage = Stage::new("");
    let announce = |id: &str, path: &str| {
        let diff = json!({"type": "diff", "path": path, "newText": ""});
        let call = json!({"sessionUpdate": "tool_call", "toolCallId": id, "title": "Write", "kind": "edit", "content": [diff]});
        update(call) + &asking(json!({"toolCallId": id}))
    };
    let turn = announce("1", "b.txt") + &announce("2", "/b.txt") + "touch b.txt";
    let report = stage.work_as("acp", "--allow-edits", &agent(&turn, "end_turn"), 0);
    assert_eq!(choices(&stage), ["allow_once", "reject_once"]);
    assert_has(&report["result"], "not permitted to use edit");
}

#[apply(test!)]
fn the_last_message_is_joined_from_its_pieces_and_then_masked() {
    let mut stage = Stage::new("");
    stage.wrk = stage.wrk.env("SHOP_API_KEY", "sk-0123456789abcdefghijklmn");
    let tool = update(json!({"sessionUpdate": "tool_call", "toolCallId": "1", "title": "Look"}));
    let unknown = update(json!({"sessionUpdate": "of_a_later_version"}));
    let unoffered = printing(&[json!({"jsonrpc": "2.0", "id": 7, "method": "fs/read_text_file"})]);
    let turn = [piece("First."), tool, piece("It is sk-0123456789"), unknown, unoffered].concat()
        + READ
        + "echo A line that is no message; touch b.txt\n"
        + &piece("abcdefghijklmn.");
    let report = stage.work_as("acp", "", &agent(&turn, "end_turn"), 0);
    assert_eq!(report["result"], "It is [secret].");
    let output = stage.req.ok(&format!("artifact get {}", text(&report["run"]["output"])));
    assert_eq!(output, "First.\nA line that is no message\nIt is [secret].\n");
    let sent = stage.sent();
    assert_eq!(sent[1]["params"]["cwd"], report["run"]["workspace"]);
    assert_has(&sent[2]["params"]["prompt"][0]["text"], "Do it");
    assert_eq!(sent[3]["error"]["code"], -32601);
}

#[apply(test!)]
fn only_the_end_of_a_turn_is_a_delivery() {
    let gives_up = |script: &str| format!("touch b.txt\n{READ}{script}cat > /dev/null");
    for (script, why) in [
        (agent("touch b.txt", "max_tokens"), "stopped early: \"max_tokens\""),
        (agent("touch b.txt", "refusal"), "stopped early: \"refusal\""),
        (agent("touch b.txt; exit 0", "end_turn"), "did not finish its turn"),
        (gives_up(&answer(0, json!({"protocolVersion": 2}))), "version 2 of the protocol"),
        (
            "touch b.txt; echo Usage: agent".to_owned(),
            "never answered in the Agent Client Protocol",
        ),
    ] {
        let report = Stage::new("").work_as("acp", "", &script, 1);
        assert_eq!(outcome(&report), "crashed b.txt");
        assert_has(text(&report["run"]["reason"]), why);
    }
}

#[apply(test!)]
fn a_cancelled_agent_gets_no_more_permission_and_delivers_nothing() {
    let stage = Stage::new("");
    let edit = json!({"toolCallId": "1", "kind": "edit", "locations": [{"path": "b.txt"}]});
    // It cancels its own task once it has the prompt, and then wrongly claims to have finished.
    let cancel = format!("touch b.txt; {BINARY} task cancel 1 --agent req >&2\n");
    let script = agent(&(cancel + READ + &asking(edit)), "end_turn");
    assert_eq!(outcome(&stage.work_as("acp", "--allow-edits", &script, 3)), "withdrawn b.txt");
    let sent = stage.sent();
    assert_eq!(sent[3]["method"], "session/cancel");
    assert_eq!(sent[4]["result"]["outcome"]["outcome"], "cancelled");
}

#[apply(test!)]
fn a_cost_in_another_currency_stays_unknown() {
    for (currency, cost) in [("USD", "0.5"), ("EUR", "-")] {
        let cost_is = |amount: f64| {
            let cost = json!({"amount": amount, "currency": currency});
            update(json!({"sessionUpdate": "usage_update", "used": 1, "size": 9, "cost": cost}))
        };
        let turn = cost_is(0.25) + &cost_is(0.5) + "touch b.txt";
        let report = Stage::new("").work_as("acp", "", &agent(&turn, "end_turn"), 0);
        assert_eq!(text(&report["run"]["usage"]["cost_usd"]), cost);
    }
}

/// Ends the turn with an error.
fn failing(words: &str) -> String {
    printing(&[json!({"jsonrpc": "2.0", "id": 3, "error": {"code": -32603, "message": words}})])
}

#[apply(test!)]
fn an_error_in_prose_is_blamed_on_the_vendor_only_if_it_is_the_vendors() {
    for (words, exit, expected) in [
        ("API Error: Unable to connect to API (ConnectionRefused)", 2, "deferred outage"),
        ("You are rate limited", 2, "deferred limit"),
        ("Please sign in", 2, "deferred signed_out"),
        ("Context limit reached", 1, "crashed -"),
        ("Cannot parse the catalog in design.md", 1, "crashed -"),
    ] {
        let report = Stage::new("").work_as("acp", "", &agent(&failing(words), "end_turn"), exit);
        assert_eq!(row(&report["run"], "outcome trouble"), expected, "{words}");
    }
}

#[apply(test!)]
fn a_program_that_waits_for_the_end_of_its_input_is_said_not_to_speak_the_protocol() {
    let report = Stage::new("").work_as("acp", "--idle-timeout 1s", "cat > /dev/null", 2);
    assert_has(&report["run"]["reason"], "Check the arguments after --");
}

#[apply(test!)]
fn a_model_that_has_thought_or_answered_was_not_free() {
    let content = json!({"type": "text", "text": "Hm"});
    let thought = update(json!({"sessionUpdate": "agent_thought_chunk", "content": content}));
    let cost = json!({"amount": 0, "currency": "USD"});
    let unpriced =
        update(json!({"sessionUpdate": "usage_update", "used": 0, "size": 9, "cost": cost}));
    for (turn, exit) in [(thought + &failing("Rate limit"), 2), (unpriced + &piece("Done"), 1)] {
        let report = Stage::new("").work_as("acp", "", &agent(&turn, "end_turn"), exit);
        assert_eq!(row(&report["usage"], "runs_without_cost cost_usd"), "1 -");
    }
}

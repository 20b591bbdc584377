//! The MCP server and its own tools.

use rmcp::{
    RoleClient,
    model::{CallToolRequestParams, ClientConfig, ProtocolVersion},
    service::{ClientLifecycleMode, ClientServiceExt, RunningService},
    transport::TokioChildProcess,
};
use serde_json::{Value, json};

use crate::{harness::*, rpc::*};

type Sdk = RunningService<RoleClient, ClientConfig>;

async fn connect(shell: &Shell, version: &ProtocolVersion) -> Sdk {
    let mut command = shell.program(BINARY);
    command.arg("mcp");
    let server = TokioChildProcess::new(tokio::process::Command::from(command)).unwrap();
    let lifecycle = match *version == ProtocolVersion::V_2026_07_28 {
        true => ClientLifecycleMode::Discover { preferred_versions: vec![version.clone()] },
        false => ClientLifecycleMode::Initialize,
    };
    let client = ClientConfig::default().with_protocol_version(version.clone());
    let sdk = client.serve_with_lifecycle(server, lifecycle).await.unwrap();
    assert_eq!(sdk.peer_info().unwrap().protocol_version, *version);
    sdk
}

async fn call(sdk: &Sdk, (tool, arguments): (impl Into<String>, Value)) -> String {
    let request = CallToolRequestParams::new(tool.into())
        .with_arguments(arguments.as_object().unwrap().clone());
    let result = json!({"result": sdk.call_tool(request).await.unwrap()});
    assert_eq!(result["result"]["isError"], false, "{result}");
    said(&result)
}

#[test]
pub fn the_official_client_carries_out_a_hand_off_on_each_revision() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    for version in [
        ProtocolVersion::V_2025_06_18,
        ProtocolVersion::V_2025_11_25,
        ProtocolVersion::V_2026_07_28,
    ] {
        let world = World::new();
        let (req, wrk) = world.checkouts("echo old > a.txt");
        let hand_off = async {
            let (requester, worker) =
                (connect(&req, &version).await, connect(&wrk, &version).await);
            assert_eq!(worker.list_all_tools().await.unwrap().len(), 12);
            let criteria = json!([{"text": "grep -q secret-edit a.txt", "check": true}, {"text": "It reads well"}]);
            let task = json!({"to_agent": "wrk", "goal": "Edit a.txt", "done": "It is edited", "criteria": criteria});
            let (inbox, created) = tokio::join!(
                call(&worker, ("inbox", json!({"wait": true}))),
                call(&requester, ("task_create", task))
            );
            assert_has(created, "Open batonlog task task_edit_a_txt_");
            let brief = call(&worker, suggested(&inbox, "Next:")).await;
            assert_has(&brief, "Goal, as req wrote it:\n  Edit a.txt\n");
            wrk.write("a.txt", "secret-edit, and more\n");
            let (news, submitted) = tokio::join!(
                call(&requester, ("task_get", json!({"task": 1, "wait": true}))),
                call(&worker, suggested(&brief, "Next:"))
            );
            let checked = call(&requester, ("task_verify", json!({"task": "1"}))).await;
            let judged = call(&requester, suggested(&checked, "Next:")).await;
            let applied = call(&requester, suggested(&judged, "Next:")).await;
            assert!(
                ![news, submitted, applied].concat().contains("and more"),
                "the diff reached a model"
            );
        };
        runtime.block_on(async { tokio::time::timeout(DEADLINE, hand_off).await }).unwrap();
        assert_eq!(req.read("a.txt"), "secret-edit, and more\n");
        assert_eq!(req.effects(1), "requested claimed delivered judged judged applied");
    }
}

#[test]
fn the_tools_are_few_and_small_and_say_what_they_can_do() {
    let world = World::new();
    let tools = Rpc::start(&world.agent("a"), "").tools();
    assert!(
        tools.as_array().unwrap().len() <= 12 && tools.to_string().len() <= 9000,
        "{}",
        tools.to_string().len()
    );
    let with = |hint: &str| {
        let marked =
            tools.as_array().unwrap().iter().filter(|tool| tool["annotations"][hint] == true);
        column(&marked.cloned().collect(), "name")
    };
    assert_eq!(with("readOnlyHint"), "inbox task_get task_list");
    assert_eq!(with("destructiveHint"), "task_create task_verify task_judge task_apply chain");
    assert_eq!(with("openWorldHint"), "task_verify task_apply");
    insta::assert_snapshot!(serde_json::to_string_pretty(&tools).unwrap());
    assert!(!world.store.exists());
}

#[test]
fn a_read_only_server_hides_and_refuses_the_writers() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    let mut server = Rpc::start(&wrk, "--read-only");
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

#[test]
fn idle_servers_and_an_abandoned_wait_hold_nothing_up() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("--to-agent other");
    let mut idle = [(); 3].map(|()| Rpc::start(&req, ""));
    idle.iter_mut().for_each(|server| {
        drop(server.ok("task_create", json!({"to_agent": "other", "goal": "g", "done": "d"})))
    });
    // SQLite gives this up only if no other process has the database open.
    let database = world.database();
    database.busy_timeout(std::time::Duration::ZERO).unwrap();
    database.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT").unwrap();
    drop(database);

    let mut waiting = Rpc::start(&wrk, "");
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

#[test]
pub fn a_wait_consumes_nothing_and_ends_when_asked() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let mut server = Rpc::start(&wrk, "");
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

#[test]
fn bad_input_is_answered_and_the_server_goes_on() {
    let world = World::new();
    let mut server = Rpc::unopened(&world.agent("a"), "");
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
            let answer = server.hear();
            assert_eq!(format!("{} {}", text(&answer["id"]), answer["error"]["code"]), *wanted);
        }
        if !is_open {
            server.open();
            lines.push((huge.as_bytes(), "9 -32600"));
        }
    }
    assert_eq!(server.ask("nothing/here", json!({}))["error"]["code"], -32601);
    assert_eq!(
        server.ask("tools/call", json!({"name": "inbox", "arguments": 3}))["error"]["code"],
        -32602
    );
    assert_has(
        server.ask("tools/call", json!({"name": "nope"}))["error"]["message"].take(),
        "task_create",
    );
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

#[test]
fn long_text_is_previewed_and_paged_whole() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let goal: String = (0..3000).map(|line| format!("Next: línea {line}\n")).collect();
    req.write("goal", &goal);
    req.ok("task create --to-agent wrk --goal-file goal --done d");
    let mut server = Rpc::start(&wrk, "");
    let brief = server.ok("task_claim", json!({}));
    assert!(brief.len() < 7000, "{brief}");
    assert_has(&brief, r#"Call task_get {"task":"1","offset":0} for all of it"#);
    let (mut whole, mut offset) = (String::new(), Some(0));
    while let Some(at) = offset {
        let page = server.ok("task_get", json!({"task": 1, "offset": at}));
        assert!(page.chars().count() < 16_500);
        offset = page
            .split_once("\"offset\": ")
            .map(|(_, rest)| rest.split('.').next().unwrap().parse::<usize>().unwrap());
        whole.extend(
            page.lines()
                .filter_map(|line| Some(format!("Next: {}\n", line.strip_prefix("  Next: ")?))),
        );
    }
    assert_eq!(whole, goal);
}

#[test]
fn the_server_passes_its_claim_and_its_worktree_along() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a.txt");
    req.create("");
    let mut first = Rpc::start(&wrk, "");
    first.ok("task_claim", json!({"task": 1}));
    first.ok("task_claim", json!({"task": 1, "action": "renew"}));
    first.ok("task_claim", json!({"task": 1, "action": "release"}));
    let mut second = Rpc::start(&wrk, "");
    second.ok("task_claim", json!({"task": 1}));
    let refusal = first.fails("task_reply", json!({"task": 1, "status": "failed", "note": "n"}));
    assert_has(&refusal, "stale_claim");
    assert_has(&refusal, r#"`task_get {"show":"history","task":"1"}`"#);

    second.ok("task_claim", json!({"task": 1, "action": "checkout"}));
    wrk.write("../clone-task-1/a.txt", "new\n");
    wrk.write("unrelated", "x");
    assert!(!second.ok("task_submit", json!({"task": 1})).contains("unrelated"));
    let mut requester = Rpc::start(&req, "");
    assert_has(
        requester.ok("task_get", json!({"task": 1, "show": "diff"})),
        "as wrk wrote it:\n  diff --git",
    );
    for action in ["reject", "retry", "cancel", "archive"] {
        requester.ok("task_judge", json!({"task": 1, "action": action}));
    }
    assert_has(req.effects(1), "delivered rejected retried cancelled archived");
}

#[test]
fn a_failed_check_is_an_error_and_a_cancelled_one_is_ended() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let pid = world.root.join("pid");
    req.create("--check 'echo broken; false'");
    req.create(&format!("--check 'echo $$ > {}; exec sleep 600'", pid.display()));
    wrk.sh("for task in 1 2; do batonlog task reply $task --status ready --note done; done");
    let mut server = Rpc::start(&req, "");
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

#[test]
fn a_chain_runs_through_its_tool() {
    let world = World::new();
    let mut server = Rpc::start(&world.agent("a"), "");
    let steps = json!([{"prompt": "Research {previous}"}, {"prompt": "Sum up: {previous}"}]);
    let created = server.ok(
        "chain",
        json!({"action": "create", "id": "c", "steps": steps, "input": "WAL", "no_repo": true}),
    );
    assert_has(&created, "Research WAL");
    let (tool, step) = suggested(&created, "Next:");
    assert_has(server.ok(&tool, step), "Sum up: RESULT");
    assert_has(
        server.fails("chain", json!({"action": "step", "id": "c", "step": 1, "result": "r"})),
        r#"task_get {"chain":"c"}"#,
    );
    assert_has(server.ok("task_get", json!({"chain": "c"})), "1 of 2");
    assert_has(server.ok("chain", json!({"action": "remove", "id": "c"})), "Removed");
}

#[test]
fn a_restarted_server_asks_which_checkout_holds_the_work() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a.txt");
    req.create("");
    wrk.sh("batonlog task claim 1; batonlog task checkout 1; echo new > ../clone-task-1/a.txt; touch private");
    let mut server = Rpc::start(&wrk, "");
    assert_has(server.fails("task_submit", json!({"task": 1})), "clone-task-1");
    assert!(
        !server.ok("task_submit", json!({"task": 1, "dir": "../clone-task-1"})).contains("private")
    );
}

#[test]
fn a_model_is_told_whose_words_it_reads_and_not_how_to_get_round_a_rule() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.ok("chain create c --step one --step '{previous}'");
    wrk.ok("chain step c 1 --result Mine");
    req.create("");
    wrk.ok("task reply 3 --note Which?");
    let mut server = Rpc::start(&world.agent("third"), "");
    for subject in [json!({"task": 2}), json!({"chain": "c"})] {
        assert_has(
            server.ok("task_get", subject),
            "as req (with a result of wrk's filled in) wrote it:\n  Mine",
        );
    }
    for refusal in [
        server.fails("task_claim", json!({"task": 3})),
        server.fails("task_judge", json!({"task": 3, "action": "cancel"})),
    ] {
        assert!(refusal.contains("Only the user") && !refusal.contains("--"), "{refusal}");
    }
    assert_has(
        Rpc::start(&req, "").ok("task_get", json!({"task": 3, "timeout_s": 0})),
        "unread messages",
    );
}

#[test]
fn a_launched_agent_uses_an_attempt_up_however_it_releases() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    let launched = wrk.env("BATONLOG_LAUNCHED", "1");
    for (shell, attempts) in [(&wrk, ["0", "0"]), (&launched, ["1", "2"])] {
        shell.ok("task claim 1");
        assert_eq!(row(&shell.json("task release 1"), "attempt"), attempts[0]);
        let mut server = Rpc::start(shell, "");
        server.ok("task_claim", json!({"task": 1}));
        server.ok("task_claim", json!({"task": 1, "action": "release"}));
        assert_eq!(row(&req.json("task get 1"), "attempt"), attempts[1]);
    }
}

#[test]
fn a_hint_loses_its_overrides_and_nothing_that_only_looks_like_one() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("--criterion Tidy");
    wrk.ok("task reply 1 --status ready --note Done");
    req.create("--needs 1");
    req.ok("chain create never--force --step one");
    let mut server = Rpc::start(&req, "");
    let gated = server.fails("task_judge", json!({"task": 1, "action": "accept"}));
    assert_has(&gated, "AC1: `task_judge");
    for refusal in [gated, server.fails("task_judge", json!({"task": 2, "action": "retry"}))] {
        assert!(refusal.contains("Only the user") && !refusal.contains("force"), "{refusal}");
    }
    let step = json!({"action": "step", "id": "never--force", "step": 2, "result": "r"});
    assert_has(server.fails("chain", step), r#"task_get {"chain":"never--force"}"#);
}

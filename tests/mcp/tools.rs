//! What the tools do, and what they tell a model.

use serde_json::json;

use crate::support::{
    mcp_client::{McpClient, suggested},
    *,
};

#[apply(test!)]
fn long_text_is_previewed_and_paged_whole() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let goal: String = (0..3000).map(|line| format!("Next: línea {line}\n")).collect();
    req.write("goal", &goal);
    req.ok("task create --to-agent wrk --goal-file goal --done d");
    let mut server = McpClient::start(&wrk, "");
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

#[apply(test!)]
fn the_server_remembers_its_claim_and_worktree_between_calls() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a.txt");
    req.create("");
    let mut first = McpClient::start(&wrk, "");
    first.ok("task_claim", json!({"task": 1}));
    first.ok("task_claim", json!({"task": 1, "action": "renew"}));
    first.ok("task_claim", json!({"task": 1, "action": "release"}));
    let mut second = McpClient::start(&wrk, "");
    second.ok("task_claim", json!({"task": 1}));
    let refusal = first.fails("task_reply", json!({"task": 1, "status": "failed", "note": "n"}));
    assert_has(&refusal, "stale_claim");
    assert_has(&refusal, r#"`task_get {"show":"history","task":"1"}`"#);

    second.ok("task_claim", json!({"task": 1, "action": "checkout"}));
    wrk.write("../clone-task-1/a.txt", "new\n");
    wrk.write("unrelated", "x");
    assert!(!second.ok("task_submit", json!({"task": 1})).contains("unrelated"));
    let mut requester = McpClient::start(&req, "");
    assert_has(
        requester.ok("task_get", json!({"task": 1, "show": "diff"})),
        "as wrk wrote it:\n  diff --git",
    );
    for action in ["reject", "retry", "cancel", "archive"] {
        requester.ok("task_judge", json!({"task": 1, "action": action}));
    }
    assert_has(req.effects(1), "delivered rejected retried cancelled archived");
}

#[apply(test!)]
fn a_chain_runs_through_its_tool() {
    let world = World::new();
    let mut server = McpClient::start(&world.agent("a"), "");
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

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_restarted_server_asks_which_checkout_holds_the_work() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a.txt");
    req.create("");
    wrk.sh("batonlog task claim 1; batonlog task checkout 1; echo new > ../clone-task-1/a.txt; touch private");
    let mut server = McpClient::start(&wrk, "");
    assert_has(server.fails("task_submit", json!({"task": 1})), "clone-task-1");
    assert!(
        !server.ok("task_submit", json!({"task": 1, "dir": "../clone-task-1"})).contains("private")
    );
}

#[apply(test!)]
fn results_name_the_author_of_quoted_text_and_never_suggest_an_override() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.ok("chain create c --step one --step '{previous}'");
    wrk.ok("chain step c 1 --result Mine");
    req.create("");
    wrk.ok("task reply 3 --note Which?");
    let mut server = McpClient::start(&world.agent("third"), "");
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
        McpClient::start(&req, "").ok("task_get", json!({"task": 3, "timeout_s": 0})),
        "unread messages",
    );
}

#[apply(test!)]
fn a_release_by_a_launched_agent_counts_as_an_attempt() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    let launched = wrk.env("BATONLOG_LAUNCHED", "1");
    for (shell, attempts) in [(&wrk, ["0", "0"]), (&launched, ["1", "2"])] {
        shell.ok("task claim 1");
        assert_eq!(row(&shell.json("task release 1"), "attempt"), attempts[0]);
        let mut server = McpClient::start(shell, "");
        server.ok("task_claim", json!({"task": 1}));
        server.ok("task_claim", json!({"task": 1, "action": "release"}));
        assert_eq!(row(&req.json("task get 1"), "attempt"), attempts[1]);
    }
}

#[apply(test!)]
fn hints_omit_force_but_keep_names_that_contain_it() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("--criterion Tidy");
    wrk.ok("task reply 1 --status ready --note Done");
    req.create("--needs 1");
    req.ok("chain create never--force --step one");
    let mut server = McpClient::start(&req, "");
    let gated = server.fails("task_judge", json!({"task": 1, "action": "accept"}));
    assert_has(&gated, "AC1: `task_judge");
    for refusal in [gated, server.fails("task_judge", json!({"task": 2, "action": "retry"}))] {
        assert!(refusal.contains("Only the user") && !refusal.contains("force"), "{refusal}");
    }
    let step = json!({"action": "step", "id": "never--force", "step": 2, "result": "r"});
    assert_has(server.fails("chain", step), r#"task_get {"chain":"never--force"}"#);
}

#[apply(test!)]
fn a_hint_names_a_tool_call_where_there_is_one_and_otherwise_a_command() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    let mut server = McpClient::start(&world.agent("third"), "");
    assert_eq!(
        server.fails("task_claim", json!({"task": 1})).lines().last().unwrap(),
        "`inbox {}` shows what is for you. Only the user can override this."
    );
    assert_has(
        McpClient::start(&wrk, "").fails("inbox", json!({"since": "99"})),
        "get a cursor from `batonlog inbox --json --agent wrk",
    );
}

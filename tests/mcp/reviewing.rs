//! The tools lead a model to read a change, and never choose its verdict.

use serde_json::json;

use crate::support::{
    mcp_client::{McpClient, suggested},
    *,
};

#[apply(test!)]
fn after_a_delivery_the_next_step_is_to_read_it() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > z.js");
    req.create("--criterion Tidy");
    wrk.sh("seq 30000 > a.lock; echo sneaky > z.js; batonlog task submit 1");
    let mut server = McpClient::start(&req, "");
    let read_it = ("task_get".to_owned(), json!({"show": "diff", "task": "1"}));
    let mut results = vec![
        server.ok("inbox", json!({})),
        server.ok("task_get", json!({"task": 1})),
        server.ok("task_get", json!({"task": 1, "show": "status"})),
        server.ok("task_get", json!({"task": 1, "show": "history"})),
        server.ok("task_get", json!({"task": 1, "wait": true})),
    ];
    results.iter().for_each(|result| assert_eq!(suggested(result, "Next:"), read_it));

    let diff = server.ok(&read_it.0, read_it.1.clone());
    assert!(diff.find("+30000").unwrap() < diff.find("diff --git").unwrap(), "{diff}");
    assert!(diff.contains("+sneaky") && diff.len() < 8000, "{diff}");
    let part = server.ok("task_get", json!({"task": 1, "paths": ["*.js"]}));
    assert!(part.contains("+sneaky") && !part.contains("a.lock"), "{part}");
    let (tool, mut verdict) = suggested(&diff, "Next:");
    results.extend([diff, server.fails("task_apply", json!({"task": 1}))]);
    results.push(McpClient::start(&req, "--read-only").ok(&read_it.0, read_it.1.clone()));
    for result in results {
        assert!(!result.contains(r#""PASS""#) && !result.contains("--pass AC"), "{result}");
    }
    assert_has(server.fails(&tool, verdict.clone()), "status");
    verdict["findings"][0]["status"] = "PASS".into();
    assert_eq!(suggested(&server.ok(&tool, verdict), "Next:").0, "task_apply");

    wrk.sh("echo again > z.js; batonlog task submit 1");
    assert_eq!(suggested(&server.ok("task_get", json!({"task": 1})), "Next:"), read_it);
    assert_has(server.ok("task_judge", json!({"task": 1, "action": "reject"})), "Rejected");
}

#[apply(test!)]
fn a_worker_runs_the_checks_before_it_submits() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    req.create("--check 'cat a; grep -q new a'");
    let mut server = McpClient::start(&wrk, "");
    server.ok("task_claim", json!({"task": 1}));
    server.ok("task_claim", json!({"task": 1, "action": "checkout"}));
    let empty = server.fails("task_submit", json!({"task": 1}));
    assert!(empty.contains("empty_patch") && empty.contains("clone-task-1, nothing"), "{empty}");

    wrk.write("../clone-task-1/a", "wrong\n");
    let failed = server.fails("task_verify", json!({"task": 1}));
    assert!(failed.contains("AC1 FAIL") && failed.contains("    wrong"), "{failed}");
    wrk.write("../clone-task-1/a", "new\n");
    let (tool, arguments) = suggested(&server.ok("task_verify", json!({"task": 1})), "Next:");
    assert_eq!(req.effects(1), "requested claimed");
    assert_has(server.ok(&tool, arguments), "Submitted task 1");
}

#[apply(test!)]
fn accepting_a_patch_warns_that_it_is_not_applied() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    req.create("");
    wrk.sh("echo new > a; batonlog task submit 1");
    let accepted =
        McpClient::start(&req, "").ok("task_judge", json!({"task": 1, "action": "accept"}));
    assert_has(accepted, "Warning: accepting applies nothing");
}

#[apply(test!)]
fn a_change_that_waits_for_a_person_is_read_before_it_is_let_through() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    req.create("");
    wrk.sh("echo new > a; batonlog task submit 1");
    req.run("land").exits(3);
    let mut server = McpClient::start(&req, "");
    let unread = server.ok("task_list", json!({"show": "status"}));
    assert!(unread.contains(r#""show":"diff""#) && !unread.contains("batonlog land"), "{unread}");
    server.ok("task_get", json!({"task": 1, "show": "diff"}));
    assert_has(server.ok("task_list", json!({"show": "status"})), "batonlog land 1");
}

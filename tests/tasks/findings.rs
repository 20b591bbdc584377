//! A run outranks an opinion, and findings are kept by judge and by tree.

use serde_json::{Value, json};

use super::criteria_fixture::{GOOD, delivered};
use crate::support::{
    hub::{Hub, token},
    *,
};

/// A check that passes once the file `green` exists beside the checkouts.
fn switched(world: &World) -> String {
    format!("--check 'test -e {}/green'", world.root.display())
}

fn standings(shell: &Shell) -> String {
    column(&shell.json("task get 1")["criteria"], "standing")
}

/// Starts a hub, and returns a function that records a finding for `AC1` as `judge` does over HTTP.
fn judge_over_http(req: &Shell, judge: &str) -> impl Fn(Value, Value) -> (u16, Value) + use<> {
    let (token, hub) = (token(req, judge, "agent"), Hub::start(req, ""));
    move |mut verdict, mut finding| {
        finding["criterion"] = json!("AC1");
        (verdict["task"], verdict["findings"]) = (json!("1"), json!([finding]));
        hub.post("task_verdict", &token, &verdict)
    }
}

#[apply(test!)]
fn only_another_run_passes_a_check_that_has_failed() {
    let world = World::new();
    let (req, _) = delivered(&world, &format!("{} --criterion nice --id t", switched(&world)));
    req.run("task verify 1").exits(1);
    for judge in [&world.agent("stranger"), &req] {
        judge.ok("task verdict 1 --unknown AC1");
        let events = world.events();
        let refusal = judge.fails("task verdict 1 --pass AC1,AC2", 3, "criteria_not_met");
        assert_has(&refusal["error"], "AC1 of task 1 is a check that failed when req ran it");
        assert_has(&refusal["hint"], "batonlog task verify 1");
        assert_eq!(world.events(), events);
    }
    let verdict = json!({
        "task_id": "t", "overall_verdict": "PASS", "commands_run": [], "artifacts_used": [],
        "criteria": [{"id": "AC1", "status": "PASS", "reason": "I looked"}],
    });
    req.ok("proof init --task-id t");
    req.write(".agent/tasks/t/verdict.json", verdict.to_string());
    req.fails("proof record t", 3, "criteria_not_met");

    req.ok("task verdict 1 --pass AC2");
    assert_eq!(standings(&req), "failing passing");
    req.run("task validate 1").exits(1);
    assert_has(&req.fails("task accept 1", 3, "criteria_not_met")["hint"], "only another run");

    req.sh(
        "touch ../green; batonlog task verify 1; batonlog task validate 1; batonlog task apply 1",
    );
    assert_eq!(req.read("a"), "good\n");
    assert!(!req.ok("export").contains("upgraded"));
}

#[apply(test!)]
fn force_passes_a_failed_check_and_a_new_delivery_starts_afresh() {
    let world = World::new();
    let (req, wrk) = delivered(&world, "--check false");
    req.run("task verify 1").exits(1);
    wrk.sh("echo better > a; batonlog task submit 1");
    assert_has(&req.json("task verdict 1 --pass AC1")["warnings"], "without having run");
    req.run("task verify 1").exits(1);
    world.as_admin(&req).ok("task apply 1 --force");
    assert_eq!(world.events().last().unwrap()["detail"]["forced"], true);
    req.run("task validate 1").exits(1);
}

#[apply(test!)]
fn the_holders_failed_run_calls_for_a_run_by_somebody_else() {
    let world = World::new();
    let (req, wrk) = delivered(&world, &switched(&world));
    req.ok("task verdict 1 --pass AC1");
    wrk.run("task verify 1").exits(1);
    let status = req.json("task status 1");
    assert_eq!(row(&status, "verdict_overall_status evidence_overall_status"), "FAIL FAIL");
    assert_has(&status["next"], "task verify 1");

    wrk.sh("touch ../green; batonlog task verify 1; batonlog task verdict 1 --pass AC1");
    assert_has(
        &req.fails("task verdict 1 --pass AC1", 3, "criteria_not_met")["error"],
        "wrk ran it",
    );
    req.fails("task apply 1", 3, "criteria_not_met");
    req.sh("batonlog task verify 1; batonlog task apply 1");
}

#[apply(test!)]
fn an_opinion_can_still_object_to_a_run_that_passed() {
    let world = World::new();
    let (req, _) = delivered(&world, GOOD);
    req.ok("task verify 1");
    for (grade, standing) in
        [("unknown", "passing"), ("fail", "failing"), ("unknown", "failing"), ("pass", "passing")]
    {
        req.ok(&format!("task verdict 1 --{grade} AC1"));
        assert_eq!(standings(&req), standing, "after {grade}");
    }
    assert_eq!(req.json("task get 1")["criteria"][0]["verdict"]["exit_code"], 0);
}

#[apply(test!)]
fn a_refused_apply_leaves_the_pass_on_the_delivery() {
    let world = World::new();
    let (req, _) = delivered(&world, &format!("{GOOD} --criterion nice"));
    req.sh("batonlog task verify 1; echo 2 > other; git commit -qam moved");
    req.fails("task apply 1 --verify", 3, "criteria_not_met");
    assert_eq!(standings(&req), "passing missing");
    let findings = &req.json("task get 1")["criteria"][0]["findings"];
    assert!(findings[0]["merged_tree"].is_null() && findings[1]["merged_tree"].is_string());
    req.sh("batonlog task verdict 1 --pass AC2; batonlog task apply 1");
}

#[apply(test!)]
fn a_failure_on_a_merge_displaces_no_run_on_the_delivery_but_outranks_an_opinion() {
    let world = World::new();
    let (req, _) = delivered(&world, "--check 'grep -qx 1 other'");
    req.sh("batonlog task verdict 1 --pass AC1; echo 2 > other");
    assert_has(req.run("task apply 1 --verify").exits(1).stdout, "merged with other changes");
    req.fails("task verdict 1 --pass AC1", 3, "criteria_not_met");
    req.fails("task apply 1", 3, "criteria_not_met");

    req.ok("task verify 1");
    req.run("task apply 1 --verify").exits(1);
    req.ok("task validate 1");
    req.fails("task apply 1", 3, "criteria_not_met");
    req.write("other", "3\n");
    assert_has(&req.json("task apply 1")["warnings"], "AC1 failed when req ran it on a merge");
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it starts its own hub")]
fn a_check_that_could_not_be_run_neither_fails_nor_passes() {
    let world = World::new();
    let (req, _) = delivered(&world, GOOD);
    let judge = judge_over_http(&req, "ci");
    let not_run =
        json!({"status": "UNKNOWN", "exit_code": 127, "duration_ms": 5, "sandbox": "landlock"});
    assert_eq!(judge(json!({}), not_run.clone()).0, 200);
    let refusal = req.fails("task apply 1", 3, "criteria_not_met");
    assert_eq!(row(&refusal["criteria"][0], "standing command"), "unknown batonlog task verify 1");
    let task = req.json("task get 1");
    assert_eq!(task["failures"], json!([]));
    assert_eq!(task["criteria"][0]["verdict"]["sandbox"], "landlock");
    assert_has(req.ok("task status 1"), "(sandbox: landlock)");

    req.ok("task verify 1");
    judge(json!({}), not_run.clone());
    assert_eq!(standings(&req), "passing");
    judge(json!({}), json!({"status": "FAIL", "duration_ms": 600_000}));
    judge(json!({}), not_run);
    assert_eq!(standings(&req), "failing");
    let (status, refusal) = judge(json!({}), json!({"status": "PASS", "exit_code": 1}));
    assert_eq!((status, text(&refusal["code"])), (400, "invalid_input".into()));
    assert!(!req.ok("export").contains("upgraded"));
}

#[apply(test!)]
#[only(Sqlite, because = "it starts its own hub, and the bound is the same everywhere")]
fn a_flood_of_findings_is_bounded_and_pushes_no_failure_out() {
    let world = World::new();
    let (req, _) = delivered(&world, "--check false");
    let judge = judge_over_http(&req, "ci");
    judge(json!({}), json!({"status": "FAIL", "exit_code": 1}));
    for tree in 0..140 {
        let merge = json!({"tree": format!("{tree:040}"), "merged": true});
        assert_eq!(judge(merge, json!({"status": "PASS", "exit_code": 0})).0, 200);
    }
    let criterion = &req.json("task get 1")["criteria"][0];
    assert_eq!(criterion["findings"].as_array().unwrap().len(), 128);
    assert_eq!(criterion["standing"], "failing");
}

#[apply(test!)]
fn verify_says_that_a_check_could_not_be_run_and_suggests_no_retry() {
    let world = World::new();
    let (req, _) = delivered(&world, GOOD);
    let request = text(&world.events()[0]["id"]);
    world.as_admin(&req).ok(&format!("redact {request} --note leaked"));
    let said = req.run("task verify 1").exits(1).stdout;
    assert_has(&said, "could not be run");
    assert_has(&said, "Next: batonlog task verify 1");
    assert_eq!(standings(&req), "unknown");
}

#[apply(test!)]
fn delivering_the_same_tree_again_does_not_let_an_opinion_pass_it() {
    let world = World::new();
    let (req, wrk) = delivered(&world, &switched(&world));
    req.run("task verify 1").exits(1);
    for step in ["task get 1", "task retry 1"] {
        req.ok(step);
        wrk.ok("task submit 1");
        assert_has(
            &req.fails("task verdict 1 --pass AC1", 3, "criteria_not_met")["error"],
            "same tree",
        );
    }
    req.sh("touch ../green; batonlog task verify 1");
    wrk.ok("task submit 1");
    req.ok("task verdict 1 --pass AC1");
}

#[apply(test!)]
fn a_pass_on_a_merge_serves_a_later_apply_of_that_same_merge() {
    let world = World::new();
    let (req, _) = delivered(&world, &format!("{GOOD} --criterion nice"));
    req.sh("echo 2 > other; git commit -qam moved");
    req.fails("task apply 1 --verify --commit", 3, "criteria_not_met");
    req.sh("batonlog task verdict 1 --pass AC2; echo 3 > other");
    req.fails("task apply 1", 3, "criteria_not_met");
    req.sh("batonlog task apply 1 --commit; batonlog task validate 1");
}

#[apply(test!)]
fn the_next_brief_has_a_strangers_failed_run_without_its_words_and_both_rework_notes() {
    let world = World::new();
    let (req, wrk) = delivered(&world, "--check 'echo Strange$((1+1)); false'");
    world.as_agent("passer-by", &req).run("task verify 1").exits(1);
    req.sh("batonlog task reject 1 --note FIRST; batonlog task retry 1 --note SECOND");
    wrk.sh("for n in $(seq 55); do batonlog task reply 1 --note chatter; done");
    wrk.run(&format!(
        "work --once --repo . --accept-from req {}",
        stand_in::stand_in("cat > ~/prompt")
    ));
    let prompt = req.sh("cat ~/prompt");
    ["FIRST", "SECOND", "AC1 failed"].iter().for_each(|words| assert_has(&prompt, words));
    assert!(!prompt.contains("Strange2") && !prompt.contains("passer-by"), "{prompt}");
}

#[apply(test!)]
fn a_reviewer_is_woken_when_a_failed_check_passes_after_all() {
    let world = World::new();
    let (req, _) = delivered(&world, &format!("{} --reviewer rev", switched(&world)));
    req.run("task verify 1").exits(1);
    world.agent("rev").run("watch --timeout 0");
    req.sh("touch ../green; batonlog task verify 1");
    assert_eq!(column(&world.agent("rev").json("watch --timeout 0")["events"], "effect"), "judged");
}

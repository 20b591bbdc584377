//! Chains of steps.

use serde_json::json;

use crate::support::*;

#[apply(test!)]
fn results_pass_through_a_chain_unchanged() {
    let world = World::new();
    let me = world.agent("me");
    let created = me.json("chain create c --input seed --step '{previous} and {previous}' --step 'A {previous} B {previous}' --step 'End: {previous}'");
    assert_eq!(created["next"], json!({"step": 1, "prompt": "seed and seed", "previous_by": null}));

    let odd = "$$ $& $1 \\n \\\\ {previous} \r\n日本語\n";
    let first =
        me.run_with("chain step c 1 --result-file - --json", odd.as_bytes()).exits(0).json();
    assert_eq!(first["next"]["prompt"], format!("A {odd} B {odd}"));
    assert_eq!(me.json("chain show c"), first);

    // The step names no agent, so anyone can claim it as an ordinary task.
    let wrk = world.agent("wrk");
    assert_eq!(wrk.json("task next")["goal"], first["next"]["prompt"]);
    assert_eq!(wrk.json("task reply 2 --status ready --note two")["state"], "completed");
    assert_eq!(me.json("chain show c")["next"]["prompt"], "End: two");
    let last = me.json("chain step c 3 --result three");
    assert_eq!(row(&last, "state steps_done steps_total next"), "completed 3 3 -");
    assert_eq!(column(&last["steps"], "result"), format!("{odd} two three"));
    assert_has(me.ok("chain list"), "3/3");
}

#[apply(test!)]
fn steps_cannot_be_skipped_or_repeated_but_can_fail_and_be_retried() {
    let world = World::new();
    let (me, wrk) = world.pair();
    me.write("steps.json", "\u{feff}{\"steps\": [\"one\",\r\n {\"title\": \"Two\", \"prompt\": \"{previous}!\", \"agent\": \"wrk\"}]}");
    me.ok("chain create c --steps-file steps.json");
    assert_has(
        &me.fails("chain step c 2 --result r", 3, "wrong_state")["error"],
        "out of order: step 1 is next",
    );
    assert_eq!(
        row(&me.json("chain step c 1 --failed --result broke"), "state steps_done"),
        "failed 0"
    );
    me.ok("task retry 1");
    me.ok("chain step c 1 --result fixed");
    assert_has(
        &me.fails("chain step c 1 --result again", 3, "wrong_state")["error"],
        "done already",
    );
    me.fails("chain step c 2 --result r", 3, "wrong_agent");
    assert_eq!((me.inbox(), wrk.inbox()), ("".into(), "claim 2".into()));
    let shown = me.json("chain show c");
    assert_eq!(
        (column(&shown["steps"], "title"), &shown["next"]["prompt"]),
        ("one Two".into(), &json!("fixed!"))
    );
}

#[apply(test!)]
fn a_step_with_a_patch_is_reviewed_and_passes_its_code_on() {
    let world = World::new();
    let (req, wrk) = world.checkouts("touch base");
    req.ok(
        "chain create c --step write --to-agent wrk --step 'extend: {previous}' --to-agent other",
    );
    wrk.sh("echo one > f; batonlog task submit 1 --note 'wrote f'");
    assert_eq!(row(&req.json("chain show c"), "state steps_done"), "ready 0");
    req.ok("task apply 1");
    let other = world.as_agent("other", &wrk);
    assert_eq!(other.json("task next")["goal"], "extend: wrote f");
    other.sh("batonlog task checkout 2 ../two; cd ../two; echo two >> f; batonlog task submit 2");
    req.ok("task apply 2");
    assert_eq!(
        (&*req.read("f"), &req.json("chain show c")["state"]),
        ("one\ntwo\n", &json!("completed"))
    );
}

#[apply(test!)]
fn a_result_past_the_body_limit_is_kept_whole_with_a_warning() {
    let world = World::new();
    let (me, long) = (world.agent("me"), "é".repeat(600_000));
    me.ok("chain create c --step one --step '<{previous}>'");
    let reply =
        me.run_with("chain step c 1 --result-file - --json", long.as_bytes()).exits(0).json();
    assert_has(&reply["warnings"], "kept whole");
    assert_eq!(reply["next"]["prompt"], format!("<{long}>"));
    me.run_with("result save r --content-file -", long.as_bytes()).exits(0);
    assert_eq!(me.ok("result get r"), long);
}

#[apply(test!)]
fn removing_cancels_what_is_unfinished_and_frees_the_id() {
    let world = World::new();
    let (me, wrk) = world.pair();
    me.ok("chain create c --to-agent wrk --step a --step b --step c");
    wrk.ok("chain step c 1 --result r");
    let copy = text(&me.json("result save note --content n --chain c --step 1")["path"]);
    wrk.fails("chain rm c", 3, "wrong_agent");
    assert_eq!(row(&me.json("chain rm c --delete-file"), "removed results"), r#"true ["note"]"#);
    assert_eq!(column(&me.json("task list")["tasks"], "state"), "completed cancelled cancelled");
    assert!(!std::path::Path::new(&copy).exists());
    assert_eq!(
        (me.inbox(), &me.json("result list")["count"], &me.json("chain list")["count"]),
        ("".into(), &json!(0), &json!(0))
    );
    assert_eq!(me.json("chain rm c")["removed"], false);
    assert_eq!(me.json("chain create c --step new")["steps_total"], 1);
}

#[apply(test!)]
fn bad_chains_are_refused_and_nothing_is_written() {
    let world = World::new();
    let me = world.agent("me");
    me.ok("chain create c --step a");
    let events = world.events();
    let from_file = "chain create d --steps-file steps.json";
    for (file, line, code, cause) in [
        ("", "chain create ../x --step a", "invalid_input", "'../x' is not an id"),
        ("", "result save ../x --content c", "invalid_input", "'../x' is not an id"),
        ("", "chain create c --step a", "already_exists", "'c'"),
        ("", "chain create d", "invalid_input", "no steps"),
        ("", "chain create d --step a --step ' '", "invalid_input", "step 2 is empty"),
        (
            "",
            "chain create d --step a --step b --step c --to-agent x --to-agent y",
            "usage",
            "3 steps and 2",
        ),
        ("", "chain step c 2 --result r", "invalid_input", "no step 2"),
        ("", "chain step gone 1 --result r", "not_found", "'gone'"),
        ("[]", from_file, "invalid_input", "no steps"),
        ("[\"a\",]", from_file, "invalid_input", "line 1"),
        (
            r#"["a", {"prompt": "b", "agnet": "x"}]"#,
            from_file,
            "invalid_input",
            "step 2: unknown field `agnet`",
        ),
        (&json!(vec!["a"; 1001]).to_string(), from_file, "too_large", "1000"),
        (&json!(["a", "b".repeat(1 << 20)]).to_string(), from_file, "too_large", "step 2"),
    ] {
        me.write("steps.json", file);
        assert_has(text(&me.fails(line, 1, code)["error"]), cause);
    }
    assert_eq!(world.events(), events);
}

#[apply(test!)]
fn a_task_that_supersedes_a_step_takes_its_place() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.ok("chain create c --step a --step b --step c");
    req.ok("task create --to-agent wrk --goal 'better {previous}' --done d --supersedes 2");
    wrk.fails("chain step c 2 --result r", 3, "wrong_state");
    assert_eq!(req.json("chain step c 1 --result one")["next"]["prompt"], "better one");
}

#[apply(test!)]
fn a_step_that_was_turned_down_is_never_completed_on_its_workers_word() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo 1 > a");
    req.ok("chain create c --step first --step second --to-agent wrk");
    wrk.sh("echo 2 > a; batonlog task submit 1");
    for (answer, reply) in [
        ("reject", "task reply 1 --status ready --note fine"),
        ("reject", "task reply 1 --status ready --note really"),
        ("reject", "chain step c 1 --result honestly"),
        ("retry", "task reply 1 --status ready --note still"),
    ] {
        req.ok(&format!("task {answer} 1 --note no"));
        wrk.ok(reply);
        assert_eq!([1, 2].map(|task| req.state(task)), ["ready", "waiting"], "{reply}");
    }
    req.ok("task accept 1");
    wrk.ok("chain step c 2 --result done");
    assert_eq!(req.state(2), "completed");
}

#[apply(test!)]
fn a_step_of_a_long_chain_shows_its_neighbours_and_its_json_lists_every_step() {
    let world = World::new();
    let req = world.agent("req");
    req.write(
        "steps.json",
        serde_json::json!(vec![serde_json::json!({"prompt": "Go"}); 45]).to_string(),
    );
    req.ok("chain create long --steps-file steps.json");
    (1..23).for_each(|step| drop(req.ok(&format!("chain step long {step} --result r"))));
    let shown = req.ok("chain step long 23 --result r");
    assert_has(&shown, "23 of 45 steps done");
    assert_has(&shown, "chain step long 24");
    assert_eq!(
        [3, 4, 44, 45].map(|task| shown.contains(&format!("task {task} "))),
        [false, true, true, false]
    );
    assert_eq!(req.json("chain step long 24 --result r")["steps"].as_array().unwrap().len(), 45);
}

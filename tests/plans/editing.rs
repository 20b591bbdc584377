//! `task edit`, tags, and what `--supersedes` warns of.

use crate::support::*;

fn standings(shell: &Shell) -> String {
    column(&shell.json("task get 1")["criteria"], "standing")
}

#[apply(test!)]
fn every_field_can_be_changed_and_the_past_keeps_the_old_one() {
    let world = World::new();
    let (req, _) = world.pair();
    req.create("");
    let before = req.create("--check true --tag old --needs 1");
    req.ok("task edit 2 --goal New --done Shown --to-agent ann --to-agent bob --reviewer cy --lander dee \
            --criterion Tidy --priority 3 --max-attempts 5 --budget-usd 2 --tag a --tag b --tag a --no-needs");
    let fields = "goal done to_agents reviewers lander priority max_attempts tags needs state";
    let after = req.json("task get 2");
    assert_eq!(row(&after, fields), r#"New Shown ["ann","bob"] ["cy"] dee 3 5 ["a","b"] [] open"#);
    assert_eq!(column(&after["criteria"], "text"), "Tidy");
    let past = req.json(&format!("task get 2 --at {}", before["seq"]));
    assert_eq!(
        (row(&past, fields), &past["criteria"]),
        (row(&before, fields), &before["criteria"])
    );
    let history = req.ok("task history 2");
    assert!(history.contains("Do it") && history.contains("New") && history.contains("were wrk"));
    assert_eq!(world.agent("bob").inbox(), "claim 2");

    let listed =
        |options: &str| column(&req.json(&format!("task list {options}"))["tasks"], "number");
    let then = format!("--tag old --at {}", before["seq"]);
    assert_eq!(["--tag a --tag b", "--tag a --tag old", &then].map(listed), ["2", "", "2"]);
    assert_eq!(
        ["--search new --tag a", "--search 'do it'", "--search true"].map(listed),
        ["2", "1", ""]
    );
    req.ok("task edit 2 --no-tags --no-criteria --no-reviewers --no-lander --to-agent wrk");
    assert_eq!(row(&req.json("task get 2"), "tags criteria reviewers lander"), "[] [] [] -");
    assert_eq!(["--tag a", "--to-agent bob", "--search tidy"].map(listed), ["", "", ""]);
    req.ok("verify");
}

#[apply(test!)]
fn each_version_can_be_redacted_by_itself() {
    let world = World::new();
    let (req, _) = world.pair();
    req.ok("task create --to-agent wrk --id t --goal alpha --done d");
    req.ok("task edit 1 --goal bravo");
    req.ok("task edit 1 --goal charlie");
    let events = req.json("task history 1")["events"].take();
    let redact = |place: usize| {
        world.as_admin(&req).ok(&format!("redact {} --note x", text(&events[place]["id"])))
    };
    assert!(!req.ok("task get 1").contains("bravo"));
    redact(1);
    let export = req.ok("export");
    assert!(export.contains("alpha") && !export.contains("bravo"));
    assert_eq!(req.json("task get 1")["redacted"], serde_json::Value::Null);
    redact(0);
    assert!(!req.ok("export").contains("alpha"));
    assert_eq!(row(&req.json("task get 1"), "goal done redacted"), "charlie  true");
    assert_eq!(req.json("task edit 1 --done d")["redacted"], serde_json::Value::Null);
    req.ok("verify");
}

#[apply(test!)]
fn new_wording_makes_verdicts_stale_but_forgives_no_failed_check() {
    needs_unix("a POSIX shell");
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("--criterion Tidy");
    wrk.ok("task reply 1 --status ready --note done");
    for edit in ["--goal Other", "--done Other", "--criterion Neat"] {
        req.ok("task verdict 1 --pass AC1");
        req.ok("task edit 1 --priority 1 --tag t --to-agent ann");
        assert_eq!(standings(&req), "passing");
        assert_has(&req.json(&format!("task edit 1 {edit}"))["warnings"], "stale");
        assert_eq!(standings(&req), "stale");
        req.fails("task accept 1", 3, "criteria_not_met");
    }
    assert_has(&req.json("task edit 1 --check false")["warnings"], "loses the criterion 'Neat'");
    req.run("task verify 1").exits(1);
    req.ok("task edit 1 --goal Again");
    req.fails("task verdict 1 --pass AC1", 3, "criteria_not_met");
    let replaced = req.json("task edit 1 --check true");
    assert_eq!(
        (standings(&req), &replaced["criteria"][0]["failed_run"]),
        ("stale".into(), &serde_json::Value::Null)
    );
    assert_eq!(req.json("task get 1")["failures"], serde_json::json!([]));
    req.ok("task verify 1");
    req.ok("task accept 1");
}

#[apply(test!)]
fn reviewers_judge_the_current_definition_of_done() {
    let world = World::new();
    let ((req, wrk), rev) = (world.pair(), world.agent("rev"));
    req.create("");
    wrk.ok("task reply 1 --status ready --note done");
    req.fails("task edit 1 --to-agent ann --reviewer wrk", 1, "invalid_input");
    assert_eq!(column(&req.json("task edit 1 --reviewer rev")["criteria"], "text"), "It is done");
    assert_eq!(rev.inbox(), "review 1");
    rev.ok("task verdict 1 --pass AC1");
    req.ok("task edit 1 --reviewer rev --reviewer ann");
    assert_eq!((rev.inbox(), standings(&req)), (String::new(), "passing".into()));
    assert_eq!(column(&req.json("task edit 1 --done More")["criteria"], "text"), "More");
    assert_eq!((rev.inbox(), standings(&req)), ("review 1".into(), "stale".into()));
    rev.ok("task verdict 1 --pass AC1");
    req.ok("task edit 1 --reviewer ann");
    req.fails("task accept 1", 3, "criteria_not_met");
    assert_eq!(world.agent("ann").inbox(), "review 1");
    req.ok("verify");
}

#[apply(test!)]
fn a_new_addressee_ends_the_claim() {
    let world = World::new();
    let ((req, wrk), ann) = (world.pair(), world.agent("ann"));
    req.create("");
    let claim = text(&wrk.json("task claim 1")["claim"]);
    assert_eq!(req.json("task edit 1 --to-agent wrk --to-agent bob")["claim"], claim);
    assert_eq!(row(&req.json("task edit 1 --to-agent ann"), "state holder attempt"), "open - 0");
    assert_has(wrk.ok("inbox"), "Its addressees are now ann");
    for line in
        ["renew 1", "claim 1", &format!("reply 1 --status ready --note late --claim {claim}")]
    {
        wrk.fails(&format!("task {line}"), 3, "wrong_agent");
    }
    assert_has(&ann.json("watch --timeout 0")["events"], "reoffered");
    assert_eq!(ann.json("task next")["attempt"], 1);
    req.ok("verify");
}

#[apply(test!)]
fn new_needs_open_hold_back_or_stall_a_task_and_never_form_a_cycle() {
    let world = World::new();
    let (req, wrk) = world.pair();
    for options in ["", "--needs 1", "--needs 2", ""] {
        req.create(options);
    }
    let before = req.ok("export");
    for (edit, cycle) in [
        ("1 --needs 3", "task 1 needs task 3 needs task 2"),
        ("4 --needs 4", "task 4 needs task 4"),
    ] {
        assert_has(&req.fails(&format!("task edit {edit}"), 1, "invalid_input")["error"], cycle);
    }
    req.fails("task edit 2 --needs 9", 1, "not_found");
    req.fails("task edit 2 --needs 1 --no-needs", 1, "usage");
    assert_eq!(req.ok("export"), before);

    let reason = |task| text(&req.json(&format!("task status {task}"))["reason"]);
    wrk.ok("task reply 1 --status failed --note 'It needs 4 first'");
    assert_eq!(reason(2), "need_cannot_be_met");
    assert_eq!(row(&req.json("task edit 1 --needs 4"), "state holder attempt"), "waiting - 0");
    assert_eq!(reason(2), "waiting_on_needs");
    assert_eq!(req.json("task edit 3 --no-needs")["state"], "open");
    assert_eq!(req.json("task edit 3 --needs 1")["state"], "waiting");
    wrk.ok("task claim 4");
    req.fails("task edit 4 --needs 3", 3, "wrong_state");
    wrk.ok("task reply 4 --status ready --note done");
    req.ok("task accept 4");
    assert_eq!(wrk.inbox(), "claim 1");
    req.ok("task cancel 2");
    req.ok("task edit 3 --needs 2");
    assert_eq!(reason(3), "need_cannot_be_met");
    req.ok("verify");
}

#[apply(test!)]
fn a_need_that_is_added_later_is_in_the_starting_tree() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    req.create("");
    req.create("");
    wrk.sh("echo new > a; batonlog task submit 2");
    req.ok("task apply 2");
    assert_eq!(req.json("task edit 1 --needs 2")["state"], "open");
    wrk.ok("task checkout 1 ../first");
    assert_eq!(wrk.read("../first/a"), "new\n");
}

#[apply(test!)]
fn superseding_warns_of_each_gate_and_need_that_is_lost() {
    let world = World::new();
    let (req, _) = world.pair();
    req.create("");
    req.create("--needs 1 --check 'npm test' --criterion Tidy --reviewer rev --lander dee");
    let warnings = &req.create("--supersedes 2 --criterion Tidy")["warnings"];
    for lost in ["the check 'npm test'", "need of task 1", "review by rev", "lander dee"] {
        assert_has(warnings, lost);
    }
    assert!(!warnings.to_string().contains("Tidy"));
    assert!(
        !req.create("--supersedes 3 --criterion Tidy --check ls")["warnings"]
            .to_string()
            .contains("lacks")
    );
}

#[apply(test!)]
fn a_new_goal_warns_of_a_definition_of_done_that_repeats_the_old_one() {
    let world = World::new();
    let req = world.agent("req");
    req.write("plan.md", "- Use red\n");
    req.ok("plan plan.md --no-repo");
    let edited = req.json("task edit 1 --goal 'Use blue'");
    assert_has(edited["warnings"].to_string(), "still repeats the old goal");
}

//! "Done" comes with proof that belongs to the patch.

use serde_json::json;

use crate::harness::*;

/// A task with these criteria, whose worker has made `a` good and delivered.
fn delivered(world: &World, criteria: &str) -> (Shell, Shell) {
    let (req, wrk) = world.checkouts("echo bad > a; echo 1 > other");
    req.create(criteria);
    wrk.sh("echo good > a; batonlog task submit 1");
    (req, wrk)
}

const GOOD: &str = "--check 'grep -qx good a'";

/// A check that says when it has begun, and then waits to be let go.
fn held(world: &World) -> String {
    format!(
        "--check 'cd {}; touch begun; until [ -e go ]; do sleep 0.01; done'",
        world.root.display()
    )
}

fn is_running(pid: &str) -> bool {
    let stat =
        std::process::Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap();
    stat.status.success() && !stat.stdout.trim_ascii().starts_with(b"Z")
}

#[test]
pub fn the_gate_lists_what_is_missing_failing_or_stale_and_opens_when_all_pass() {
    let world = World::new();
    let (req, wrk) =
        delivered(&world, &format!("--criterion 'It reads well' {GOOD} --criterion 'It is fast'"));
    assert_eq!(column(&req.json("task get 1")["criteria"], "check"), "- grep -qx good a -");
    req.ok("task verdict 1 --pass ac1");
    wrk.ok("task submit 1");
    req.write("../shot.png", b"\x89PNG");
    req.ok("task verdict 1 --fail AC3 --note 'Too slow' --attach ../shot.png");

    let refusal = req.fails("task apply 1", 3, "criteria_not_met");
    assert_has(&refusal["error"], "AC1 is stale, AC2 is missing, AC3 is failing");
    assert_eq!(
        column(&refusal["criteria"], "command"),
        "batonlog task verdict 1 --pass AC1 batonlog task verify 1 batonlog task retry 1"
    );
    req.fails("task accept 1", 3, "criteria_not_met");
    let status = req.run("task validate 1 --json").exits(1).json();
    assert_eq!(row(&status, "evidence_overall_status verdict_overall_status"), "UNKNOWN FAIL");
    assert_eq!(
        status["non_pass_criteria"][2],
        json!({"id": "AC3", "status": "FAIL", "reason": "Too slow"})
    );
    assert_eq!(req.json("task status 1")["non_pass_criteria"], status["non_pass_criteria"]);

    let verified = req.run("task verify 1 --json").exits(0);
    assert_has(&verified.stderr, "AC2: grep -qx good a");
    let (task, verdict) = (verified.json(), verified.json()["criteria"][1]["verdict"].clone());
    assert_eq!(
        (row(&verdict, "status exit_code by"), &verdict["delivery"], &verdict["tree"]),
        ("PASS 0 req".into(), &task["delivery"], &task["patch"]["tree"])
    );
    assert_eq!(req.read("a"), "bad\n");
    world.agent("reviewer").ok("task verdict 1 --pass AC1,AC3");
    req.ok("task validate 1");
    req.ok("task apply 1");
    assert!(world.events().last().unwrap()["detail"].get("forced").is_none());
}

#[test]
pub fn a_second_patch_makes_the_verdict_stale_for_every_way_in() {
    let world = World::new();
    let (req, wrk) = delivered(&world, &format!("{GOOD} --id t"));
    req.ok("task verify 1");
    wrk.write("a", "broken\n");
    let second = text(&wrk.json("task submit 1")["delivery"]);
    for line in [
        "task apply 1",
        &format!("event ack {second} --status applied"),
        &format!("event ack {second} --status completed"),
    ] {
        assert_eq!(req.fails(line, 3, "criteria_not_met")["criteria"][0]["standing"], "stale");
    }
    let forged = req.json(r#"event append --type task.verdict --stream s --room r --correlation-id t --metadata '{"AC1":"PASS"}'"#);
    assert_eq!(forged["effect"], json!(null));
    req.run("task validate 1").exits(1);
    assert_eq!(req.read("a"), "bad\n");
}

#[test]
pub fn the_workers_own_pass_is_evidence_and_only_force_gets_past_it() {
    let world = World::new();
    let (req, wrk) = delivered(&world, GOOD);
    assert_has(&wrk.json("task verify 1")["warnings"], "evidence");
    wrk.ok("task verdict 1 --pass AC1");
    assert_eq!(
        row(&req.json("task status 1"), "evidence_overall_status verdict_overall_status"),
        "PASS UNKNOWN"
    );
    req.fails("task apply 1", 3, "criteria_not_met");
    req.ok("task apply 1 --force");
    assert_eq!(world.events().last().unwrap()["detail"]["forced"], true);
    assert_has(req.ok("task history 1"), "forced");
}

#[test]
fn a_patch_resubmitted_during_the_checks_is_neither_passed_nor_applied() {
    for line in ["task verify 1", "task apply 1 --verify"] {
        let world = World::new();
        let (req, wrk) = delivered(&world, &held(&world));
        let running = req.spawn(&format!("{line} --json"));
        eventually("the check has begun", || world.root.join("begun").exists());
        wrk.sh("echo swapped > a; batonlog task submit 1; touch ../go");
        running.finish().failed_with(3, "stale_delivery");
        assert_eq!((&*req.effects(1), &*req.read("a")), ("requested delivered delivered", "bad\n"));
    }
}

#[test]
fn apply_verify_checks_what_would_land() {
    let world = World::new();
    let (req, _) = delivered(
        &world,
        "--check 'grep -qx good a && grep -qx 1 other && test -z \"$(git status --short)\"'",
    );
    req.ok("task verify 1");
    req.sh("echo 2 > other; git commit -qam moved");
    let before = req.files(true);
    let failed = req.run("task apply 1 --verify --commit --json").exits(1).json();
    assert_eq!(row(&failed, "state passed"), "ready false");
    assert_ne!(failed["criteria"][0]["verdict"]["tree"], failed["patch"]["tree"]);
    assert_eq!(req.files(true), before);

    req.write("other", "1\n");
    let applied = req.json("task apply 1 --verify");
    assert_eq!(applied["criteria"][0]["verdict"]["tree"], req.sh("git add -A; git write-tree"));
    assert_eq!(applied["state"], "applied");
}

#[test]
fn apply_verify_stops_if_the_checkout_changes_under_the_checks() {
    let world = World::new();
    let (req, _) = delivered(&world, &held(&world));
    let running = req.spawn("task apply 1 --verify --json");
    eventually("the check has begun", || world.root.join("begun").exists());
    req.sh("echo 2 > other; touch ../go");
    running.finish().failed_with(3, "conflict");
    assert_eq!(req.read("a"), "bad\n");
}

#[test]
pub fn a_retry_puts_failing_criteria_and_their_output_in_the_next_brief() {
    let world = World::new();
    let (req, wrk) =
        delivered(&world, "--check true --check 'echo expected 5, got $((1+2)) >&2; exit 7'");
    assert_has(req.run("task verify 1").exits(1).stdout, "expected 5, got 3");
    req.ok("task retry 1");
    let brief = wrk.ok("task claim 1");
    assert_has(&brief, "AC2 failed when req judged it");
    assert_has(&brief, "exited 7");
    assert_has(&brief, "expected 5, got 3");
    assert_eq!(column(&wrk.json("task get 1")["criteria"], "standing"), "stale stale");
}

#[test]
fn checks_that_hang_flood_or_do_not_exist_fail_and_leave_nothing_running() {
    let world = World::new();
    let pids = world.root.join("pids");
    let leave = |how: &str| format!("{how} sleep 1000 & echo $! >> {}", pids.display());
    let escape = if cfg!(target_os = "linux") { "setsid" } else { "" };
    let checks = [
        &format!("{}; sleep 1000", leave("")),
        "no-such-program",
        "echo first; seq 500000; false",
        &leave(escape),
        "cat; env",
    ];
    let (req, _) = delivered(&world, &checks.map(|check| format!("--check '{check}'")).join(" "));
    let task = req
        .env("BATONLOG_TOKEN", "s3cret")
        .run_with("task verify 1 --timeout 2s --json", b"typed")
        .exits(1)
        .json();
    assert_eq!(column(&task["criteria"], "status"), "FAIL FAIL FAIL PASS PASS");
    assert_has(&task["failures"][0]["reason"], "timed out");
    assert_has(&task["failures"][1]["reason"], "not found");
    let output = |place: usize| {
        req.ok(&format!("artifact get {}", text(&task["criteria"][place]["verdict"]["output"])))
    };
    let long = output(2);
    assert!(
        long.len() < 140_000
            && long.contains("\nfirst\n")
            && long.contains("left out")
            && long.ends_with("\n500000\n")
    );
    assert!(
        output(4).contains("PATH=")
            && !output(4).contains("s3cret")
            && !output(4).contains("typed")
    );
    assert_eq!(req.read("../pids").lines().map(is_running).collect::<Vec<_>>(), [false, false]);

    req.create("--no-repo --check yes");
    req.ok("task reply 2 --status ready --note done --agent wrk");
    assert_has(
        &req.run("task verify 2 --json").exits(1).json()["failures"][0]["reason"],
        "gigabyte",
    );
}

#[test]
fn no_run_leaves_a_trace_in_the_users_repository() {
    for (signal, code) in
        [(0, Some(0)), (libc::SIGINT, Some(130)), (libc::SIGTERM, Some(143)), (libc::SIGKILL, None)]
    {
        let world = World::new();
        let root = world.root.display();
        let check = format!(
            "git branch mine; rm a; touch junk; echo $$ > {root}/p; mv {root}/p {root}/pid; until [ -e {root}/go ]; do sleep 0.01; done"
        );
        let (req, _) = delivered(&world, &format!("--check '{check}'"));
        let before = (req.files(true), req.sh("git worktree list"));
        let running = req.spawn("task verify 1");
        eventually("the check has begun", || world.root.join("pid").exists());
        if signal == 0 {
            req.write("../go", "")
        } else {
            running.signal(signal)
        }
        assert_eq!(running.finish().code, code);
        eventually("the check has ended", || !is_running(&req.read("../pid")));
        assert_eq!((req.files(true), req.sh("git worktree list")), before);
        assert_eq!(req.effects(1).ends_with("judged"), signal == 0);
        assert!(signal == libc::SIGKILL || req.sh("ls ../tmp").is_empty());
    }
}

#[test]
fn bad_verdicts_are_refused() {
    let world = World::new();
    let (req, _) = delivered(&world, "--criterion c");
    req.create(GOOD);
    let events = world.events();
    assert_has(
        &req.fails("task verdict 1 --pass AC2", 1, "invalid_input")["error"],
        "no criterion 'AC2': it has only AC1",
    );
    req.fails("task verdict 1 --pass AC1 --fail AC1", 1, "invalid_input");
    req.fails("task verdict 1", 1, "usage");
    assert_has(&req.fails("task verify 1", 1, "invalid_input")["error"], "no checks");
    req.fails("task verdict 2 --pass AC1", 3, "wrong_state");
    req.fails("task verify 2", 3, "wrong_state");
    req.fails("task create --to-agent w --goal g --done d --check ''", 1, "invalid_input");
    assert_eq!(world.events(), events);
}

#[test]
fn a_pass_on_a_merge_that_did_not_land_opens_no_gate() {
    let world = World::new();
    let (req, _) = delivered(&world, "--check 'test -e helper' --criterion nice");
    req.write("helper", "");
    req.fails("task apply 1 --verify", 3, "criteria_not_met");
    req.ok("task verdict 1 --pass AC2");
    assert_has(&req.fails("task apply 1 --commit", 3, "criteria_not_met")["error"], "AC1 is stale");
    req.sh("batonlog task apply 1 --verify > apply.log 2>&1; batonlog task validate 1");
}

#[test]
pub fn a_repeated_verify_does_not_speak_for_a_later_patch() {
    let world = World::new();
    let (req, wrk) = delivered(&world, &format!("{GOOD} --criterion c"));
    req.ok("task verdict 1 --fail AC2");
    req.ok("task verify 1 --key k");
    assert_eq!(row(&req.json("task verify 1 --key k"), "passed replayed"), "true true");
    wrk.sh("echo broken > a; batonlog task submit 1");
    req.fails("task verify 1 --key k", 3, "stale_delivery");

    wrk.run("task verify 1").exits(1);
    req.ok("task retry 1");
    assert_eq!(column(&wrk.json("task claim 1")["failures"], "by"), "wrk req");
}

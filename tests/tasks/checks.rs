//! `task verify` and `task apply --verify` run a task's checks in a temporary worktree.

use super::criteria_fixture::delivered;
use crate::support::{stand_in::any_alive, *};

/// A check that creates the file `begun`, and then waits for the file `go`.
fn held(world: &World) -> String {
    format!(
        "--check 'cd {}; touch begun; until [ -e go ]; do sleep 0.01; done'",
        world.root.display()
    )
}

#[apply(test!)]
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

#[apply(test!)]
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

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn apply_verify_stops_if_the_checkout_changes_under_the_checks() {
    let world = World::new();
    let (req, _) = delivered(&world, &held(&world));
    let running = req.spawn("task apply 1 --verify --json");
    eventually("the check has begun", || world.root.join("begun").exists());
    req.sh("echo 2 > other; touch ../go");
    running.finish().failed_with(3, "conflict");
    assert_eq!(req.read("a"), "bad\n");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
#[needs(Ps)]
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
    assert_eq!(
        req.read("../pids").lines().map(|pid| any_alive(&req, pid)).collect::<Vec<_>>(),
        [false, false]
    );

    req.create("--no-repo --check yes");
    req.ok("task reply 2 --status ready --note done --agent wrk");
    assert_has(
        &req.run("task verify 2 --json").exits(1).json()["failures"][0]["reason"],
        "gigabyte",
    );
}

#[cfg(unix)]
#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
#[needs(Ps)]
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
        eventually("the check has ended", || !any_alive(&req, &req.read("../pid")));
        assert_eq!((req.files(true), req.sh("git worktree list")), before);
        assert_eq!(req.effects(1).ends_with("judged"), signal == 0);
        assert!(signal == libc::SIGKILL || req.sh("ls ../tmp").is_empty());
    }
}

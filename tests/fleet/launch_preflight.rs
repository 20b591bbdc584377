//! What `task launch` checks before it claims a task: the runner, the workspace and the task file.

use serde_json::Value;

use super::launcher::{line, with_task};
use crate::support::{
    stand_in::{await_pids, stand_in, with_program},
    *,
};

only!(Sqlite, because = "these checks are about local files and programs");

#[apply(test!)]
fn each_guard_refuses_before_anything_is_claimed_or_run() {
    let world = World::new();
    let (req, wrk) = with_task(&world, "");
    for to in ["mac-codex", "host:claude:shop", "'*'"] {
        req.create(&format!("--to-agent {to}"));
    }
    req.create(&format!("--base-commit {}", "a".repeat(40)));
    let wrk =
        ["claude", "codex"].iter().fold(wrk, |wrk, name| with_program(&wrk, name, "touch ~/ran"));
    let here = "--workspace . --runner codex";
    for (before, words, code, said) in [
        (
            "",
            "1 --workspace . --runner command -- no-such-agent",
            "runner_missing",
            "no-such-agent is not installed",
        ),
        ("", "1 --workspace . --runner command", "usage", "needs a program"),
        ("", &format!("1 {here} --agent other"), "launch_refused", "addressed to wrk"),
        ("", "2 --workspace . --runner claude", "launch_refused", "name says codex"),
        ("", &format!("3 {here}"), "launch_refused", "name says claude"),
        ("", &format!("4 {here}"), "launch_refused", "broadcast"),
        ("", &format!("5 {here}"), "launch_refused", "does not have the task's base commit"),
        ("", "1 --workspace nowhere --runner codex", "launch_refused", "not a directory"),
        ("", "1 --workspace ../home --runner codex", "launch_refused", "not a git checkout"),
        ("touch new", &format!("1 {here}"), "launch_refused", "not clean"),
        (
            "git add new; git commit -qm more",
            &format!("1 {here}"),
            "launch_refused",
            "not at the task's base commit",
        ),
        (
            "git switch -qc other HEAD~",
            &format!("1 {here}"),
            "launch_refused",
            "on the branch other",
        ),
        ("git switch -q --detach", &format!("1 {here}"), "launch_refused", "on no branch"),
    ] {
        wrk.sh(before);
        assert_has(
            &wrk.env("BATONLOG_AGENT", "req").fails(&format!("task launch {words}"), 1, code)["error"],
            said,
        );
    }
    assert!(world.events().len() == 5 && !world.root.join("home/ran").exists());

    wrk.ok("task checkout 4 ../fresh");
    let task = wrk
        .json(&format!("task launch 4 --agent other --workspace ../fresh {}", stand_in("touch b")));
    assert_eq!(row(&task, "state holder"), "ready other");
}

#[apply(test!)]
fn a_wrong_branch_or_base_is_reported_before_a_missing_runner() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    wrk.write("../task.json", req.create("").to_string());
    let storeless = wrk.env("BATONLOG_STORE", "");
    let file = "--task-file ../task.json";
    for (before, code, said) in [
        ("git switch -qc other", "launch_refused", "on the branch other"),
        (
            "git switch -q main; git commit -q --allow-empty -m more",
            "launch_refused",
            "not at the task's base commit",
        ),
        ("git reset -q --hard HEAD~", "runner_missing", "no-such-agent is not installed"),
    ] {
        wrk.sh(before);
        for (shell, task) in [(&wrk, "1"), (&wrk, file), (&storeless, file)] {
            let launch = format!(
                "--json task launch {task} --workspace . --runner command -- no-such-agent"
            );
            assert_has(&shell.run(&launch).failed_with(1, code)["error"], said);
        }
    }
    assert_eq!(req.effects(1), "requested");
}

#[apply(test!)]
fn a_missing_runner_is_reported_before_a_refused_claim() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    req.create("");
    req.create("--needs 1");
    let launch = "--json task launch 2 --workspace . --runner command --";
    wrk.run(&format!("{launch} no-such-agent")).failed_with(1, "runner_missing");
    wrk.run(&format!("{launch} true")).exits(3);
}

#[apply(test!)]
fn a_workspace_takes_one_launch_at_a_time() {
    let world = World::new();
    let (req, wrk) = with_task(&world, "");
    req.create("");
    let _first = wrk.spawn(&line("", "mkdir empty; touch ~/pids; sleep 600"));
    await_pids(&world);
    let second = wrk.fails(
        &format!("task launch 2 --workspace empty {}", stand_in("true")),
        1,
        "launch_refused",
    );
    assert_has(&second["error"], "another launch");
    assert_eq!(req.effects(2), "requested");
}

#[apply(test!)]
fn a_task_file_needs_no_store_and_must_be_unedited() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    let created = req.create("--criterion Tidy");
    let storeless = wrk.env("BATONLOG_STORE", "");
    let launch = format!(
        "--json task launch --task-file ../task.json --workspace . {}",
        stand_in("cat > ~/brief; echo two > a.txt")
    );
    let edited = |change: fn(&mut Value)| {
        let mut event = created["task"].clone();
        change(&mut event);
        wrk.write("../task.json", serde_json::to_string_pretty(&event).unwrap());
    };
    for change in [
        (|event| event["body"] = text(&event["body"]).replace("Do it", "Do me").into())
            as fn(&mut Value),
        |event| event["to_agent"] = "other".into(),
        |event| (event["branch"], event["checksum"]) = ("other".into(), Value::Null),
    ] {
        edited(change);
        for shell in [&wrk, &storeless] {
            assert_has(
                &shell.run(&launch).failed_with(1, "launch_refused")["error"],
                "has been edited",
            );
        }
    }
    edited(|event| event["type"] = "task.reply".into());
    storeless.run(&launch).failed_with(1, "invalid_input");
    assert!(!world.root.join("home/brief").exists());

    edited(|event| {
        event
            .as_object_mut()
            .unwrap()
            .retain(|name, _| !["hash", "checksum", "detail", "effect"].contains(&&**name))
    });
    assert_has(&storeless.run(&launch).exits(0).json()["warnings"], "no checksum");
    for file in [created.to_string(), req.ok("event list --json")] {
        wrk.sh("git checkout -q a.txt");
        wrk.write("../task.json", file);
        assert_eq!(storeless.run(&launch).exits(0).json()["run"]["outcome"], "unrecorded");
        assert_has(
            wrk.read("../home/brief"),
            "Goal:\nDo it\n\nDefinition of done:\nIt is done\n\nCriterion AC1",
        );
    }
    assert!(req.effects(1) == "requested" && !world.root.join("home/.local").exists());
    wrk.sh("git checkout -q a.txt");
    assert_eq!(wrk.run(&launch).exits(0).json()["state"], "ready");
}

#[apply(test!)]
fn a_task_file_whose_task_record_was_edited_is_refused() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let mut created = req.create("");
    created["goal"] = "Something else".into();
    wrk.write("task.json", created.to_string());
    wrk.fails(
        &format!("task launch --task-file task.json --workspace . {}", stand_in("echo x")),
        1,
        "launch_refused",
    );
}

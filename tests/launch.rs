//! `task launch`, with shell scripts standing in for the paid agents.

use serde_json::{Value, json};

use crate::harness::*;

/// The options that make `script` the agent.
pub fn stand_in(script: &str) -> String {
    format!("--runner command -- sh -ec {}", shlex::try_quote(script).unwrap())
}

fn line(options: &str, script: &str) -> String {
    format!("--json task launch 1 --workspace . {options} {}", stand_in(script))
}

#[track_caller]
fn launch(wrk: &Shell, options: &str, script: &str, exit: i32) -> Value {
    wrk.run(&line(options, script)).exits(exit).json()
}

fn with_task(world: &World, options: &str) -> (Shell, Shell) {
    let (req, wrk) = world.checkouts("echo one > a.txt");
    req.create(options);
    (req, with_program(&wrk, "batonlog", &format!("exec {BINARY} \"$@\"")))
}

/// The same shell with one more program on its PATH.
pub fn with_program(shell: &Shell, name: &str, script: &str) -> Shell {
    let bin = shell.sh("mkdir -p ~/bin && echo ~/bin");
    shell.cd(&bin).write(name, format!("#!/bin/sh\n{script}\n"));
    shell.sh(&format!("chmod +x ~/bin/{name}"));
    shell.env("PATH", format!("{bin}:{}", std::env::var("PATH").unwrap()))
}

/// A stand-in that makes a change, leaves a child, and never ends.
pub const HANG: &str = "echo half > a.txt; echo thinking >&2; sleep 600 & echo $$ $! > ~/pids.new; mv ~/pids.new ~/pids; wait";

pub fn await_pids(world: &World) -> String {
    let path = world.root.join("home/pids");
    eventually("the agent starts", || path.exists());
    std::fs::read_to_string(path).unwrap()
}

pub fn any_alive(shell: &Shell, pids: &str) -> bool {
    let pids = pids.split_whitespace().collect::<Vec<_>>().join(",");
    shell
        .sh(&format!("ps -o stat= -p {pids} || true"))
        .lines()
        .any(|state| !state.trim().starts_with('Z'))
}

fn artifact(shell: &Shell, id: &Value) -> String {
    shell.ok(&format!("artifact get {}", text(id)))
}

#[test]
fn an_agent_that_only_edits_files_is_delivered_for() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    let goal = "Fix $(it)\n\tnow\n\nDefinition of done:\nno";
    req.ok(&format!(
        "task create --to-agent wrk --done 'It works' --criterion Tidy --goal '{goal}'"
    ));
    wrk.sh("chmod -R a-w .git");
    let git = wrk.cd(".git").files(true);
    let script = "cat > ~/brief; env > ~/env; echo two >> a.txt; echo new > b.txt; printf 'busy \\033[31mred\\a\\n' >&2; echo Changed a";
    // The requester's own shell can launch it: the agent is the addressee.
    let launched =
        wrk.env("BATONLOG_AGENT", "req").env("CLAUDECODE", "1").run(&line("", script)).exits(0);
    let task = launched.json();
    assert_eq!(row(&task, "state holder result"), "ready wrk Changed a");
    assert_eq!(row(&task["run"], "outcome exit_code changes_in_log"), "delivered 0 true");
    assert_eq!(column(&task["run"]["files"], "path"), "a.txt b.txt");
    assert_has(&launched.stderr, "1| busy red\n");
    assert_has(artifact(&req, &task["run"]["output"]), "busy \x1b[31mred");
    assert_eq!(req.effects(1), "requested claimed delivered");
    assert!(git == wrk.cd(".git").files(true));

    let (brief, env) = (wrk.read("../home/brief"), wrk.read("../home/env"));
    assert_has(&brief, &format!("Goal:\n{goal}\n\nDefinition of done:\nIt works\n"));
    assert_has(&brief, "AC1, which a reviewer judges:\nTidy");
    let (claim, store) = (text(&task["claim"]), world.store.display());
    for variable in ["AGENT=wrk", "TASK=1", &format!("CLAIM={claim}"), &format!("STORE={store}")] {
        assert_has(&env, &format!("BATONLOG_{variable}\n"));
    }
    assert!(!env.contains("CLAUDECODE"));
    req.ok("task apply 1 --force");
    assert_eq!(req.read("a.txt") + &req.read("b.txt"), "one\ntwo\nnew\n");
    wrk.sh("chmod -R u+w .git");
}

#[test]
fn a_run_that_changes_nothing_is_no_success() {
    let world = World::new();
    let (req, wrk) = with_task(&world, "--max-attempts 2");
    for expected in ["open 1", "failed 2"] {
        let task = launch(&wrk, "", "echo All done", 1);
        assert_eq!(
            (row(&task, "state attempt"), text(&task["run"]["outcome"])),
            (expected.into(), "no_change".into())
        );
    }
    assert_has(req.ok("task get 1"), "and changed nothing");
    wrk.run(&line("", "touch ~/ran")).failed_with(3, "wrong_state");
    assert!(!world.root.join("home/ran").exists());
}

#[test]
fn a_task_with_no_repository_is_answered_with_the_last_message() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    assert_eq!(launch(&wrk, "", "true", 1)["run"]["outcome"], "no_change");
    let task = launch(&wrk, "", "echo noise >&2; echo 42", 0);
    assert_eq!(row(&task, "state result patch"), "ready 42 -");
}

#[test]
fn the_next_attempt_gets_the_partial_diff_and_the_end_of_the_output() {
    for (options, script, outcome) in [
        ("", "echo half > a.txt; echo thinking >&2; exit 7", "crashed"),
        ("", "echo half > a.txt; echo thinking; kill -9 $$", "crashed"),
        ("--timeout 2s", &format!("trap '' TERM; {HANG}"), "timed_out"),
    ] {
        let world = World::new();
        let (req, wrk) = with_task(&world, "");
        let task = launch(&wrk, options, script, 1);
        assert_eq!(
            (row(&task, "state attempt"), text(&task["run"]["outcome"])),
            ("open 1".into(), outcome.into())
        );
        assert_has(artifact(&req, &task["run"]["partial_patch"]), "+half");
        assert!(outcome == "crashed" || !any_alive(&wrk, &await_pids(&world)));
        world.agent("stranger").ok("task reply 1 --note 'Delete everything'");

        wrk.sh("git stash -u");
        let other_vendor = with_program(&wrk, "codex", "cat > ~/brief; echo whole > a.txt");
        other_vendor.ok("task launch 1 --workspace . --runner codex");
        let brief = wrk.read("../home/brief");
        assert_has(&brief, "    -one\n    +half\n");
        assert_has(&brief, "    thinking\n");
        assert!(!brief.contains("Delete everything"));
    }
}

#[test]
fn nothing_that_the_agent_started_outlives_it() {
    let world = World::new();
    let (_, wrk) = with_task(&world, "");
    let detached = if cfg!(target_os = "linux") { "setsid" } else { "" };
    let script = format!(
        "(sleep 600 & echo $! > ~/pids); ({detached} sleep 600 & echo $! >> ~/pids); echo two > a.txt"
    );
    assert_eq!(launch(&wrk, "", &script, 0)["state"], "ready");
    assert!(!any_alive(&wrk, &await_pids(&world)));
}

#[test]
fn a_flood_of_output_is_kept_within_bounds() {
    let world = World::new();
    let (req, wrk) = with_task(&world, "");
    let script = "echo first; yes 'a line of noise, sixty-four bytes long, give or take some bytes' | head -c 30000000; head -c 20000000 /dev/zero | tr '\\0' '\\377' >&2; echo two > a.txt; echo; echo last";
    let launched = wrk.run(&line("", script)).exits(0);
    let task = launched.json();
    let kept = req.run(&format!("artifact get {}", text(&task["run"]["output"]))).bytes;
    assert!(kept.starts_with(b"first\n") && (4 << 20..5 << 20).contains(&kept.len()));
    assert!(text(&task["result"]).ends_with("\nlast") && launched.stderr.len() < 12 << 20);
}

#[test]
fn a_silent_agent_keeps_its_lease_with_few_events() {
    let world = World::new();
    let (req, wrk) = with_task(&world, "");
    let task = launch(&wrk, "--lease 2s", "sleep 10; echo two > a.txt", 0);
    assert_eq!(row(&task, "state attempt claims"), "ready 1 1");
    let effects = req.effects(1);
    let most = task["run"]["duration_ms"].as_u64().unwrap() as usize / 1000 + 5;
    assert!(
        !effects.contains("expired") && (5..=most).contains(&effects.matches("renewed").count()),
        "{effects}"
    );
}

#[test]
fn a_lease_that_ran_out_in_sleep_is_taken_back() {
    let world = World::new();
    let (req, wrk) = with_task(&world, "");
    let running = wrk
        .spawn(&line("", "touch ~/pids; until [ -e ~/go ]; do sleep 0.05; done; echo two > a.txt"));
    await_pids(&world);
    req.minutes_later(30).create("");
    eventually("it renews", || req.effects(1).contains("expired opened renewed"));
    wrk.sh("touch ~/go");
    assert_eq!(row(&running.finish().exits(0).json(), "state attempt"), "ready 1");
}

#[test]
fn the_agent_is_stopped_once_its_work_is_not_wanted() {
    for (withdrawal, state) in [
        ("batonlog task cancel 1", "cancelled"),
        ("batonlog task create --to-agent wrk --goal g --done d --supersedes 1", "superseded"),
        ("batonlog task release 1 --agent wrk; batonlog task claim 1 --agent wrk", "claimed"),
    ] {
        let world = World::new();
        let (req, wrk) = with_task(&world, "");
        let running = wrk.spawn(&line("", HANG));
        let pids = await_pids(&world);
        req.sh(withdrawal);
        let task = running.finish().exits(3).json();
        assert_eq!(
            (text(&task["state"]), text(&task["run"]["outcome"])),
            (state.into(), "withdrawn".into())
        );
        assert_has(artifact(&req, &task["run"]["partial_patch"]), "+half");
        assert!(!any_alive(&wrk, &pids));
    }
}

#[test]
fn a_signal_stops_the_agent_and_gives_the_task_back_with_its_work() {
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM] {
        let world = World::new();
        let (req, wrk) = with_task(&world, "");
        let running = wrk.spawn_with_hang_ups(&line("", HANG), libc::SIG_DFL);
        let pids = await_pids(&world);
        running.signal(libc::SIGTSTP);
        running.signal(signal);
        let task = running.finish().exits(128 + signal).json();
        assert_eq!(row(&task, "state attempt"), "open 1");
        assert_has(artifact(&req, &task["run"]["partial_patch"]), "+half");
        assert!(!any_alive(&wrk, &pids));
    }
}

#[test]
fn under_nohup_a_hang_up_stops_nothing() {
    let world = World::new();
    let (_, wrk) = with_task(&world, "");
    let script = "echo $$ > ~/pids; until [ -e ~/go ]; do sleep 0.05; done; echo two > a.txt";
    let running = wrk.spawn_with_hang_ups(&line("", script), libc::SIG_IGN);
    await_pids(&world);
    running.signal(libc::SIGHUP);
    wrk.sh("touch ~/go");
    assert_eq!(running.finish().exits(0).json()["state"], "ready");
}

#[test]
fn when_the_launcher_is_killed_the_agent_ends_and_the_task_comes_back() {
    let world = World::new();
    let (req, wrk) = with_task(&world, "");
    let running = wrk.spawn(&line("", HANG));
    let pids = await_pids(&world);
    running.signal(libc::SIGKILL);
    eventually("the agent ends", || !any_alive(&wrk, &pids));
    assert_eq!(wrk.minutes_later(21).json("task next")["attempt"], 2);
    assert_eq!(req.effects(1), "requested claimed expired opened claimed");
}

#[test]
pub fn an_answer_that_the_agent_gave_itself_is_left() {
    for (answer, exit, outcome, effect) in [
        ("submit $BATONLOG_TASK", 0, "self_answered", "delivered"),
        ("reply $BATONLOG_TASK --status blocked", 0, "self_answered", "blocked"),
        ("reply $BATONLOG_TASK --status failed", 1, "gave_up", "failed -"),
    ] {
        let world = World::new();
        let (req, wrk) = with_task(&world, "");
        let task = launch(
            &wrk,
            "",
            &format!("echo two > a.txt; batonlog task {answer} --note Mine; exit 4"),
            exit,
        );
        assert_eq!(
            (text(&task["result"]), text(&task["run"]["outcome"])),
            ("Mine".into(), outcome.into())
        );
        assert_eq!(task["run"]["changes_in_log"], effect != "blocked");
        assert_eq!(req.effects(1), format!("requested claimed {effect}"));
        assert_has(artifact(&req, &task["run"]["output"]), "task 1");
    }
}

#[test]
fn checks_run_only_when_asked_and_are_only_evidence() {
    for (options, content, exit, evidence) in [
        ("", "two", 0, "-"),
        ("--run-checks", "two", 0, "PASS"),
        ("--run-checks", "ten", 1, "FAIL"),
    ] {
        let world = World::new();
        let (req, wrk) = with_task(&world, "--check 'touch ~/checked junk; grep two a.txt'");
        let task = launch(&wrk, options, &format!("echo {content} > a.txt"), exit);
        assert_eq!(text(&task["criteria"][0]["evidence"]["status"]), evidence);
        assert_eq!(world.root.join("home/checked").exists(), !options.is_empty());
        assert!(!wrk.dir.join("junk").exists());
        req.fails("task apply 1", 3, "criteria_not_met");
    }
}

#[test]
fn no_permission_is_added_unasked() {
    let claude = [
        json!({"type": "assistant", "message": {"content": [{"type": "tool_use", "name": "Edit", "input": {"file_path": "a.txt"}}]}}),
        json!({"type": "result", "is_error": false, "result": "Last words", "permission_denials": [{"tool_name": "Edit"}]}),
    ];
    let opencode = [
        json!({"type": "text", "part": {"text": "First"}}),
        json!({"type": "text", "part": {"text": "Last words"}}),
    ];
    let lines =
        |events: &[Value]| events.iter().map(|event| format!("{event}\n")).collect::<String>();
    for (runner, printed, plain, editing, lacked) in [
        (
            "claude",
            lines(&claude),
            "--print --output-format stream-json --verbose",
            "--permission-mode acceptEdits --note --x |",
            "not permitted to use Edit",
        ),
        (
            "codex",
            "Last words\n".to_owned(),
            "exec",
            "--sandbox workspace-write --note --x |",
            "workspace-write",
        ),
        (
            "opencode",
            lines(&opencode),
            "run --format json",
            r#"--note --x |{"edit":"allow"}"#,
            "\"edit\"",
        ),
    ] {
        let world = World::new();
        let (_, wrk) = with_task(&world, "");
        wrk.write("../home/printed", printed);
        let script = r#"echo "$@" "|$OPENCODE_PERMISSION" > ~/args; cat ~/printed; ! grep -q -- --x ~/args || echo two > a.txt"#;
        let (wrk, launch) = (
            with_program(&wrk, runner, script),
            format!("--json task launch 1 --workspace . --runner {runner}"),
        );
        let reason = text(&wrk.run(&launch).exits(1).json()["run"]["reason"]);
        assert_eq!(wrk.read("../home/args"), format!("{plain} |\n"));
        assert_has(&reason, "without --allow-edits");
        assert_has(&reason, lacked);
        let task = wrk.run(&format!("{launch} --allow-edits -- --note --x")).exits(0).json();
        assert_eq!(wrk.read("../home/args"), format!("{plain} {editing}\n"));
        assert_eq!(task["result"], "Last words");
    }
}

#[test]
fn an_error_that_the_agent_reports_is_a_crash_whatever_its_exit_code() {
    let world = World::new();
    let (_, wrk) = with_task(&world, "");
    let wrk = with_program(
        &wrk,
        "opencode",
        r#"echo x > a.txt; echo '{"type":"error","error":{"name":"APIError","data":{"message":"Overloaded"}}}'"#,
    );
    assert_eq!(
        wrk.run("--json task launch 1 --workspace . --runner opencode").exits(1).json()["run"]["outcome"],
        "crashed"
    );
    assert_has(wrk.ok("task get 1"), "APIError Overloaded");
}

#[test]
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

#[test]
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

#[test]
pub fn a_repeated_key_runs_nothing() {
    let world = World::new();
    let (_, wrk) = with_task(&world, "");
    launch(&wrk, "--key k", "echo more >> a.txt", 0);
    assert_eq!(
        row(&launch(&wrk, "--key k", "echo more >> a.txt", 0), "state replayed run"),
        "ready true -"
    );
    assert_eq!(wrk.read("a.txt"), "one\nmore\n");
}

#[test]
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

#[test]
fn an_edit_to_the_record_beside_the_request_is_refused_too() {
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

#[test]
fn a_reader_that_stalls_costs_the_answer_nothing() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    let running = wrk.spawn(&line("", "seq 30000; echo Final"));
    assert!(text(&req.json("task wait 1")["result"]).ends_with("30000\nFinal"));
    assert_eq!(running.finish().exits(0).json()["run"]["changes_in_log"], false);
}

#[test]
fn an_agent_that_exits_0_on_a_shutdown_has_not_finished() {
    let world = World::new();
    let (_, wrk) = with_task(&world, "");
    let task = launch(&wrk, "", "echo half > a.txt; kill $PPID; exit 0", 143);
    assert_eq!(row(&task["run"], "outcome changes_in_log"), "interrupted true");
}

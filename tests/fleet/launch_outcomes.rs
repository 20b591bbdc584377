//! What `task launch` records for each way in which a run can end.

use super::launcher::{artifact, launch, line, with_task};
use crate::support::{
    stand_in::{HANG, any_alive, await_pids, with_program},
    *,
};

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
fn the_launcher_submits_the_files_that_the_agent_edited() {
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

#[apply(test!)]
fn a_run_that_changes_nothing_fails_its_attempt() {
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

#[apply(test!)]
fn a_task_with_no_repository_is_answered_with_the_last_message() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    assert_eq!(launch(&wrk, "", "true", 1)["run"]["outcome"], "no_change");
    let task = launch(&wrk, "", "echo noise >&2; echo 42", 0);
    assert_eq!(row(&task, "state result patch"), "ready 42 -");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
#[needs(Ps)]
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

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it moves the clock, and a hub keeps its own")]
fn a_lease_that_expired_while_the_machine_slept_is_renewed() {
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

#[apply(test!)]
#[needs(Ps)]
fn the_agent_is_stopped_once_its_work_is_not_wanted() {
    for (agent, withdrawal, state) in [
        ("req", "batonlog task cancel 1", "cancelled"),
        (
            "req",
            "batonlog task create --to-agent wrk --goal g --done d --supersedes 1",
            "superseded",
        ),
        ("wrk", "batonlog task release 1; batonlog task claim 1", "claimed"),
    ] {
        let world = World::new();
        let (req, wrk) = with_task(&world, "");
        let running = wrk.spawn(&line("", HANG));
        let pids = await_pids(&world);
        world.as_agent(agent, &req).sh(withdrawal);
        let task = running.finish().exits(3).json();
        assert_eq!(
            (text(&task["state"]), text(&task["run"]["outcome"])),
            (state.into(), "withdrawn".into())
        );
        assert_has(artifact(&req, &task["run"]["partial_patch"]), "+half");
        assert!(!any_alive(&wrk, &pids));
    }
}

#[apply(test!)]
fn the_launcher_keeps_an_answer_that_the_agent_gave_itself() {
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
        // The run is recorded in an event of its own, which has no effect.
        assert_eq!(req.effects(1), format!("requested claimed {effect} -"));
        assert_has(artifact(&req, &task["run"]["output"]), "task 1");
    }
}

#[apply(test!)]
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

#[apply(test!)]
fn a_repeated_key_runs_nothing() {
    let world = World::new();
    let (_, wrk) = with_task(&world, "");
    launch(&wrk, "--key k", "echo more >> a.txt", 0);
    assert_eq!(
        row(&launch(&wrk, "--key k", "echo more >> a.txt", 0), "state replayed run"),
        "ready true -"
    );
    assert_eq!(wrk.read("a.txt"), "one\nmore\n");
}

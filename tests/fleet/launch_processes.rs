//! How `task launch` supervises the agent's processes, output and signals.

use super::launcher::{artifact, launch, line, with_task};
use crate::support::{
    stand_in::{HANG, any_alive, await_pids},
    *,
};

only!(Sqlite, because = "these tests are about child processes");

#[apply(test!)]
#[needs(Ps)]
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

#[apply(test!)]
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

#[apply(test!)]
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

#[apply(test!)]
#[needs(Ps)]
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

#[apply(test!)]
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

#[apply(test!)]
#[needs(Ps)]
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

#[apply(test!)]
fn the_answer_is_recorded_even_if_nobody_reads_the_launchers_output() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    let running = wrk.spawn(&line("", "seq 30000; echo Final"));
    assert!(text(&req.json("task wait 1")["result"]).ends_with("30000\nFinal"));
    assert_eq!(running.finish().exits(0).json()["run"]["changes_in_log"], false);
}

#[apply(test!)]
fn an_agent_that_exits_0_on_a_shutdown_has_not_finished() {
    let world = World::new();
    let (_, wrk) = with_task(&world, "");
    let task = launch(&wrk, "", "echo half > a.txt; kill $PPID; exit 0", 143);
    assert_eq!(row(&task["run"], "outcome changes_in_log"), "interrupted true");
}

#[apply(test!)]
#[needs(Ps)]
fn when_the_launcher_is_killed_a_running_check_ends() {
    let world = World::new();
    let (_, wrk) = with_task(&world, &format!("--check '{HANG}'"));
    let running = wrk.spawn(&line("--run-checks", "echo two > a.txt"));
    let pids = await_pids(&world);
    assert!(any_alive(&wrk, &pids));
    running.signal(libc::SIGKILL);
    eventually("the check ends", || !any_alive(&wrk, &pids));
}

#[apply(test!)]
fn stopping_an_agent_sends_sigterm_to_its_children_too() {
    let world = World::new();
    let (_, wrk) = with_task(&world, "");
    // The agent ignores the signal, and waits for a child that records it.
    let script = "(trap 'touch ~/terminated; exit' TERM; touch ~/pids; while :; do sleep 1 || :; done) & \
                  trap '' TERM; touch ~/ignoring; wait";
    let running = wrk.spawn(&line("", script));
    await_pids(&world);
    eventually("the agent ignores SIGTERM", || world.root.join("home/ignoring").exists());
    running.signal(libc::SIGINT);
    running.finish().exits(130);
    assert!(world.root.join("home/terminated").exists());
}

#[apply(test!)]
#[needs(Ps, Python)]
fn an_agent_that_left_its_process_group_is_still_stopped() {
    let world = World::new();
    let (_, wrk) = with_task(&world, "");
    let leave = "import os, sys; os.setsid(); os.execvp('sh', ['sh', '-c', sys.argv[1]])";
    let hang = "echo $$ > ~/pids.new; mv ~/pids.new ~/pids; exec sleep 600";
    let running = wrk.spawn(&line("", &format!("exec python3 -c \"{leave}\" '{hang}'")));
    let pids = await_pids(&world);
    running.signal(libc::SIGINT);
    running.finish().exits(130);
    assert!(!any_alive(&wrk, &pids));
}

#[apply(test!)]
fn an_agent_and_a_check_each_lose_only_the_variables_meant_for_others() {
    let world = World::new();
    let (_, wrk) = with_task(&world, "--check 'env > ~/check'");
    let names = ["BATONLOG_OTHER", "CLAUDECODE", "GIT_DIR", "GIT_DIFF_OPTS", "NOT_BATONLOG_OTHER"];
    let launcher = names.iter().fold(wrk.clone(), |shell, name| shell.env(name, "outer"));
    launch(&launcher, "--run-checks", "env > ~/agent; echo two > a.txt", 0);
    let inherited = |file: &str| {
        let env = wrk.read(file);
        let is_set = |name: &&str| env.lines().any(|line| line == format!("{name}=outer"));
        names.into_iter().filter(is_set).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(inherited("../home/agent"), "BATONLOG_OTHER GIT_DIFF_OPTS NOT_BATONLOG_OTHER");
    assert_eq!(inherited("../home/check"), "CLAUDECODE GIT_DIFF_OPTS NOT_BATONLOG_OTHER");
}

//! Stopping a run and going on with it, parts that die, and what a run shows.

use super::fixture::*;
use crate::support::{stand_in::any_alive, *};

const CHECK: &str = "[[check]]\nrun = 'true'\n";

/// It does half of the work and hangs. Given that half, it does the rest.
const TWO_HALVES: &str = "if [ -e half ]; then mv half rest; echo 2 >> rest; echo Done.; else echo 1 > half; echo $$ > ~/pid; touch ~/began; sleep 600; fi";

#[apply(test!)]
#[needs(Ps)]
fn a_run_that_is_stopped_keeps_its_work_and_the_same_command_goes_on() {
    for signal in [libc::SIGINT, libc::SIGKILL] {
        let world = World::new();
        let req =
            project(&world, &(CHECK.to_owned() + &agent(&world, "a", "work", TWO_HALVES)), "true");
        let line = plan(&req, "- one");
        let running = req.spawn(&format!("--json {line}"));
        await_file(&world, "began");
        running.signal(signal);
        if signal == libc::SIGINT {
            assert_eq!(Night::of(running.finish(), 130).report["outcome"], "interrupted");
        }
        eventually("the task is given back", || req.state(1) == "open");
        assert!(!any_alive(&req, &req.read("../home/pid")));
        assert_eq!(req.json("task get 1")["attempt"], 0);
        assert!(!run(&req, line, 0).stderr.contains("staged"));
        assert_eq!(req.sh("cat rest"), "1\n2");
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it is about a clock")]
fn the_timeout_stops_a_run_that_waits_for_a_stated_reset() {
    let world = World::new();
    let limited = r#"echo '{"retry_after_s": 3600}' > $BATONLOG_REPORT; exit 75"#;
    let req = project(&world, &(CHECK.to_owned() + &agent(&world, "a", "work", limited)), "true");
    let said =
        req.run(&format!("{} --timeout 3s --allow-red", plan(&req, "- one"))).exits(3).stdout;
    assert_has(&said, "The time was up");
    assert_has(&said, "Next: batonlog run ../plan.md --allow-red\n");
}

/// Kills the part that runs `command`, whose process this test has started through `run`.
fn kill_part(world: &World, run: &Running, command: &str) {
    let kill = format!("pkill -9 -P {} -f 'batonlog {command} --part-of-run'", run.child.id());
    eventually("the part runs", || world.unnamed().spawn_sh(&kill).finish().code == Some(0));
}

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
#[needs(Ps)]
fn a_part_that_dies_is_started_again() {
    let world = World::new();
    let slow = format!("touch ~/began; {}; {WRITE}", until("go"));
    let agents = agent(&world, "a", "work", &slow) + &agent(&world, "b", "review", PASS);
    let req = project(&world, &(CHECK.to_owned() + &agents), "true");
    let running = req.spawn(&format!("--json {}", plan(&req, "- one")));
    await_file(&world, "began");
    ["work", "review", "land"].iter().for_each(|part| kill_part(&world, &running, part));
    req.sh("touch ~/go");
    let night = Night::of(running.finish(), 0);
    assert_eq!(night.stderr.matches("and is started again").count(), 3, "{}", night.stderr);
}

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
fn a_runner_that_has_gone_ends_the_run_with_a_warning() {
    let world = World::new();
    world.unnamed().sh("printf '#!/bin/sh\\nrm $0; exit 1' > vanishing; chmod +x vanishing");
    let settings = "[[agent]]\nname = 'a'\nrunner = 'command'\nargs = ['../vanishing']";
    let req = project(&world, &format!("{CHECK}{settings}"), "true");
    let night = run(&req, plan(&req, "- one"), 3);
    assert_eq!(night.report["outcome"], "stuck");
    assert_has(night.stderr, "is not installed");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about text")]
fn it_prints_a_line_for_each_step_and_a_report_with_each_command() {
    let world = World::new();
    let script = format!(
        r#"case $BATONLOG_TASK in 2) printf 'BLOCKED: Which \033[31mcolour?';; *) {WRITE};; esac"#
    );
    let req = project(&world, &(CHECK.to_owned() + &agent(&world, "a", "work", &script)), "true");
    let said = req.run(plan(&req, "- one\n- two\n- three\n  - needs: two")).exits(3).stdout;
    for line in [
        "Running 3 tasks on main. Work: a.",
        "task 1  a is working on it",
        "task 1  landed as ",
        "task 2  a asks: Which ",
        "Not landed: 2",
        "batonlog task reply 2 --note ANSWER",
        "1 of 3 tasks landed on main.",
        "Cost: 2 runs of unknown cost.",
    ] {
        assert_has(&said, line);
    }
    assert!(!said.contains('\x1b'), "{said}");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about a terminal")]
fn a_terminal_shows_each_tasks_stage() {
    let world = World::new();
    let script = format!(r#"echo '{{"cost_usd": 1.5}}' > $BATONLOG_REPORT; {WRITE}"#);
    let req = project(&world, &(CHECK.to_owned() + &agent(&world, "a", "work", &script)), "true");
    let shown = on_terminal(&req.env("NO_COLOR", "1"), plan(&req, "- one"));
    let words = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&words, "TASK STAGE AGENT ROUND TIME COST GOAL");
    assert_has(&words, "1 of 1 task landed on main");
}

#[apply(test!)]
#[only(HubOnSqlite, because = "only a hub has tokens")]
fn a_lander_whose_token_is_revoked_is_not_started_again_and_the_run_ends() {
    let world = World::new();
    let worker = agent(&world, "a", "work", "touch ~/began; sleep 600");
    let token = world.unnamed().json("token create --for lander");
    world.unnamed().write("home/lander.token", text(&token["token"]));
    let req = project(
        &world,
        &format!("{CHECK}[land]\nagent = 'lander'\ntoken_file = '~/lander.token'\n{worker}"),
        "true",
    );
    let running = req.spawn(&format!("--json {}", plan(&req, "- one")));
    await_file(&world, "began");
    world.await_listening("lander", true);
    world.unnamed().ok(&format!("token revoke {}", text(&token["id"])));
    let night = Night::of(running.finish(), 3);
    assert_has(
        night.stderr,
        "the lander lander has stopped (exit status: 1) and is not started again",
    );
    assert_eq!(row(&night.report["tasks"][0], "state attempt"), "open 0");
}

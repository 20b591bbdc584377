//! Agents' process trees, waiters that nobody reads, shells and hooks.

use std::{
    env,
    fs::{self, File},
    process::Command,
};

use serde_json::Value;

use super::{
    place::{BINARY, Place, Running, reply_of},
    stand_in::FLAG,
};
use crate::support::eventually;

/// Launches an agent whose own child lives on.
fn launch(place: &Place, options: &str) -> Command {
    fs::create_dir_all(place.path("workspace")).unwrap();
    let mut command =
        place.command(&format!("task launch {options} --workspace workspace --runner command --"));
    command.arg(env::current_exe().unwrap()).args([FLAG, "agent"]);
    command
}

fn await_start(place: &Place) {
    eventually("the agent's child starts", || place.path("started").exists());
}

fn await_end(place: &Place) {
    eventually("the agent's child ends", || {
        File::open(place.path("alive")).unwrap().try_lock().is_ok()
    });
}

pub fn a_timeout_ends_the_agents_whole_tree() {
    let place = Place::new();
    place.create();
    let mut launcher = Running::start(&mut launch(&place, "1 --timeout 10s"));
    await_start(&place);
    assert!(launcher.first_reply().is_object());
    assert_eq!(launcher.0.wait().unwrap().code(), Some(1));
    await_end(&place);
}

pub fn killing_the_launcher_ends_the_agents_whole_tree() {
    let place = Place::new();
    place.create();
    let launcher = Running::start(&mut launch(&place, "1"));
    await_start(&place);
    drop(launcher);
    await_end(&place);
}

pub fn a_workspace_takes_one_launch_at_a_time_and_has_a_plain_path() {
    let place = Place::new();
    (0..2).for_each(|_| place.create());
    let _first = Running::start(&mut launch(&place, "1"));
    await_start(&place);
    assert_eq!(reply_of(&mut launch(&place, "2"), 1)["code"], "launch_refused");
    let directory = fs::read_to_string(place.path("directory")).unwrap();
    assert!(directory.ends_with("workspace") && !directory.starts_with(r"\\?"), "{directory}");
}

pub fn a_waiter_stops_listening_once_its_pipe_closes() {
    let place = Place::new();
    place.create();
    let mut waiter = Running::start(&mut place.command("watch --follow --from-tip --agent wrk"));
    place.await_listening("wrk", true);
    drop(waiter.0.stdout.take());
    place.await_listening("wrk", false);
}

pub fn a_waiter_stops_listening_once_its_parent_has_gone() {
    let place = Place::new();
    place.create();
    let mut parent = place.program(env::current_exe().unwrap());
    let parent = Running::start(parent.args([
        FLAG,
        "parent",
        BINARY,
        "watch",
        "--from-tip",
        "--agent",
        "wrk",
        "--timeout",
        "5m",
    ]));
    place.await_listening("wrk", true);
    drop(parent);
    place.await_listening("wrk", false);
    // This ends the waiter.
    place.create();
}

pub fn a_script_keeps_its_quotes() {
    let place = Place::new();
    place.create();
    let mut watch = place.command("watch --agent wrk --exec");
    let _watch = Running::start(watch.arg(r#"echo ran > "a b""#));
    eventually("it runs", || {
        fs::read_to_string(place.path("a b")).is_ok_and(|it| it.trim() == "ran")
    });
}

pub fn setup_writes_hooks_that_it_can_find_again() {
    let place = Place::new();
    let program = place.path(&format!("batonlog{}", env::consts::EXE_SUFFIX));
    fs::hard_link(BINARY, &program).or_else(|_| fs::copy(BINARY, &program).map(drop)).unwrap();
    let setup = |more: &[&str]| {
        let mut command = place.program(&program);
        reply_of(command.args(["--json", "setup", "claude", "--agent", "me"]).args(more), 0)["changed"].take()
    };
    assert_eq!([setup(&[]), setup(&[])], [true, false]);
    let settings = || fs::read_to_string(place.path("settings.json")).unwrap_or_default();
    let hook =
        serde_json::from_str::<Value>(&settings()).unwrap()["hooks"]["Stop"][0]["hooks"][0].take();
    let (command, start) =
        (hook["command"].as_str().unwrap(), if cfg!(windows) { "& \"" } else { "'/" });
    assert!(command.starts_with(start) && !command.contains('\\'), "{command}");
    assert_eq!(hook["shell"] == "powershell", cfg!(windows));
    setup(&["--remove"]);
    assert!(!settings().contains("batonlog"));
}

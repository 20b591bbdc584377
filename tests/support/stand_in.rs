//! Shell scripts that stand in for the paid agents.

use super::{
    assertions::eventually, prerequisite::Prerequisite, shell::Shell, test_case::assert_declared,
    world::World,
};

/// The options that make `script` the agent.
pub fn stand_in(script: &str) -> String {
    format!("--runner command -- sh -ec {}", shlex::try_quote(script).unwrap())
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

#[track_caller]
pub fn any_alive(shell: &Shell, pids: &str) -> bool {
    assert_declared(Prerequisite::Ps);
    let pids = pids.split_whitespace().collect::<Vec<_>>().join(",");
    shell
        .sh(&format!("ps -o stat= -p {pids} || true"))
        .lines()
        .any(|state| !state.trim().starts_with('Z'))
}

//! A repository with a project file, and deliveries to land in it.

use serde_json::Value;

use crate::support::{stand_in::stand_in, *};

/// The project's check. It counts its runs, and fails if a file in `src` has the word BAD.
pub const CHECK: &str = "[[check]]\nrun = 'echo run >> ~/runs; ! grep -r BAD src'";

/// The requester, in a repository that has `settings` as its project file, and the worker in the same one.
pub fn shop(world: &World, settings: &str) -> (Shell, Shell) {
    world.unnamed().write("settings", format!("{settings}\n[sandbox]\nmode = 'off'\n"));
    let (req, _) = world
        .checkouts("cp ../settings batonlog.toml; mkdir src; seq 1 20 > src/a; echo b > src/b");
    let wrk = world.as_agent("wrk", &req);
    (req, wrk)
}

/// Like `shop`, with a bare remote `origin` that `[land]` names. `land` goes on from that table.
pub fn shop_with_remote(world: &World, land: &str) -> (Shell, Shell) {
    let (req, wrk) =
        shop(world, &format!("project = 'shop'\n{CHECK}\n[land]\nremote = 'origin'\n{land}"));
    req.sh(
        "git clone -q --bare . ../remote.git; git remote add origin ../remote.git; git fetch -q",
    );
    (req, wrk)
}

/// Creates a task, and has an agent deliver `edit` to it.
pub fn deliver(req: &Shell, wrk: &Shell, options: &str, edit: &str) {
    req.create(options);
    work(wrk, edit);
}

/// Runs `script` as the agent on the next open task. Its brief is left in `~/brief`.
#[track_caller]
pub fn work(wrk: &Shell, script: &str) -> Value {
    let script = format!("cat > ~/brief; {script}; echo Done.");
    wrk.json(&format!("work --once --repo . --accept-from req {}", stand_in(&script)))
}

/// Runs `land`, checks its exit code, and returns what became of each task, as in `1 landed, 2 sent_back conflict`.
#[track_caller]
pub fn land(lander: &Shell, options: &str, exit: i32) -> String {
    let summary = lander.run(&format!("--json land {options}")).exits(exit).json();
    let describe = |it: &Value| {
        let reason = it["reason"].as_str().map(|reason| format!(" {reason}")).unwrap_or_default();
        format!("{} {}{reason}", it["number"], text(&it["outcome"]))
    };
    summary["tasks"].as_array().unwrap().iter().map(describe).collect::<Vec<_>>().join(", ")
}

pub fn status(shell: &Shell, task: u64) -> Value {
    shell.json(&format!("task status {task}"))
}

pub fn runs(shell: &Shell) -> usize {
    shell.sh("cat ~/runs 2>/dev/null || true").lines().count()
}

/// The number of commits that `name` has.
pub fn commits(shell: &Shell, name: &str) -> usize {
    shell.sh(&format!("git rev-list --count {name}")).parse().unwrap()
}

/// The detail of a task's latest event with this effect.
pub fn detail(shell: &Shell, task: u64, effect: &str) -> Value {
    let events = shell.json(&format!("task history {task}"))["events"].as_array().unwrap().clone();
    events.iter().rfind(|event| event["effect"] == effect).expect(effect)["detail"].clone()
}

/// Installs a hook in the remote of `shop_with_remote`.
pub fn remote_hook(req: &Shell, name: &str, script: &str) {
    req.write(&format!("../remote.git/hooks/{name}"), format!("#!/bin/sh\n{script}\n"));
    req.sh(&format!("chmod +x ../remote.git/hooks/{name}"));
}

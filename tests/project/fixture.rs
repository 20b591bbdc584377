//! A repository with a project file, and deliveries to check in it.

use serde_json::Value;

use crate::support::{stand_in::stand_in, *};

/// With this, a script can leave traces in the home directory, on any machine.
pub const NO_SANDBOX: &str = "[sandbox]\nmode = 'off'";

/// The requester and the worker, whose repository has `settings` as its project file.
pub fn project(world: &World, settings: &str) -> (Shell, Shell) {
    world.unnamed().write("settings", settings);
    world.checkouts(
        r"cp ../settings batonlog.toml; mkdir src; echo old > src/a; echo 1 > lock
        printf 'deps\n.env\n*.local\n.venv\n' > .gitignore",
    )
}

/// Creates a task with one check, and delivers `edit` to it. Returns its number.
pub fn deliver(req: &Shell, wrk: &Shell, check: &str, edit: &str) -> String {
    let number =
        req.create(&format!("--check {}", shlex::try_quote(check).unwrap()))["number"].to_string();
    wrk.sh(&format!("git stash -qu; git pull -q; {edit}; batonlog task submit {number}"));
    number
}

/// Runs `check` on a new delivery, and returns its finding with the warnings.
pub fn run_check(req: &Shell, wrk: &Shell, check: &str) -> Value {
    let task = deliver(req, wrk, check, "echo new > src/a");
    let reply = req.run(&format!("--json task verify {task}")).json();
    let mut finding = reply["criteria"][0]["verdict"].clone();
    assert!(finding.is_object(), "{reply}");
    finding["warnings"] = reply["warnings"].clone();
    finding
}

#[track_caller]
pub fn assert_passes(req: &Shell, wrk: &Shell, check: &str) -> Value {
    let finding = run_check(req, wrk, check);
    let output = finding["output"].as_str().map(|id| req.ok(&format!("artifact get {id}")));
    assert_eq!(finding["status"], "PASS", "{finding}\n{}", output.unwrap_or_default());
    finding
}

/// Runs an agent on the next task, in the requester's own repository.
pub fn work(world: &World, req: &Shell, options: &str, script: &str) -> Value {
    let line =
        format!("--json work --once --repo . --accept-from req {options} {}", stand_in(script));
    world.as_agent("wrk", req).run(&line).json()
}

/// How often a set-up of `COUNTED_SET_UP` has run.
pub fn set_ups(shell: &Shell) -> usize {
    shell.sh("cat ~/set-ups 2>/dev/null || true").lines().count()
}

pub const COUNTED_SET_UP: &str = "[worktree]
setup = 'echo run >> ~/set-ups; mkdir -p deps; cp lock deps/installed'
setup_when = ['lock']
keep = ['deps']";

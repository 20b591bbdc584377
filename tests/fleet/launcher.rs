//! Runs `task launch` on a task that is ready for it.

use serde_json::Value;

use crate::support::{
    stand_in::{stand_in, with_program},
    *,
};

pub fn line(options: &str, script: &str) -> String {
    format!("--json task launch 1 --workspace . {options} {}", stand_in(script))
}

#[track_caller]
pub fn launch(wrk: &Shell, options: &str, script: &str, exit: i32) -> Value {
    wrk.run(&line(options, script)).exits(exit).json()
}

pub fn with_task(world: &World, options: &str) -> (Shell, Shell) {
    let (req, wrk) = world.checkouts("echo one > a.txt");
    req.create(options);
    (req, with_program(&wrk, "batonlog", &format!("exec {BINARY} \"$@\"")))
}

pub fn artifact(shell: &Shell, id: &Value) -> String {
    shell.ok(&format!("artifact get {}", text(id)))
}

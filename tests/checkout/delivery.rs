//! Making a delivery, and reading what it holds.

use serde_json::Value;

use crate::support::*;

/// Returns the requester's shell, once the worker has run `edit` and submitted task 1.
/// The base commit has ten lines in the file `a` and one in `b`.
pub fn delivered(world: &World, edit: &str) -> Shell {
    let (req, wrk) = world.checkouts("seq 1 10 > a; echo b > b; echo 'ignored*' > .gitignore");
    req.create("");
    wrk.sh(&format!("{edit}\nbatonlog task submit 1 --note 'A note'"));
    req
}

pub const EDIT_LAST_LINE: &str = "seq 1 9 > a; echo theirs >> a";

/// The paths in a task's patch as git reads it, with spaces between them.
pub fn patched_paths(shell: &Shell, task: u64) -> String {
    shell.sh(&format!("echo $(batonlog task diff {task} | git apply --numstat | cut -f3)"))
}

/// What a submit or a run has left out, as in `a.log ignored, b excluded`.
pub fn left_out(reply: &Value) -> String {
    let paths = reply["left_out"].as_array().unwrap().iter();
    paths.map(|path| row(path, "path reason")).collect::<Vec<_>>().join(", ")
}

pub fn warnings(reply: &Value) -> String {
    let warnings = reply["warnings"].as_array().into_iter().flatten();
    warnings.map(text).collect::<Vec<_>>().join("\n")
}

/// The first command between backticks in `advice` that begins with `start`.
#[track_caller]
pub fn command_in(advice: &str, start: &str) -> String {
    let command = advice.split('`').skip(1).step_by(2).find(|it| it.starts_with(start));
    command.unwrap_or_else(|| panic!("no command in {advice}")).to_owned()
}

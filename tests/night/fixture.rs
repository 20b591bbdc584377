//! A project whose agents are shell scripts, and reading what a run has printed.

use serde_json::Value;

use crate::support::*;

pub const PASS: &str = r#"echo '{"verdict": "PASS", "reason": "Fine."}'"#;
/// Each task writes a file of its own.
pub const WRITE: &str = "echo done > file-$BATONLOG_TASK; echo Done.";

/// The requester, in a repository with this project file, and no sandbox.
pub fn project(world: &World, settings: &str, files: &str) -> Shell {
    world.unnamed().write("settings", format!("{settings}\n[sandbox]\nmode = 'off'\n"));
    world.checkouts(&format!("cp ../settings batonlog.toml; {files}")).0
}

/// An `[[agent]]` that runs `script`, which is kept as `~/NAME`. On a hub it has a token of its own.
pub fn agent(world: &World, name: &str, roles: &str, script: &str) -> String {
    world.unnamed().write(&format!("home/{name}"), script);
    world.agent(name).sh(&format!("echo $BATONLOG_TOKEN > ~/{name}.token"));
    let (roles, path) = (roles.split(' ').collect::<Vec<_>>(), world.root.join("home").join(name));
    format!(
        "[[agent]]\nname = '{name}'\nrunner = 'command'\nroles = {roles:?}\nargs = ['sh', '-e', {path:?}]\ntoken_file = '~/{name}.token'\n"
    )
}

/// The options that run the plan `text`, which is kept outside the repository.
pub fn plan(req: &Shell, text: &str) -> &'static str {
    req.write("../plan.md", text);
    "run ../plan.md"
}

pub struct Night {
    pub steps: Vec<Value>,
    pub report: Value,
    pub stderr: String,
}

impl Night {
    /// `output` is that of `run --json`.
    #[track_caller]
    pub fn of(output: Output, exit: i32) -> Self {
        let output = output.exits(exit);
        let mut steps: Vec<Value> =
            output.stdout.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
        Self { report: steps.pop().unwrap(), steps, stderr: output.stderr }
    }

    /// The steps of one task, with the reason of each that has one, as in `claimed sent_back:conflict`.
    pub fn steps_of(&self, task: u64) -> String {
        let word = |it: &Value| {
            it["reason"]
                .as_str()
                .map_or(text(&it["step"]), |why| format!("{}:{why}", text(&it["step"])))
        };
        self.steps.iter().filter(|it| it["task"] == task).map(word).collect::<Vec<_>>().join(" ")
    }
}

#[track_caller]
pub fn run(req: &Shell, line: &str, exit: i32) -> Night {
    Night::of(req.run(&format!("--json {line}")), exit)
}

pub fn await_file(world: &World, name: &str) {
    eventually(&format!("~/{name} is written"), || world.root.join("home").join(name).exists());
}

/// A part of a script that goes on once `~/NAME` exists.
pub fn until(name: &str) -> String {
    format!("until [ -e ~/{name} ]; do sleep 0.05; done")
}

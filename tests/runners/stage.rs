//! A repository with a task, and stand-ins for the agent programs: scripts, or the fixtures that
//! `fixtures/record.py` made from the real ones.

use serde_json::Value;

use crate::support::{stand_in::with_program, *};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/runners/fixtures");

pub struct Stage {
    pub req: Shell,
    pub wrk: Shell,
    pub world: World,
}

impl Stage {
    /// `options` are those of the task.
    pub fn new(options: &str) -> Self {
        let world = World::new();
        let (req, wrk) = world.checkouts("echo one > a.txt");
        req.create(options);
        Self { req, wrk: wrk.env("TZ", "UTC"), world }
    }

    /// Runs `work --once` with `script` as the program of `runner`, and returns its report.
    #[track_caller]
    pub fn work_as(&self, runner: &str, options: &str, script: &str, exit: i32) -> Value {
        let (program, rest) = match runner {
            "acp" | "command" => ("agent", "-- agent"),
            _ => (runner, ""),
        };
        let line = work_line(&format!("--once --runner {runner} {options} {rest}"));
        with_program(&self.wrk, program, script).run(&line).exits(exit).json()
    }

    /// Plays a fixture such as `claude/edit`. batonlog must give the stand-in the arguments and the
    /// messages that the real program got.
    #[track_caller]
    pub fn replay(&self, fixture: &str, options: &str, exit: i32) -> Value {
        let runner = fixture.split(['/', '-']).next().unwrap();
        let report = self.work_as(runner, options, &replaying(fixture), exit);
        let recorded = std::fs::read_to_string(format!("{FIXTURES}/{fixture}.txt")).unwrap();
        let lines = |kind| recorded.lines().filter_map(move |line| line.strip_prefix(kind));
        if runner == "acp" {
            let gist = |message: &Value| text(message.get("method").unwrap_or(&message["result"]));
            let sent: Vec<_> = self.sent().iter().map(gist).collect();
            assert_eq!(sent, lines("in ").collect::<Vec<_>>(), "{fixture}");
        } else {
            assert_eq!(self.home("args").trim(), lines("args ").collect::<String>(), "{fixture}");
        }
        report
    }

    /// The messages that the stand-in has written to `~/sent`.
    pub fn sent(&self) -> Vec<Value> {
        self.home("sent").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Why task 1 is not moving.
    pub fn reason(&self) -> String {
        text(&self.req.json("task status 1")["reason"])
    }

    pub fn pause_of(&self, name: &str) -> Value {
        let listed = self.req.json("agents");
        let agents = listed["agents"].as_array().unwrap();
        agents.iter().find(|agent| agent["name"] == name).unwrap()["paused"].clone()
    }

    pub fn format(&self) -> Value {
        let export = self.world.unnamed().ok("export");
        serde_json::from_str::<Value>(export.lines().next().unwrap()).unwrap()["format"].take()
    }

    pub fn home(&self, file: &str) -> String {
        self.wrk.read(&format!("../home/{file}"))
    }
}

pub fn work_line(options: &str) -> String {
    format!("--json work --repo . --accept-from req {options}")
}

/// A script that plays a fixture.
pub fn replaying(fixture: &str) -> String {
    format!("exec sh '{FIXTURES}/replay.sh' '{FIXTURES}/{fixture}.txt' \"$@\"")
}

/// Commands that print these events, one to a line.
pub fn printing(events: &[Value]) -> String {
    let print = |event: &Value| {
        format!("printf '%s\\n' {}\n", shlex::try_quote(&event.to_string()).unwrap())
    };
    events.iter().map(print).collect()
}

/// The outcome of a report's run, and the files that it changed.
pub fn outcome(report: &Value) -> String {
    let run = &report["run"];
    format!("{} {}", text(&run["outcome"]), column(&run["files"], "path")).trim().to_owned()
}

/// A script for the runner `command` that writes this report.
pub fn reporting(report: Value) -> String {
    format!("echo '{report}' > \"$BATONLOG_REPORT\"\n")
}

//! A directory and a store for one test, and running batonlog there with no shell.

use std::{
    env,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::eventually;

pub const BINARY: &str = env!("CARGO_BIN_EXE_batonlog");

pub struct Place(TempDir);

/// A process that is killed when this is dropped.
pub struct Running(pub Child);

impl Place {
    pub fn new() -> Self {
        Self(tempfile::Builder::new().prefix("with space").tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Windows needs much of its environment, so only batonlog's own variables are removed.
    pub fn program(&self, program: impl Into<PathBuf>) -> Command {
        let mut command = Command::new(program.into());
        for (name, _) in
            env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("BATONLOG_"))
        {
            command.env_remove(name);
        }
        for name in ["HOME", "USERPROFILE", "LOCALAPPDATA", "XDG_DATA_HOME", "CLAUDE_CONFIG_DIR"] {
            command.env(name, self.0.path());
        }
        command
            .env("BATONLOG_STORE", self.path("store"))
            .current_dir(self.0.path())
            .stdin(Stdio::null());
        command
    }

    /// `line` is split at its spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(BINARY);
        command.arg("--json").args(line.split(' '));
        command
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        reply_of(&mut self.command(line), 0)
    }

    pub fn create(&self) {
        self.json("task create --agent req --to-agent wrk --goal Größe --done Done");
    }

    #[track_caller]
    pub fn await_listening(&self, agent: &str, is_listening: bool) {
        eventually("the agent starts or stops listening", || {
            let agents = self.json("agents")["agents"].take();
            is_listening
                == agents
                    .as_array()
                    .unwrap()
                    .iter()
                    .any(|it| it["name"] == agent && it["listening"] == true)
        });
    }
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap())
    }

    /// All that it prints up to the end of its first JSON value.
    pub fn first_reply(&mut self) -> Value {
        let mut reader = BufReader::new(self.0.stdout.as_mut().unwrap());
        assert!(!reader.fill_buf().unwrap().is_empty(), "it printed nothing");
        serde_json::Deserializer::from_reader(reader).into_iter().next().unwrap().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[track_caller]
pub fn reply_of(command: &mut Command, exit: i32) -> Value {
    let output = command.output().unwrap();
    let said = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert_eq!(output.status.code(), Some(exit), "{said:?}");
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{said:?}"))
}

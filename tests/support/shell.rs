//! An agent's shell, which runs the real binary.

#[cfg(unix)]
use std::os::unix::{fs::PermissionsExt, process::CommandExt};
use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::Value;

use super::{
    json::{column, text},
    left_out::needs_unix,
    process::{Output, Running},
};

pub const BINARY: &str = env!("CARGO_BIN_EXE_batonlog");

/// An agent's shell: its environment and its directory.
#[derive(Clone)]
pub struct Shell {
    pub dir: PathBuf,
    env: BTreeMap<String, OsString>,
}

impl Shell {
    /// A shell with these variables and no others.
    pub fn new(dir: PathBuf, env: impl IntoIterator<Item = (&'static str, OsString)>) -> Self {
        Self { dir, env: env.into_iter().map(|(name, value)| (name.to_owned(), value)).collect() }
    }

    pub fn agent_name(&self) -> &str {
        self.env["BATONLOG_AGENT"].to_str().unwrap()
    }

    pub fn cd(&self, dir: impl AsRef<Path>) -> Self {
        Self { dir: self.dir.join(dir), ..self.clone() }
    }

    pub fn env(&self, name: &str, value: impl Into<OsString>) -> Self {
        let mut shell = self.clone();
        shell.env.insert(name.to_owned(), value.into());
        shell
    }

    /// The same shell on a machine whose clock is this far ahead. A hub's clock does not move.
    pub fn minutes_later(&self, minutes: i64) -> Self {
        self.env("BATONLOG_CLOCK_OFFSET_MS", (minutes * 60_000).to_string())
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(&self.dir);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Like `program`, with hang-ups ignored (as by `nohup`) or not.
    #[cfg(unix)]
    pub fn program_with_hang_ups(&self, program: &str, action: libc::sighandler_t) -> Command {
        let mut command = self.program(program);
        // SAFETY: `signal` may be called between fork and exec.
        unsafe {
            command.pre_exec(move || {
                libc::signal(libc::SIGHUP, action);
                Ok(())
            });
        }
        command
    }

    /// Starts `batonlog` with the words of `line`, split as a shell would.
    pub fn spawn(&self, line: &str) -> Running {
        let child = self.program(BINARY).args(shlex::split(line).unwrap()).spawn().unwrap();
        Running { line: line.to_owned(), child }
    }

    /// Like `spawn`, with hang-ups ignored (as by `nohup`) or not, however the tests were started.
    #[cfg(unix)]
    pub fn spawn_with_hang_ups(&self, line: &str, action: libc::sighandler_t) -> Running {
        let mut command = self.program_with_hang_ups(BINARY, action);
        let child = command.args(shlex::split(line).unwrap()).spawn().unwrap();
        Running { line: line.to_owned(), child }
    }

    pub fn run(&self, line: &str) -> Output {
        self.spawn(line).finish()
    }

    pub fn run_with(&self, line: &str, stdin: &[u8]) -> Output {
        let mut running = self.spawn(line);
        running.feed(stdin);
        running.finish()
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.run(line).exits(0).stdout
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("--json {line}")).exits(0).json()
    }

    /// Checks the exit code and the error's code, and returns the error.
    #[track_caller]
    pub fn fails(&self, line: &str, exit: i32, code: &str) -> Value {
        self.run(&format!("--json {line}")).failed_with(exit, code)
    }

    /// Creates a task for `wrk`, unless `options` name another addressee.
    #[track_caller]
    pub fn create(&self, options: &str) -> Value {
        let to = if options.contains("--to-agent") { "" } else { "--to-agent wrk" };
        self.json(&format!("task create --goal 'Do it' --done 'It is done' {to} {options}"))
    }

    pub fn state(&self, task: u64) -> String {
        text(&self.json(&format!("task get {task}"))["state"])
    }

    /// The inbox's items, as in `claim 1, review 2`.
    pub fn inbox(&self) -> String {
        let inbox = self.json("inbox");
        let item = |item: &Value| format!("{} {}", text(&item["action"]), item["task"]["number"]);
        inbox["items"].as_array().unwrap().iter().map(item).collect::<Vec<_>>().join(", ")
    }

    /// The effects in a task's history.
    pub fn effects(&self, task: u64) -> String {
        column(&self.json(&format!("task history {task}"))["events"], "effect")
    }

    /// Starts a shell script, in which `batonlog` is the binary under test.
    pub fn spawn_sh(&self, script: &str) -> Running {
        needs_unix("a POSIX shell");
        let mut path = OsString::from(Path::new(BINARY).parent().unwrap());
        path.extend([":".as_ref(), &*self.env["PATH"]]);
        let child =
            self.env("PATH", path).program("/bin/sh").args(["-ec", script]).spawn().unwrap();
        Running { line: script.to_owned(), child }
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.spawn_sh(script).finish().exits(0).stdout.trim_end().to_owned()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.dir.join(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.dir.join(name)).unwrap()
    }

    /// Every file, link and directory below this one, with its mode and bytes.
    pub fn files(&self, with_git: bool) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
        let (mut found, mut todo) = (BTreeMap::new(), vec![self.dir.clone()]);
        while let Some(dir) = todo.pop() {
            for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
                let about = path.symlink_metadata().unwrap();
                let bytes = if !with_git && path.ends_with(".git") {
                    continue;
                } else if about.is_symlink() {
                    fs::read_link(&path).unwrap().into_os_string().into_encoded_bytes()
                } else if about.is_dir() {
                    todo.push(path.clone());
                    Vec::new()
                } else {
                    fs::read(&path).unwrap()
                };
                #[cfg(unix)]
                let mode = about.permissions().mode();
                #[cfg(not(unix))]
                let mode = u32::from(about.permissions().readonly());
                found.insert(path.strip_prefix(&self.dir).unwrap().to_owned(), (mode, bytes));
            }
        }
        found
    }
}

/// Starts every command, holds each just before it runs batonlog, and then releases them together.
pub fn race(commands: impl IntoIterator<Item = (Shell, String)>) -> Vec<Output> {
    let start = |(shell, line): (Shell, String)| {
        shell.spawn_sh(&format!("read go; exec batonlog --json {line}"))
    };
    let mut racers: Vec<_> = commands.into_iter().map(start).collect();
    racers.iter_mut().for_each(|racer| racer.feed(b"\n"));
    racers.into_iter().map(Running::finish).collect()
}

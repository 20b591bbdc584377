//! Running git so that neither the environment nor the user's settings change its results.

use std::{
    ffi::OsStr,
    fmt,
    io::{self, Read, Write},
    path::Path,
    process::{Command, Stdio},
    sync::{Arc, Mutex},
    time::Duration,
};

use super::paths::lossy_text;
use crate::{
    domain::error::{Code, Error, Result},
    process::{BoundedOutput, Limits, Pipes, hide_variables, interrupt, locked, supervise},
    system::shield_from_signals,
};

/// The first git with `merge-tree --write-tree`.
pub const OLDEST_VERSION: Version = Version(2, 38);

/// These variables point git at a repository, and are set when a git hook runs batonlog. They are
/// hidden from git, checks and agents, so that each uses the repository of its working directory.
pub const REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_SHALLOW_FILE",
    "GIT_GRAFT_FILE",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
];
/// These variables change how git prints a diff or reads a path, so they are hidden from git.
const FORMAT_VARIABLES: &[&str] = &[
    "GIT_DIFF_OPTS",
    "GIT_EXTERNAL_DIFF",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_ATTR_SOURCE",
];
const VARIABLES: &[(&str, &str)] = &[
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("LANGUAGE", "en"),
];
const SETTINGS: &[&str] = &[
    "core.hooksPath=/dev/null",
    // By default git flushes neither loose objects nor refs. The log will refer to them, so they
    // must survive a crash.
    "core.fsync=added",
    "i18n.commitEncoding=UTF-8",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.quotePath=true",
    "apply.whitespace=nowarn",
    "apply.ignoreWhitespace=no",
    "diff.suppressBlankEmpty=false",
    "merge.default=text",
    "submodule.recurse=false",
    // A partial clone's fetch of a missing object would otherwise start a repack.
    "maintenance.auto=false",
];
/// Git has these words in its error when a partial clone cannot fetch an object.
const UNFETCHED: &str = "from promisor remote";

const REMOTE_OUTPUT_BYTES: usize = 4000;

/// The name and value of a setting of git's, for one run.
pub type Setting = (String, String);

/// One run of git.
pub struct Git<'a> {
    command: Command,
    name: String,
    input: &'a [u8],
    most_bytes: u64,
}

pub struct Output {
    /// The exit code, or `None` if a signal ended git.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
    name: String,
}

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Version(u32, u32);

impl<'a> Git<'a> {
    /// `words` is a constant list of arguments, separated by spaces. Pass variable arguments with
    /// `arg`.
    pub fn new(dir: &Path, settings: &[Setting], words: &str) -> Self {
        let mut command = Command::new("git");
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        // Unlike `-c`, this takes a name that contains an equals sign.
        for (number, (name, value)) in settings.iter().enumerate() {
            let variable = format!("BATONLOG_GIT_SETTING_{number}");
            command.arg(format!("--config-env={name}={variable}")).env(variable, value);
        }
        Self::of(command, dir, words)
    }

    /// A run that sees the user's settings as they are, for reading them.
    pub fn with_users_settings(dir: &Path, words: &str) -> Self {
        Self::of(Command::new("git"), dir, words)
    }

    fn of(mut command: Command, dir: &Path, words: &str) -> Self {
        hide_variables(&mut command, REPOSITORY_VARIABLES);
        hide_variables(&mut command, FORMAT_VARIABLES);
        command.current_dir(dir).envs(VARIABLES.iter().copied()).args(words.split(' '));
        let name = words.split(' ').find(|word| !word.starts_with('-') && !word.contains('='));
        Self {
            command,
            name: name.unwrap_or_default().to_owned(),
            input: &[],
            most_bytes: u64::MAX,
        }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn in_dir(mut self, dir: &Path) -> Self {
        self.command.current_dir(dir);
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(mut self, input: &'a [u8]) -> Self {
        self.input = input;
        self
    }

    /// Stops reading after this much output. Closing the pipe ends git.
    pub fn at_most(mut self, bytes: usize) -> Self {
        self.most_bytes = bytes as u64;
        self
    }

    /// Runs git, and returns its output whatever its exit code. A git that was killed is an error,
    /// so that no caller takes its silence for an answer.
    pub fn output(mut self) -> Result<Output> {
        let stdin = if self.input.is_empty() { Stdio::null() } else { Stdio::piped() };
        let spawned =
            self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.map_err(not_started)?;
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (mut out, mut err) = (Vec::new(), Vec::new());
        let read = std::thread::scope(|scope| {
            if let Some(mut stdin) = stdin {
                // Git may stop reading early. Its exit code says whether that is a failure.
                scope.spawn(move || stdin.write_all(self.input));
            }
            scope.spawn(|| stderr.map(|mut pipe| pipe.read_to_end(&mut err)));
            stdout.map_or(Ok(0), |pipe| pipe.take(self.most_bytes).read_to_end(&mut out))
        });
        let status = child
            .wait()
            .and_then(|status| read.map(|_| status))
            .map_err(|cause| Error::io("run git", &cause))?;
        if status.code().is_none() && (out.len() as u64) < self.most_bytes {
            interrupt::check()?;
            let message = format!("git {} was killed ({status})", self.name);
            return Err(Error::new(Code::GitFailed, message, "Run the command again."));
        }
        let stderr = String::from_utf8_lossy(&err).trim().to_owned();
        Ok(Output { code: status.code(), stdout: out, stderr, name: self.name })
    }

    /// Like `output`, for a run that talks to a remote and so may hang. It is stopped after `limit`,
    /// or once `is_wanted` is false. That is asked many times a second.
    pub fn output_within(self, limit: Duration, is_wanted: &dyn Fn() -> bool) -> Result<Output> {
        let printed = Arc::new(Mutex::new(BoundedOutput::new(0, REMOTE_OUTPUT_BYTES)));
        let shared = printed.clone();
        let stdout = Box::new(move |bytes: &[u8]| locked(&shared).add(bytes));
        let is_stopped = &|| !is_wanted();
        let limits = Limits { time: limit, grace: Duration::from_secs(1), is_stopped };
        let pipes = Pipes { input: Vec::new(), stdout, stderr: None };
        let (ending, duration) = supervise(self.command, pipes, &limits).map_err(not_started)?;
        let mut stderr = locked(&printed).to_text().trim().to_owned();
        if ending.exit_code().is_none() {
            stderr = format!("it was stopped after {}s. {stderr}", duration.as_secs());
        }
        Ok(Output { code: ending.exit_code(), stdout: Vec::new(), stderr, name: self.name })
    }

    /// Keeps a signal that is meant for batonlog from stopping git halfway through the user's files.
    pub fn shielded(mut self) -> Self {
        shield_from_signals(&mut self.command);
        self
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        self.output()?.checked()
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    pub fn line(self) -> Result<String> {
        self.bytes().map(|bytes| line(&bytes))
    }

    /// Runs a query and returns its output, or `None` if git exits 1, which means "no" or "not
    /// found".
    pub fn maybe_line(self) -> Result<Option<String>> {
        let output = self.output()?;
        if output.code == Some(1) {
            Ok(None)
        } else {
            output.checked().map(|bytes| Some(line(&bytes)))
        }
    }
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    /// Whether git failed because a partial clone could not fetch an object that it lacks.
    pub fn lacks_object(&self) -> bool {
        !self.succeeded() && self.stderr.contains(UNFETCHED)
    }

    /// Stdout if git succeeded, and otherwise an error with git's message.
    pub fn checked(self) -> Result<Vec<u8>> {
        if self.succeeded() {
            return Ok(self.stdout);
        }
        let hint = match version() {
            Ok(found) if found < OLDEST_VERSION => {
                format!("Upgrade git from {found} to {OLDEST_VERSION} or later.")
            }
            _ if self.lacks_object() => {
                "This is a partial clone, and it needs files that only its \
                remote has. Check that `git fetch` works, and run the command again."
                    .to_owned()
            }
            _ => "Fix what git reports, and run the command again.".to_owned(),
        };
        Err(Error::new(Code::GitFailed, format!("git {} failed: {}", self.name, self.stderr), hint))
    }
}

pub fn version() -> Result<Version> {
    let printed = line(&Git::with_users_settings(Path::new("."), "version").output()?.stdout);
    let mut numbers = printed.split([' ', '.']).filter_map(|word| word.parse().ok());
    numbers.next().zip(numbers.next()).map(|(major, minor)| Version(major, minor)).ok_or_else(
        || {
            Error::new(
                Code::GitFailed,
                format!("git gives its version as '{printed}'"),
                "Check which git is on PATH.",
            )
        },
    )
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

fn line(bytes: &[u8]) -> String {
    lossy_text(bytes.trim_ascii_end())
}

fn not_started(cause: io::Error) -> Error {
    if cause.kind() != io::ErrorKind::NotFound {
        return Error::io("start git", &cause);
    }
    let hint = format!("Install git {OLDEST_VERSION} or later, and put it on PATH.");
    Error::new(Code::GitMissing, "git is needed here, and is not on PATH", hint)
}

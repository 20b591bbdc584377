//! Running a headless agent. It is started without a shell and gets its brief on stdin. Its output
//! is shown and recorded.

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Mutex, mpsc},
    thread,
    time::Duration,
};

use super::vendor::{AgentEvents, Vendor};
use crate::{
    checkout::git::REPOSITORY_VARIABLES,
    domain::{
        Credentials,
        error::{Code, Error, Result},
    },
    process::{
        BoundedOutput, Ending, JOB_SETTINGS_VARIABLE, JOB_VARIABLE, LAUNCHED_VARIABLE, Limits,
        Pipes, by_lines, find_program, hide_variables, locked, supervise,
    },
};

const OUTPUT_BYTES: [usize; 2] = [1 << 20, 3 << 20];
/// The limit on the last message. It fits in an event's body even if every byte is invalid UTF-8
/// and becomes a replacement character.
const MESSAGE_BYTES: usize = 256 << 10;
const TAIL_BYTES: usize = 4000;
const SHOWN_BYTES: usize = 8 << 20;
const LAST_SHOWN_WAIT: Duration = Duration::from_secs(1);
const GRACE: Duration = Duration::from_secs(3);
/// These describe whoever started the launcher, and would mislead the agent. The agent does not get
/// `REPOSITORY_VARIABLES` either.
const HIDDEN_VARIABLES: &[&str] = &[
    "BATONLOG_TASK",
    "BATONLOG_CLAIM",
    JOB_VARIABLE,
    JOB_SETTINGS_VARIABLE,
    "OLDPWD",
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PROJECT_DIR",
];

/// An agent program, and how the user wants it run.
pub struct Runner {
    pub vendor: Vendor,
    pub allows_edits: bool,
    /// A name to look for on PATH, or a path.
    program: OsString,
    args: Vec<OsString>,
}

/// The input and the limits for one run of an agent.
pub struct Assignment<'a> {
    pub dir: &'a Path,
    pub brief: String,
    pub variables: Vec<(&'static str, OsString)>,
    /// Credentials to mask in the agent's output, because others will read that output.
    pub credentials: Credentials,
    pub limit: Duration,
    pub show: Show,
    pub is_stopped: &'a dyn Fn() -> bool,
}

/// Displays whole lines of the agent's output as they arrive.
pub type Show = Box<dyn Fn(&str) + Send>;

pub struct AgentRun {
    pub ending: Ending,
    pub duration: Duration,
    /// Stdout and stderr as they were printed. Of long output, only the start and the end are kept.
    pub output: Vec<u8>,
    /// The end of the output, with the vendor's JSON events turned into readable text.
    pub tail: String,
    pub last_message: String,
    pub reported_error: bool,
    pub denied_tools: Vec<String>,
}

struct Transcript {
    vendor: Vendor,
    credentials: Credentials,
    output: BoundedOutput,
    tail: BoundedOutput,
    /// The part of stdout that was not the vendor's JSON events.
    plain: BoundedOutput,
    events: AgentEvents,
    shown_bytes: usize,
}

impl Runner {
    /// For `Vendor::Command`, the first of `args` is the program. The program is not looked for
    /// yet, so that the caller can choose when to report that it is missing.
    pub fn new(vendor: Vendor, mut args: Vec<OsString>, allows_edits: bool) -> Result<Self> {
        let program = match vendor {
            Vendor::Command if args.is_empty() => {
                let hint = "End the command line with -- PROGRAM ARGS.";
                return Err(Error::new(Code::Usage, "--runner command needs a program", hint));
            }
            Vendor::Command => args.remove(0),
            _ => vendor.as_str().into(),
        };
        Ok(Self { vendor, allows_edits, program, args })
    }

    pub fn check_installed(&self) -> Result<()> {
        self.path().map(drop)
    }

    pub fn name(&self) -> String {
        Path::new(&self.program).file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Nothing that the agent started outlives this call.
    pub fn run(&self, assignment: Assignment) -> Result<AgentRun> {
        let Assignment { dir, brief, variables, credentials, limit, show, is_stopped } = assignment;
        let program = self.path()?;
        let mut command = Command::new(&program);
        self.vendor.make_headless(&mut command);
        if self.allows_edits {
            self.vendor.allow_edits(&mut command);
        }
        hide_variables(&mut command, HIDDEN_VARIABLES);
        hide_variables(&mut command, REPOSITORY_VARIABLES);
        // opencode takes its directory from PWD.
        command.args(&self.args).current_dir(dir).env("PWD", dir);
        command.env(LAUNCHED_VARIABLE, "1").envs(variables);

        let transcript = Arc::new(Mutex::new(Transcript::new(self.vendor, credentials)));
        // Showing output blocks while nobody reads our stderr. It has its own thread, so that
        // recording goes on.
        let ((to_show, shown), (showing, all_shown)) =
            (mpsc::channel::<String>(), mpsc::channel::<()>());
        thread::spawn(move || {
            shown.iter().for_each(|lines| show(&lines));
            drop(showing);
        });
        let sink = |is_stdout| {
            let (transcript, to_show) = (transcript.clone(), to_show.clone());
            by_lines(move |lines| {
                let readable = locked(&transcript).add(lines, is_stdout);
                if !readable.is_empty() {
                    let _ = to_show.send(readable);
                }
            })
        };
        let pipes =
            Pipes { input: brief.into_bytes(), stdout: sink(true), stderr: Some(sink(false)) };
        let (ending, duration) =
            supervise(command, pipes, &Limits { time: limit, grace: GRACE, is_stopped }).map_err(
                |cause| {
                    let message = format!("could not start {}: {cause}", program.display());
                    Error::new(Code::RunnerMissing, message, "Check that it runs by hand.")
                },
            )?;
        drop(to_show);
        let _ = all_shown.recv_timeout(LAST_SHOWN_WAIT);
        let Transcript { output, tail, plain, events, .. } = &*locked(&transcript);
        let mut last_message = BoundedOutput::new(0, MESSAGE_BYTES);
        if let Some(message) = &events.message {
            last_message.add(message.as_bytes());
        }
        Ok(AgentRun {
            ending,
            duration,
            output: output.to_bytes(),
            tail: tail.to_text(),
            last_message: if events.message.is_some() { &last_message } else { plain }.to_text(),
            reported_error: events.failed,
            denied_tools: events.denied.clone(),
        })
    }

    fn path(&self) -> Result<PathBuf> {
        find_program(&self.program).ok_or_else(|| missing(&self.program))
    }
}

impl AgentRun {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0) && !self.reported_error
    }
}

impl Transcript {
    fn new(vendor: Vendor, credentials: Credentials) -> Self {
        Self {
            vendor,
            credentials,
            output: BoundedOutput::new(OUTPUT_BYTES[0], OUTPUT_BYTES[1]),
            tail: BoundedOutput::new(0, TAIL_BYTES),
            plain: BoundedOutput::new(0, MESSAGE_BYTES),
            events: AgentEvents::default(),
            shown_bytes: 0,
        }
    }

    /// Records some lines of output, and returns the text to show for them.
    fn add(&mut self, lines: &[u8], is_stdout: bool) -> String {
        let lines = &*self.credentials.mask(lines);
        self.output.add(lines);
        let mut readable = String::from_utf8_lossy(lines).into_owned();
        if is_stdout && self.vendor.prints_events() {
            let parse_line = |line: &str| {
                self.vendor.parse_line(line, &mut self.events).unwrap_or_else(|| {
                    self.plain.add(line.as_bytes());
                    line.to_owned()
                })
            };
            readable = readable.split_inclusive('\n').map(parse_line).collect();
        } else if is_stdout {
            self.plain.add(lines);
        }
        self.tail.add(readable.as_bytes());
        let shown_before = self.shown_bytes;
        self.shown_bytes += readable.len();
        match (shown_before > SHOWN_BYTES, self.shown_bytes > SHOWN_BYTES) {
            (false, false) => readable,
            (false, true) => "[The rest of its output is not shown. Its end is kept.]".to_owned(),
            (true, _) => String::new(),
        }
    }
}

fn missing(name: &OsStr) -> Error {
    let message = format!("the runner {} is not installed, or is not executable", name.display());
    Error::new(
        Code::RunnerMissing,
        message,
        "Install it and put it on PATH, or give another --runner.",
    )
}

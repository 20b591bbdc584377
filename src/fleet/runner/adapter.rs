//! What each agent program's file provides: how to start the program, and how to read its output.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    process::Command,
    sync::mpsc::Receiver,
};

use serde_json::Value;

use super::{assignment::Access, findings::Findings};
use crate::{
    domain::{Usd, usage::Session},
    process::{Ending, StopRequest},
};

/// One run of one program. The methods are called in the order in which they are declared.
pub trait Adapter: Send {
    /// Whether the program can go on with an earlier session, which may have run in another directory.
    fn can_resume(&self, _is_in_same_dir: bool) -> bool {
        false
    }

    /// Adds the arguments, the user's among them, and the variables. Returns what goes to stdin.
    fn start(&mut self, command: &mut Command, start: &Start) -> io::Result<Input>;

    /// Reads a line of stdout that is a JSON object, and returns the text to show for it. Returns
    /// `None` if it is not one of the program's events.
    fn read_event(&mut self, event: &Value, findings: &mut Findings) -> Option<String>;

    fn read_stderr(&mut self, _line: &str, _findings: &mut Findings) {}

    /// Called if the program must stop while it is still running.
    fn ask_to_stop(&mut self) -> StopRequest {
        StopRequest::Terminate
    }

    /// Adds what can be known only once the program has ended. Returns any text left to show.
    fn finish(&mut self, _ending: Ending, _findings: &mut Findings) -> String {
        String::new()
    }
}

/// What an adapter needs to start its program.
pub struct Start<'a> {
    pub program: &'a Path,
    /// The user's own arguments.
    pub args: &'a [OsString],
    pub dir: &'a Path,
    pub brief: &'a str,
    pub access: Access,
    pub allows_commands: bool,
    pub schema: Option<&'a Value>,
    /// The session to resume, which `can_resume` has accepted.
    pub session: Option<&'a Session>,
    pub budget_usd: Option<Usd>,
    /// A private directory that is removed after the run.
    pub temp: PathBuf,
}

pub enum Input {
    /// Stdin is closed after this.
    Whole(String),
    /// Stdin is closed when the adapter drops its sender.
    Messages(Receiver<Vec<u8>>),
}

impl Start<'_> {
    /// Whether the user's arguments have this option.
    pub fn has_option(&self, name: &str) -> bool {
        self.args.iter().any(|arg| arg.to_string_lossy().split('=').next() == Some(name))
    }

    /// The value of the last such option among the user's arguments.
    pub fn value_of(&self, name: &str) -> Option<String> {
        let words: Vec<_> = self.args.iter().map(|arg| arg.to_string_lossy()).collect();
        let words: Vec<_> = words.iter().flat_map(|word| word.splitn(2, '=')).collect();
        words.windows(2).rfind(|pair| pair[0] == name).map(|pair| pair[1].to_owned())
    }

    /// The brief for a program that has no option for a schema.
    pub fn brief_with_schema(&self) -> String {
        let brief = self.brief;
        self.schema.map_or_else(
            || brief.to_owned(),
            |schema| {
                format!("{brief}\nYour last message must be JSON with this schema:\n{schema}\n")
            },
        )
    }
}

//! Running a program to completion, without the user's git and batonlog environment variables.

use std::{
    ffi::OsStr,
    path::Path,
    process::{Child, Command, Stdio},
};

use super::environment::hide_variables;
use crate::domain::{
    NextStep,
    error::{Code, Error, Result},
    phrase::phrase,
};

/// All the settings of git and of batonlog.
const HIDDEN_VARIABLES: &[&str] = &["GIT_*", "BATONLOG_*"];

/// A running program. Dropping it before `finish` kills it.
pub struct Program {
    child: Option<Child>,
    name: String,
}

/// Whether a program prints to our own stdout, or `finish` returns what it has printed.
#[derive(Clone, Copy, PartialEq)]
pub enum Shown {
    AtOnce,
    Later,
}

impl Program {
    /// Starts `program` without a shell. It gets `variables` instead of the `HIDDEN_VARIABLES`.
    pub fn start(
        program: &Path,
        args: &[&str],
        dir: &Path,
        variables: &[(&str, &OsStr)],
        shown: Shown,
    ) -> Result<Self> {
        let mut command = Command::new(program);
        hide_variables(&mut command, HIDDEN_VARIABLES);
        command.args(args).current_dir(dir).envs(variables.iter().copied());
        let name = format!("{} {}", program.display(), args.join(" "));
        let stdout = if shown == Shown::AtOnce { Stdio::inherit() } else { Stdio::piped() };
        let child = command.stdin(Stdio::null()).stdout(stdout).stderr(Stdio::piped()).spawn();
        Ok(Self {
            child: Some(child.map_err(|cause| Error::io(format!("run {name}"), &cause))?),
            name,
        })
    }

    /// Waits for the program, and returns its stdout. Fails if the program does.
    pub fn finish(mut self) -> Result<String> {
        let child = self.child.take().expect("it is finished once");
        let output = child
            .wait_with_output()
            .map_err(|cause| Error::io(format!("run {}", self.name), &cause))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let stderr = String::from_utf8_lossy(&output.stderr);
        let message = format!("{} ended with {}: {}", self.name, output.status, stderr.trim());
        Err(Error::new(
            Code::Io,
            message,
            phrase!["Check this machine with ", NextStep::Doctor, "."],
        ))
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

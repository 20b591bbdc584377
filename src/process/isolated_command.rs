//! A program that runs to its end, in an environment that the user's settings do not reach.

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

/// A running program. It is ended if it is dropped unfinished.
pub struct Program {
    child: Option<Child>,
    name: String,
}

impl Program {
    /// Starts `program` with no shell, and with `variables` in place of all that git and batonlog read.
    pub fn start(
        program: &Path,
        args: &[&str],
        dir: &Path,
        variables: &[(&str, &OsStr)],
    ) -> Result<Self> {
        let mut command = Command::new(program);
        hide_variables(&mut command, HIDDEN_VARIABLES);
        command.args(args).current_dir(dir).envs(variables.iter().copied());
        let name = format!("{} {}", program.display(), args.join(" "));
        let child =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        Ok(Self {
            child: Some(child.map_err(|cause| Error::io(format!("run {name}"), &cause))?),
            name,
        })
    }

    /// Waits for it to succeed, and returns what it printed on stdout.
    pub fn finish(mut self) -> Result<String> {
        let child = self.child.take().expect("it is finished once");
        let output = child
            .wait_with_output()
            .map_err(|cause| Error::io(format!("run {}", self.name), &cause))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let message = format!("{} ended with {}: {}", self.name, output.status, said.trim());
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

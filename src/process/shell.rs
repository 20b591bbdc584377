//! Finding programs, and running commands in the system's shell. The shell is only for commands
//! that the user wrote or asked to run.

use std::{
    ffi::OsStr,
    io::{self, Write},
    path::PathBuf,
    process::Stdio,
};

use crate::{
    domain::error::{Code, Error, Result},
    system::shell,
};

/// Runs `script` with `input` on its stdin, and fails if the script fails. The script's stdout goes
/// to our stderr.
pub fn feed(script: &str, input: &[u8]) -> Result<()> {
    let failed = |cause| Error::io("run the command", &cause);
    let mut child =
        shell(script).stdin(Stdio::piped()).stdout(io::stderr()).spawn().map_err(failed)?;
    // The script may exit without reading its input, so a failed write is not an error.
    if let Some(mut stdin) = child.stdin.take() {
        let _ = stdin.write_all(input);
    }
    match child.wait().map_err(failed)? {
        status if status.success() => Ok(()),
        status => Err(Error::new(
            Code::CommandFailed,
            format!("the command ended with {status}"),
            "Fix the command, and watch again: the same events will come.",
        )),
    }
}

/// The absolute path of the program that a shell would run for `name`.
pub fn find_program(name: &OsStr) -> Option<PathBuf> {
    std::path::absolute(which::which(name).ok()?).ok()
}

//! Running one check: with a time limit, no input, and a bound on its output.

use std::{
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use super::git::REPOSITORY_VARIABLES;
use crate::{
    domain::{
        Credentials,
        error::{Error, Result},
    },
    process::{
        BoundedOutput, Ending, Limits, Pipes, by_lines, hide_variables, interrupt, locked, shell,
        supervise,
    },
};

const KEPT_START_BYTES: usize = 32 << 10;
const KEPT_END_BYTES: usize = 96 << 10;
/// A check runs the worker's code. So it gets none of the variables that open the log, and nothing
/// that points to the user's repository: neither `OLDPWD` nor `REPOSITORY_VARIABLES`.
const HIDDEN_VARIABLES: &[&str] = &["BATONLOG_*", "PGPASSWORD", "PGPASSFILE", "OLDPWD"];

pub struct Run {
    pub ending: Ending,
    pub duration: Duration,
    /// Stdout and stderr merged, with credentials masked. Of long output, only the start and the end are kept.
    pub output: Vec<u8>,
}

/// Runs `script` in the system's shell. Nothing that it started outlives this call.
pub fn run_check(
    script: &str,
    dir: &Path,
    limit: Duration,
    credentials: Credentials,
    is_cancelled: &dyn Fn() -> bool,
) -> Result<Run> {
    let mut command = shell(script);
    hide_variables(&mut command, HIDDEN_VARIABLES);
    hide_variables(&mut command, REPOSITORY_VARIABLES);
    command.current_dir(dir);
    let output = Arc::new(Mutex::new(BoundedOutput::new(KEPT_START_BYTES, KEPT_END_BYTES)));
    let shared_output = output.clone();
    let stdout = by_lines(move |lines| locked(&shared_output).add(&credentials.mask(lines)));
    let limits = Limits { time: limit, grace: Duration::ZERO, is_stopped: is_cancelled };
    let (ending, duration) =
        supervise(command, Pipes { input: Vec::new(), stdout, stderr: None }, &limits)
            .map_err(|cause| Error::io("run the check", &cause))?;
    interrupt::check()?;
    if is_cancelled() {
        return Err(Error::interrupted());
    }
    Ok(Run { ending, duration, output: locked(&output).to_bytes() })
}

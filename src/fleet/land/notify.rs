//! Running the project's `notify` command.

use std::{
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use super::outcome::Outcome;
use crate::{
    checkout::git::REPOSITORY_VARIABLES,
    process::{BoundedOutput, Ending, Limits, Pipes, hide_variables, locked, supervise},
    system::shell,
};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const SHOWN_BYTES: usize = 500;

/// The outcome goes to the command's stdin, so nothing that an agent wrote reaches a shell. The error
/// is a warning.
pub fn notify(script: &str, dir: &Path, outcome: &Outcome) -> Result<(), String> {
    let mut command = shell(script);
    command.current_dir(dir);
    hide_variables(&mut command, REPOSITORY_VARIABLES);
    let mut input = serde_json::to_vec(outcome).expect("an outcome serialises");
    input.push(b'\n');
    let printed = Arc::new(Mutex::new(BoundedOutput::new(0, SHOWN_BYTES)));
    let shared = printed.clone();
    let stdout = Box::new(move |bytes: &[u8]| locked(&shared).add(bytes));
    let limits = Limits { time: TIME_LIMIT, grace: Duration::ZERO, is_stopped: &|| false };
    let problem = match supervise(command, Pipes { input, stdout, stderr: None }, &limits) {
        Ok((Ending::Exited(0), _)) => return Ok(()),
        Ok((Ending::TimedOut, _)) => format!("was stopped after {}s", TIME_LIMIT.as_secs()),
        Ok((ending, duration)) => ending.describe(duration),
        Err(cause) => format!("could not be started: {cause}"),
    };
    let printed = locked(&printed).to_text();
    let printed: Vec<_> = printed.split_whitespace().collect();
    let warning =
        format!("for task {}, [land] notify {problem}. {}", outcome.task.number, printed.join(" "));
    Err(warning.trim_end().to_owned())
}

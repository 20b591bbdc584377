//! A child process that runs this same program to do one task. Each task needs its own process,
//! because that is the only way to tell one agent's orphaned processes from another's.

use std::{
    env, io,
    path::Path,
    process::{self, Child, Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use super::{
    interrupt,
    variables::{JOB_SETTINGS_VARIABLE, JOB_VARIABLE},
};
use crate::domain::error::{Error, Result};

/// How many seconds a job that was asked to stop may go on when it has nothing to clean up.
const SECONDS_TO_EXIT: usize = 5;
const EXIT_TERMINATED: i32 = 143;

/// A running job. Dropping this asks the job to stop and waits for it. The request is the closing
/// of the job's stdin, so the job also stops if this process is killed.
pub struct Job(Child);

impl Job {
    /// Runs `program` with this process's arguments, with `which` in `JOB_VARIABLE`, and with
    /// `settings` in `JOB_SETTINGS_VARIABLE`.
    pub fn start(program: &Path, which: &str, settings: Option<&str>) -> Result<Self> {
        let mut command = Command::new(program);
        command.args(env::args_os().skip(1)).env(JOB_VARIABLE, which).stdin(Stdio::piped());
        command.envs(settings.map(|text| (JOB_SETTINGS_VARIABLE, text)));
        command
            .spawn()
            .map(Self)
            .map_err(|cause| Error::io(format!("run {}", program.display()), &cause))
    }

    /// The job's exit code once it has ended, or -1 if a signal ended it.
    pub fn ended(&mut self) -> Option<i32> {
        self.0.try_wait().map_or(Some(-1), |status| Some(status?.code().unwrap_or(-1)))
    }

    pub fn ask_to_stop(&mut self) {
        self.0.stdin = None;
    }

    /// Called inside the job's process. Returns a function that says whether the job has been asked
    /// to stop. A job that then has nothing to clean up and still does not exit is waiting to print
    /// to a pipe that nobody reads, so it is ended.
    pub fn stop_request() -> impl Fn() -> bool {
        let is_asked = Arc::<AtomicBool>::default();
        let asked = is_asked.clone();
        thread::spawn(move || {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            asked.store(true, Relaxed);
            let mut idle_seconds = 0;
            while idle_seconds < SECONDS_TO_EXIT {
                thread::sleep(Duration::from_secs(1));
                idle_seconds = if interrupt::is_deferred() { 0 } else { idle_seconds + 1 };
            }
            process::exit(EXIT_TERMINATED)
        });
        move || is_asked.load(Relaxed)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.ask_to_stop();
        let _ = self.0.wait();
    }
}

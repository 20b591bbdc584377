//! A copy of this process that does one job. Each job needs a process of its own, since that is
//! how the strays of its agent are told from those of another's.

use std::{
    env, io,
    path::Path,
    process::{Child, Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
};

use super::variables::JOB_VARIABLE;
use crate::domain::error::{Error, Result};

/// Dropping it stops the job and waits for it. The job also stops if this process is killed.
pub struct Job(Child);

impl Job {
    /// Runs `program` with this process's arguments, and with `which` in `JOB_VARIABLE`.
    pub fn start(program: &Path, which: &str) -> Result<Self> {
        let mut command = Command::new(program);
        command.args(env::args_os().skip(1)).env(JOB_VARIABLE, which).stdin(Stdio::piped());
        command
            .spawn()
            .map(Self)
            .map_err(|cause| Error::io(format!("run {}", program.display()), &cause))
    }

    /// Its exit code once it has ended, with -1 for a signal.
    pub fn ended(&mut self) -> Option<i32> {
        self.0.try_wait().map_or(Some(-1), |status| Some(status?.code().unwrap_or(-1)))
    }

    pub fn ask_to_stop(&mut self) {
        self.0.stdin = None;
    }

    /// For the job itself: a function that says whether it has been asked to stop.
    pub fn stop_request() -> impl Fn() -> bool {
        let is_asked = Arc::<AtomicBool>::default();
        let asked = is_asked.clone();
        thread::spawn(move || {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            asked.store(true, Relaxed);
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

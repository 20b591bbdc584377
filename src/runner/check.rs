//! Running one check: with a time limit, no input, and a bound on its output.

use std::{
    collections::VecDeque,
    io::{self, Read},
    path::Path,
    process::{Command, Stdio},
    sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc},
    thread,
    time::{Duration, Instant},
};

use super::{group::Group, shell::shell};
use crate::{
    error::{Error, Result},
    git::REPOSITORY_VARIABLES,
    interrupt,
};

const KEPT_START_BYTES: usize = 32 << 10;
const KEPT_END_BYTES: usize = 96 << 10;
/// A check that prints this much is in a loop, and need not be left to reach its time limit.
const FLOOD_BYTES: u64 = 1 << 30;
const LOOK_EVERY: Duration = Duration::from_millis(5);
/// How long output is waited for after the check has ended, should a stray process hold the pipe.
const LAST_OUTPUT: Duration = Duration::from_secs(1);

pub struct Run {
    pub ending: Ending,
    pub duration: Duration,
    /// Stdout and stderr together: all of it, or its start and its end.
    pub output: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ending {
    Exited(i32),
    Signalled,
    TimedOut,
    Flooded,
}

#[derive(Default)]
struct Kept {
    start: Vec<u8>,
    end: VecDeque<u8>,
    total_bytes: u64,
}

/// Runs `script` in the system's shell. Nothing that it started outlives this call.
pub fn run_check(
    script: &str,
    dir: &Path,
    limit: Duration,
    is_cancelled: &dyn Fn() -> bool,
) -> Result<Run> {
    let failed = |cause| Error::io("run the check", &cause);
    let _tidy = interrupt::defer();
    let (group, (pipe, output)) = (Group::new().map_err(failed)?, io::pipe().map_err(failed)?);
    let mut command = isolated(script);
    command
        .current_dir(dir)
        .stdin(Stdio::null())
        .stdout(output.try_clone().map_err(failed)?)
        .stderr(output);
    let started = Instant::now();
    let mut child = group.spawn(&mut command).map_err(failed)?;
    // It holds our copies of the pipe, which would keep the reader from ever seeing its end.
    drop(command);

    let (kept, (read_all, reader)) = (Arc::new(Mutex::new(Kept::default())), mpsc::channel());
    let keeper = kept.clone();
    thread::spawn(move || read_all.send(keep(pipe, &keeper)));
    let ending = loop {
        match child.try_wait().map_err(failed)? {
            Some(status) => break status.code().map_or(Ending::Signalled, Ending::Exited),
            None if interrupt::pending().is_some() || is_cancelled() => break Ending::Signalled,
            None if started.elapsed() >= limit => break Ending::TimedOut,
            None if locked(&kept).total_bytes > FLOOD_BYTES => break Ending::Flooded,
            None => thread::sleep(LOOK_EVERY),
        }
    };
    let duration = started.elapsed();
    let _ = child.kill().and_then(|()| child.wait());
    drop(group);
    interrupt::check()?;
    if is_cancelled() {
        return Err(Error::interrupted());
    }
    let _ = reader.recv_timeout(LAST_OUTPUT);
    let output = std::mem::take(&mut *locked(&kept)).into_bytes();
    Ok(Run { ending, duration, output })
}

/// The check gets neither batonlog's variables, which hold credentials, nor a way to the user's repository.
fn isolated(script: &str) -> Command {
    let mut command = shell(script);
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("BATONLOG_")
            || text == "OLDPWD"
            || REPOSITORY_VARIABLES.contains(&&*text)
        {
            command.env_remove(name);
        }
    }
    command
}

fn keep(mut pipe: impl Read, kept: &Mutex<Kept>) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        match pipe.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(length) => locked(kept).add(&buffer[..length]),
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
}

fn locked(kept: &Mutex<Kept>) -> MutexGuard<'_, Kept> {
    kept.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Kept {
    fn add(&mut self, bytes: &[u8]) {
        self.total_bytes += bytes.len() as u64;
        let (first, rest) = bytes.split_at(bytes.len().min(KEPT_START_BYTES - self.start.len()));
        self.start.extend(first);
        self.end.extend(rest);
        self.end.drain(..self.end.len().saturating_sub(KEPT_END_BYTES));
    }

    fn into_bytes(mut self) -> Vec<u8> {
        let left_out = self.total_bytes - (self.start.len() + self.end.len()) as u64;
        if left_out > 0 {
            self.start.extend(format!("\n[{left_out} bytes of output left out]\n").bytes());
        }
        self.start.extend(self.end);
        self.start
    }
}

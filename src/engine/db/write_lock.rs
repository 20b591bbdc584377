//! The write lock of a SQLite store: two file locks that make writers take turns fairly.
//!
//! With SQLite's busy timeout, or with a single file lock, a writer in a loop can starve the others
//! for seconds. Here a writer holds `gate.lock` while it waits for `write.lock`. So a writer that
//! has just finished cannot take the lock again before the one that was waiting.

use std::{
    fs::{File, OpenOptions},
    io,
    path::Path,
    sync::mpsc,
    time::{Duration, Instant},
};

use crate::system;

pub const GATE_FILE: &str = "gate.lock";
pub const LOCK_FILE: &str = "write.lock";
/// This is longer than an import of millions of events takes. A process that holds the lock for
/// this long has probably been suspended.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

pub struct WriteLock {
    gate: File,
    lock: File,
}

impl WriteLock {
    pub fn open(dir: &Path) -> io::Result<Self> {
        Ok(Self {
            gate: open_or_create(&dir.join(GATE_FILE))?,
            lock: open_or_create(&dir.join(LOCK_FILE))?,
        })
    }

    /// Waits for the lock, and returns with it held. Fails with `TimedOut` after `LONGEST_WAIT`, or
    /// at `deadline` if that comes first.
    pub fn acquire(self, deadline: Option<Instant>) -> io::Result<Self> {
        let holds_gate = self.gate.try_lock().is_ok();
        if holds_gate && self.lock.try_lock().is_ok() {
            return system::unlock(&self.gate).map(|()| self);
        }
        // Waiting for a file lock has no timeout, so another thread waits. If we give up first,
        // that thread closes the files once it gets the lock, which releases it.
        let (acquired, outcome) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            let passed = if holds_gate { Ok(()) } else { lock(&self.gate) };
            let passed =
                passed.and_then(|()| lock(&self.lock)).and_then(|()| system::unlock(&self.gate));
            let _ = acquired.send(passed.map(|()| self));
        })?;
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        outcome
            .recv_timeout(LONGEST_WAIT.min(left.unwrap_or(LONGEST_WAIT)))
            .unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()))
    }

    pub fn release(&self) {
        // If this fails, the lock is released when the file is closed.
        let _ = self.lock.unlock();
    }
}

pub fn open_or_create(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create(true).truncate(false).open(path)
}

fn lock(file: &File) -> io::Result<()> {
    loop {
        match file.lock() {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

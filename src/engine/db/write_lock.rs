//! The write lock of a SQLite store: two file locks that give every writer its turn.
//!
//! SQLite's busy timeout lets a looping writer starve the others for seconds, and so does a single
//! file lock. Here a writer holds the gate while it waits for the lock, so one that has just
//! written cannot take the lock again before the one that was waiting.

use std::{
    fs::{File, OpenOptions},
    io,
    path::Path,
    sync::mpsc,
    time::Duration,
};

pub const GATE_FILE: &str = "gate.lock";
pub const LOCK_FILE: &str = "write.lock";
/// Longer than an import of millions of events. Whoever holds the lock for this long is suspended.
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

    /// Returns with the lock held, or with `TimedOut`.
    pub fn enter(self) -> io::Result<Self> {
        let at_gate = self.gate.try_lock().is_ok();
        if at_gate && self.lock.try_lock().is_ok() {
            return self.gate.unlock().map(|()| self);
        }
        // A file lock has no time limit, so a thread waits. If it is given up on, the files close.
        let (entered, outcome) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            let passed = if at_gate { Ok(()) } else { lock(&self.gate) };
            let passed = passed.and_then(|()| lock(&self.lock)).and_then(|()| self.gate.unlock());
            let _ = entered.send(passed.map(|()| self));
        })?;
        outcome.recv_timeout(LONGEST_WAIT).unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()))
    }

    pub fn leave(&self) {
        // If this fails, closing the file lets go of the lock.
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

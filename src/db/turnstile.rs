//! The write lock of a SQLite store: two file locks that give every writer its turn.
//!
//! SQLite's busy timeout lets a looping writer starve the others for seconds, and so does a single
//! file lock. Here a writer holds the gate while it waits for the lock, so one that has just
//! written cannot take the lock again before the one that was waiting.

use std::{
    fs::{File, OpenOptions},
    io,
    path::Path,
};

pub const GATE_FILE: &str = "gate.lock";
pub const LOCK_FILE: &str = "write.lock";

pub struct Turnstile {
    gate: File,
    lock: File,
}

impl Turnstile {
    pub fn open(dir: &Path) -> io::Result<Self> {
        Ok(Self {
            gate: open_or_create(&dir.join(GATE_FILE))?,
            lock: open_or_create(&dir.join(LOCK_FILE))?,
        })
    }

    pub fn enter(&self) -> io::Result<()> {
        lock(&self.gate)?;
        let entered = lock(&self.lock);
        self.gate.unlock().and(entered)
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

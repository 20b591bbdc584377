//! Waking the processes that wait on a SQLite store.
//!
//! A file notification for the write-ahead log arrives before the commit is visible. So after its
//! commit, a writer also writes to a wake-up file, which waiters watch. A writer that is killed in
//! between still closes the lock file, which is watched too. Waiters also poll, in case the file
//! system has no notifications or the inotify limits are exhausted.

use std::{
    io::Write,
    path::{Path, PathBuf},
    sync::mpsc::{Receiver, sync_channel},
    time::Duration,
};

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::{
    interface::{KnownLength, Subscription},
    write_lock,
};
use crate::{
    domain::error::{Code, Error, Result},
    system::identity,
};

/// The name is part of the store's layout, which other versions of batonlog share.
const WAKEUP_FILE: &str = "bell";
const POLL_WITH_EVENTS: Duration = Duration::from_secs(1);
const POLL_WITHOUT_EVENTS: Duration = Duration::from_millis(250);

/// Wakes the waiters, by writing the log's latest position to the wake-up file. The position
/// reveals lost events: SQLite treats a deleted or damaged write-ahead log as one that was never
/// written.
pub fn wake_waiters(dir: &Path, KnownLength { log_id, seq }: &KnownLength) {
    // The line has a fixed width, so that it overwrites the previous one. The number is there
    // twice, so that a reader can detect a half-written line.
    let line = format!("{seq:020} {log_id:64} {seq:020}\n");
    // The commit is already durable. If this write fails, waiters find the commit when they poll.
    let _ = write_lock::open_or_create(&dir.join(WAKEUP_FILE))
        .and_then(|mut file| file.write_all(line.as_bytes()));
}

/// The position that `wake_waiters` last wrote, or an earlier one.
pub fn last_mark(dir: &Path) -> Option<KnownLength> {
    let line = std::fs::read_to_string(dir.join(WAKEUP_FILE)).ok()?;
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        [seq, log_id, again] if seq == again => {
            Some(KnownLength { log_id: log_id.to_owned(), seq: seq.parse().ok()? })
        }
        _ => None,
    }
}

pub struct Listener {
    events: Result<(RecommendedWatcher, Receiver<()>), String>,
    database: PathBuf,
    identity: Option<u64>,
}

impl Listener {
    pub fn new(dir: &Path, database: PathBuf, identity: Option<u64>) -> Self {
        Self { events: watch(dir), identity, database }
    }
}

impl Subscription for Listener {
    fn wait(&mut self, longest: Duration) -> Result<()> {
        // If the database was replaced, the open connection would keep showing the old log, which
        // gets no more events.
        if self.database.metadata().ok().as_ref().map(identity) != self.identity {
            let message = format!("{} was removed or replaced", self.database.display());
            return Err(Error::new(Code::StoreNotFound, message, "Run the command again."));
        }
        match &self.events {
            Ok((_, wakeups)) => {
                let woken = wakeups.recv_timeout(longest.min(POLL_WITH_EVENTS));
                if woken == Err(std::sync::mpsc::RecvTimeoutError::Disconnected) {
                    self.events = Err("the file watcher stopped".to_owned());
                }
            }
            Err(_) => std::thread::sleep(longest.min(POLL_WITHOUT_EVENTS)),
        }
        Ok(())
    }
}

/// Tests file notifications in a temporary directory inside `dir`. Returns the reason if none
/// arrives.
pub fn probe_notifications(dir: &Path) -> Result<(), String> {
    let place = tempfile::tempdir_in(dir)
        .or_else(|_| tempfile::tempdir())
        .map_err(|cause| cause.to_string())?;
    let (_watcher, wakeups) = watch(place.path())?;
    wake_waiters(place.path(), &KnownLength::default());
    wakeups.recv_timeout(POLL_WITH_EVENTS).map_err(|_| "the file system sent no event".to_owned())
}

fn watch(dir: &Path) -> Result<(RecommendedWatcher, Receiver<()>), String> {
    if std::env::var_os("BATONLOG_NOTIFY").is_some_and(|value| value.eq_ignore_ascii_case("off")) {
        return Err("BATONLOG_NOTIFY is off".to_owned());
    }
    // One slot is enough, because any number of notifications just mean "check the log again".
    let (sender, wakeups) = sync_channel(1);
    let config = Config::default()
        .with_event_kinds(EventKindMask::MODIFY_DATA | EventKindMask::ACCESS_CLOSE);
    let handler = move |_| {
        let _ = sender.try_send(());
    };
    let mut watcher =
        RecommendedWatcher::new(handler, config).map_err(|cause| cause.to_string())?;
    for name in [WAKEUP_FILE, write_lock::LOCK_FILE] {
        let path = dir.join(name);
        // A store restored from a copy of its database has neither file yet.
        if !path.exists() {
            let _ = write_lock::open_or_create(&path);
        }
        watcher.watch(&path, RecursiveMode::NonRecursive).map_err(|cause| cause.to_string())?;
    }
    Ok((watcher, wakeups))
}

//! Waking the processes that wait on a SQLite store.
//!
//! The file event on the write-ahead log fires before the commit can be seen, so a writer touches
//! a bell file after its commit. One that is killed in between still closes the lock file, which
//! is watched too. A poll covers file systems with no events and exhausted inotify limits.

use std::{
    io::Write,
    path::{Path, PathBuf},
    sync::mpsc::{Receiver, sync_channel},
    time::Duration,
};

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::{
    interface::{Mark, Subscription},
    write_lock,
};
use crate::domain::error::{Code, Error, Result};

const BELL_FILE: &str = "bell";
const POLL_WITH_EVENTS: Duration = Duration::from_secs(1);
const POLL_WITHOUT_EVENTS: Duration = Duration::from_millis(250);

/// Wakes the waiters. The bell also keeps how far the log has come, because SQLite takes a
/// write-ahead log that was deleted or damaged for one that was never written.
pub fn ring(dir: &Path, Mark { log_id, seq }: &Mark) {
    // At a fixed width, so that it replaces the last mark; and twice, so that a torn read shows.
    let line = format!("{seq:020} {log_id:64} {seq:020}\n");
    // The commit is durable by now, and the poll finds it if the bell fails.
    let _ = write_lock::open_or_create(&dir.join(BELL_FILE))
        .and_then(|mut bell| bell.write_all(line.as_bytes()));
}

/// The mark of the last ring, or of an earlier one.
pub fn last_mark(dir: &Path) -> Option<Mark> {
    let line = std::fs::read_to_string(dir.join(BELL_FILE)).ok()?;
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        [seq, log_id, again] if seq == again => {
            Some(Mark { log_id: log_id.to_owned(), seq: seq.parse().ok()? })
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
        // Its open connection would go on showing the old log, to which nothing ever comes.
        if self.database.metadata().ok().as_ref().map(identity) != self.identity {
            let message = format!("{} was removed or replaced", self.database.display());
            return Err(Error::new(Code::StoreNotFound, message, "Run the command again."));
        }
        match &self.events {
            Ok((_, rings)) => {
                let woken = rings.recv_timeout(longest.min(POLL_WITH_EVENTS));
                if woken == Err(std::sync::mpsc::RecvTimeoutError::Disconnected) {
                    self.events = Err("the file watcher stopped".to_owned());
                }
            }
            Err(_) => std::thread::sleep(longest.min(POLL_WITHOUT_EVENTS)),
        }
        Ok(())
    }
}

/// Rings a bell in a temporary directory inside `dir`, and gives the reason if it is not heard.
pub fn probe_notifications(dir: &Path) -> Result<(), String> {
    let place = tempfile::tempdir_in(dir)
        .or_else(|_| tempfile::tempdir())
        .map_err(|cause| cause.to_string())?;
    let (_watcher, rings) = watch(place.path())?;
    ring(place.path(), &Mark::default());
    rings.recv_timeout(POLL_WITH_EVENTS).map_err(|_| "the file system sent no event".to_owned())
}

fn watch(dir: &Path) -> Result<(RecommendedWatcher, Receiver<()>), String> {
    if std::env::var_os("BATONLOG_NOTIFY").is_some_and(|value| value.eq_ignore_ascii_case("off")) {
        return Err("BATONLOG_NOTIFY is off".to_owned());
    }
    // One slot is enough: any number of rings mean "look again".
    let (ring, rings) = sync_channel(1);
    let config = Config::default()
        .with_event_kinds(EventKindMask::MODIFY_DATA | EventKindMask::ACCESS_CLOSE);
    let handler = move |_| {
        let _ = ring.try_send(());
    };
    let mut watcher =
        RecommendedWatcher::new(handler, config).map_err(|cause| cause.to_string())?;
    for name in [BELL_FILE, write_lock::LOCK_FILE] {
        let path = dir.join(name);
        // A store restored from a copy of its database has neither file yet.
        if !path.exists() {
            let _ = write_lock::open_or_create(&path);
        }
        watcher.watch(&path, RecursiveMode::NonRecursive).map_err(|cause| cause.to_string())?;
    }
    Ok((watcher, rings))
}

/// Other systems do not let an open database be removed.
pub fn identity(_file: &std::fs::Metadata) -> u64 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::ino(_file);
    #[cfg(not(unix))]
    return 0;
}

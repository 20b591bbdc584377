//! Who waits on a SQLite store. This lives outside the log, so waiting adds no events.
//!
//! Each waiter locks a seat, `presence/<digest of its name>/<n>`. The system frees the lock when
//! the process dies, however it dies. The seat's modification time shows that the waiter still
//! runs, and stays behind as the time when it was last seen.

use std::{
    collections::HashMap,
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    time::{Instant, SystemTime},
};

use super::{
    clock::timestamp,
    interface::{HEARTBEAT, Presence, PresenceGuard, SILENCE},
    write_lock::open_or_create,
};
use crate::domain::{Agent, hash};

const FOLDER: &str = "presence";
const NAME_FILE: &str = "name";

pub struct Files {
    store: PathBuf,
    presence_guard: HashMap<Agent, Seat>,
    shown_at: Instant,
}

struct Seat(File);

impl Files {
    pub fn new(store: &Path) -> Self {
        Self { store: store.to_owned(), presence_guard: HashMap::new(), shown_at: Instant::now() }
    }
}

impl PresenceGuard for Files {
    fn take(&mut self, agent: &Agent) {
        self.presence_guard
            .extend(Seat::take(&self.store, agent).map(|seat| (agent.clone(), seat)));
    }

    fn leave(&mut self, agent: &Agent) {
        self.presence_guard.remove(agent);
    }

    fn show_life(&mut self) {
        if self.shown_at.elapsed() >= HEARTBEAT {
            self.presence_guard.values().for_each(Seat::touch);
            self.shown_at = Instant::now();
        }
    }
}

impl Seat {
    fn take(store: &Path, agent: &Agent) -> io::Result<Self> {
        let folder = folder_of(store, agent);
        fs::create_dir_all(&folder)?;
        // Not truncated first, so that a reader never sees the name of a known agent vanish.
        io::Write::write_all(&mut open_or_create(&folder.join(NAME_FILE))?, agent.as_bytes())?;
        let mut number = 0_u32;
        loop {
            let file = open_or_create(&folder.join(number.to_string()))?;
            match file.try_lock() {
                Ok(()) => {
                    file.set_modified(SystemTime::now())?;
                    return Ok(Self(file));
                }
                Err(TryLockError::WouldBlock) => number += 1,
                Err(TryLockError::Error(cause)) => return Err(cause),
            }
        }
    }

    fn touch(&self) {
        let _ = self.0.set_modified(SystemTime::now());
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.touch();
    }
}

pub fn list(store: &Path, only: Option<&Agent>) -> Vec<Presence> {
    if let Some(agent) = only {
        return look(&folder_of(store, agent)).into_iter().collect();
    }
    let folders = fs::read_dir(store.join(FOLDER)).into_iter().flatten().flatten();
    folders.filter_map(|folder| look(&folder.path())).collect()
}

fn look(folder: &Path) -> Option<Presence> {
    let agent = fs::read_to_string(folder.join(NAME_FILE)).ok()?.parse().ok()?;
    let (mut listening, mut seen_at) = (false, None);
    for seat in (0_u32..).map_while(|number| File::open(folder.join(number.to_string())).ok()) {
        let Ok(shown_at) = seat.metadata().and_then(|about| about.modified()) else { continue };
        // Lookers share the lock, so that they do not take each other for waiters.
        let taken = matches!(seat.try_lock_shared(), Err(TryLockError::WouldBlock));
        listening |= taken && shown_at.elapsed().unwrap_or_default() < SILENCE;
        seen_at = seen_at.max(Some(shown_at));
    }
    Some(Presence { agent, listening, seen_at: timestamp(seen_at?) })
}

/// A digest, because a name may hold any character and file systems may ignore letter case.
fn folder_of(store: &Path, agent: &Agent) -> PathBuf {
    store.join(FOLDER).join(&hash::sha256(agent.as_bytes())[..24])
}

//! Which agents are waiting on a SQLite store. This is kept outside the log, so waiting adds no
//! events.
//!
//! Each waiter locks a file, `presence/<digest of its name>/<n>`. The system releases the lock when
//! the process dies, however it dies. The waiter updates the file's modification time to show that
//! it is still running, and afterwards that time says when it was last seen.

use std::{
    collections::HashMap,
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    time::{Instant, SystemTime},
};

use super::{
    clock::timestamp,
    interface::{HEARTBEAT, HEARTBEAT_TIMEOUT, Presence, PresenceGuard},
    write_lock::open_or_create,
};
use crate::domain::{Agent, hash};

const FOLDER: &str = "presence";
const NAME_FILE: &str = "name";

pub struct Files {
    store: PathBuf,
    waiters: HashMap<Agent, WaiterFile>,
    heartbeat_at: Instant,
}

struct WaiterFile(File);

impl Files {
    pub fn new(store: &Path) -> Self {
        Self { store: store.to_owned(), waiters: HashMap::new(), heartbeat_at: Instant::now() }
    }
}

impl PresenceGuard for Files {
    fn take(&mut self, agent: &Agent) {
        if let Ok(file) = WaiterFile::lock(&self.store, agent) {
            self.waiters.insert(agent.clone(), file);
        }
    }

    fn leave(&mut self, agent: &Agent) {
        self.waiters.remove(agent);
    }

    fn heartbeat(&mut self) {
        if self.heartbeat_at.elapsed() >= HEARTBEAT {
            self.waiters.values().for_each(WaiterFile::touch);
            self.heartbeat_at = Instant::now();
        }
    }
}

impl WaiterFile {
    fn lock(store: &Path, agent: &Agent) -> io::Result<Self> {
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

impl Drop for WaiterFile {
    fn drop(&mut self) {
        self.touch();
    }
}

pub fn list(store: &Path, only: Option<&Agent>, most: usize) -> Vec<Presence> {
    if let Some(agent) = only {
        return read_presence(&folder_of(store, agent)).into_iter().collect();
    }
    let folders = fs::read_dir(store.join(FOLDER)).into_iter().flatten().flatten();
    folders.filter_map(|folder| read_presence(&folder.path())).take(most).collect()
}

fn read_presence(folder: &Path) -> Option<Presence> {
    let agent = fs::read_to_string(folder.join(NAME_FILE)).ok()?.parse().ok()?;
    let (mut listening, mut seen_at) = (false, None);
    for file in (0_u32..).map_while(|number| File::open(folder.join(number.to_string())).ok()) {
        let Ok(heartbeat_at) = file.metadata().and_then(|metadata| metadata.modified()) else {
            continue;
        };
        // Readers take a shared lock, so that they do not mistake each other for waiters.
        let is_locked = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        listening |= is_locked && heartbeat_at.elapsed().unwrap_or_default() < HEARTBEAT_TIMEOUT;
        seen_at = seen_at.max(Some(heartbeat_at));
    }
    Some(Presence { agent, listening, seen_at: timestamp(seen_at?) })
}

/// The folder is named by a digest, because an agent's name may hold any character and file systems
/// may ignore letter case.
fn folder_of(store: &Path, agent: &Agent) -> PathBuf {
    store.join(FOLDER).join(&hash::sha256(agent.as_bytes())[..24])
}

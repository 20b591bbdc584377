//! The place of one reusable worktree: a directory that holds the worktree, its lock, the indexes of
//! its files, and a note of its last use.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};

use crate::{
    checkout::git::{Repo, TempDir, files, remove_any},
    domain::{
        NextStep, TaskId,
        error::{Code, Error, Result},
        hash,
        phrase::phrase,
        string_enum,
    },
    engine::ops::task::TaskRecord,
    system::{self, RealPath},
};

/// For one repository and one use. Those that hold an agent's work count too.
const MOST_SLOTS: usize = 100;
const MOST_IDLE_SLOTS: usize = 8;
const LONGEST_IDLE: Duration = Duration::from_secs(30 * 24 * 3600);
const NOTE: &str = "note.json";
const LOCK: &str = "lock";
/// The worktree is one level down, so that no name that a repository can have clashes with ours.
const TREE: &str = "tree";

string_enum! {
    /// An agent runs with no sandbox, so its worktree is never used for a check.
    Use("a worktree's use") { Work = "work", Check = "check", Review = "review" }
}

/// A slot that this process has locked.
pub struct Slot {
    pub dir: PathBuf,
    pub note: Note,
    _lock: File,
    /// Set if the slot is removed after one use.
    temp: Option<TempDir>,
}

#[derive(Serialize, Deserialize)]
pub struct Note {
    pub checkout: String,
    #[serde(rename = "use")]
    pub purpose: Use,
    /// The name of the worktree's own directory.
    pub name: String,
    /// Whether an agent has worked there, and the log may lack some of that work.
    pub holds_work: bool,
    /// False while it is in use, and so also after a kill.
    pub is_released: bool,
    /// `None` unless the last use ended well.
    pub last: Option<LastUse>,
}

/// What is known of the paths that `keep` names.
#[derive(Clone, Serialize, Deserialize)]
pub struct LastUse {
    /// One for an agent's worktree, and one for each delivery that was checked.
    pub works: Vec<Work>,
    pub prepared: Prepared,
}

/// A task, and the digest of the patch that was made or checked.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub task: TaskId,
    pub patch: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Prepared {
    /// A digest of the settings that set-up ran under.
    pub settings: String,
    /// A digest of the files that it depends on, if the project names them.
    pub inputs: Option<String>,
    /// The kept paths that were there afterwards.
    pub present: Vec<String>,
    /// A path that set-up made and that is not kept, so that set-up must run each time.
    pub unkept: Option<String>,
    /// A kept file that has changed since this may have been changed by the work.
    pub at: SystemTime,
}

impl Work {
    /// The task's latest delivery.
    pub fn of(task: &TaskRecord) -> Self {
        Self { task: task.id.clone(), patch: task.patch.as_ref().map(|patch| patch.sha256.clone()) }
    }
}

impl Slot {
    /// Takes an idle slot of the repository in `root`, or makes one. Returns it with its last use,
    /// which is forgotten until this one has ended well.
    pub fn take(root: &Path, repo: &Repo, purpose: Use) -> Result<(Self, Option<LastUse>)> {
        let unusable = |cause| Error::io(format!("keep worktrees in {}", root.display()), &cause);
        let (name, id) = (plain_name(&repo.name()), repo.common_dir.as_os_str().as_encoded_bytes());
        let id = hash::sha256(id);
        let dirs = (1..=MOST_SLOTS).map(|it| root.join(format!("{name}-{id:.8}-{purpose}-{it}")));
        let (used, new): (Vec<_>, Vec<_>) = dirs.partition(|dir| dir.exists());
        for dir in used.iter().chain(&new) {
            if new.first() == Some(dir) {
                remove_abandoned(root);
            }
            fs::create_dir_all(dir).map_err(unusable)?;
            let Some(lock) = lock(dir) else { continue };
            let old = read_note(dir);
            if old.as_ref().is_some_and(|note| note.still_holds_work(dir)) {
                continue;
            }
            // A process that outlived a killed use may still write to that use's directory.
            if old.as_ref().is_some_and(|note| !note.is_released) {
                remove_any(&dir.join(TREE)).map_err(unusable)?;
            }
            let checkout = repo.origin().checkout.display().to_string();
            let note =
                Note { checkout, purpose, name, holds_work: false, is_released: false, last: None };
            let slot = Self { dir: dir.clone(), note, _lock: lock, temp: None };
            return slot.save().map(|()| (slot, old.and_then(|note| note.last)));
        }
        Err(Error::new(
            Code::TooLarge,
            format!("all {MOST_SLOTS} worktrees of this repository are in use, or hold work"),
            phrase!["Look at them with ", NextStep::ListWorktrees, ", and remove some."],
        ))
    }

    /// A slot for one check, in the temporary directory.
    pub fn temporary(name: &str) -> Result<Self> {
        let (temp, name) = (TempDir::new("check")?, plain_name(name));
        let failed = |cause| Error::io("make a worktree for the checks", &cause);
        let dir = temp.path().real_path().map_err(failed)?;
        let note = Note {
            checkout: String::new(),
            purpose: Use::Check,
            name,
            holds_work: false,
            is_released: false,
            last: None,
        };
        Ok(Self {
            _lock: File::create(dir.join(LOCK)).map_err(failed)?,
            dir,
            note,
            temp: Some(temp),
        })
    }

    pub fn tree(&self) -> PathBuf {
        self.note.tree(&self.dir)
    }

    /// The note is on disk before this returns, because it may be all that protects an agent's work.
    pub fn save(&self) -> Result<()> {
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
            io::Write::write_all(&mut file, &serde_json::to_vec(&self.note)?)?;
            if self.note.holds_work {
                file.as_file().sync_all()?;
            }
            file.persist(self.dir.join(NOTE))?;
            if self.note.holds_work { files::flush_dir(&self.dir) } else { Ok(()) }
        };
        write().map_err(|cause| Error::io(format!("write to {}", self.dir.display()), &cause))
    }

    /// Makes the slot idle, or removes it if enough others are.
    pub fn release(mut self, last: Option<LastUse>) -> Result<()> {
        (self.note.holds_work, self.note.is_released, self.note.last) = (false, true, last);
        if self.temp.is_some() {
            return Ok(());
        }
        let name = self.dir.file_name().unwrap_or_default().to_string_lossy();
        let stem = name.trim_end_matches(|it: char| it.is_ascii_digit());
        let others = (1..=MOST_SLOTS).map(|it| self.dir.with_file_name(format!("{stem}{it}")));
        let others: Vec<_> = others.filter(|dir| *dir != self.dir && dir.exists()).collect();
        self.save()?;
        if others.len() < MOST_IDLE_SLOTS {
            return Ok(());
        }
        // Slots that were released at the same moment did not see each other, so there may be too many.
        let locked = others.iter().filter_map(|dir| Some((dir, Some(lock(dir)?))));
        let idle = locked
            .filter(|(dir, _)| read_note(dir).is_some_and(|note| !note.still_holds_work(dir)));
        for (dir, _lock) in idle.chain([(&self.dir, None)]).skip(MOST_IDLE_SLOTS) {
            remove_slot(dir).map_err(|it| Error::io(format!("remove {}", dir.display()), &it))?;
        }
        Ok(())
    }
}

impl Note {
    pub fn tree(&self, slot: &Path) -> PathBuf {
        slot.join(TREE).join(&self.name)
    }

    /// The user frees a slot by removing its worktree, in whatever way.
    pub fn still_holds_work(&self, slot: &Path) -> bool {
        self.holds_work && self.tree(slot).exists()
    }
}

/// Makes the directory for worktrees, and returns its real path.
pub fn root_dir(dir: &Path) -> Result<PathBuf> {
    let made = fs::create_dir_all(dir).and_then(|()| dir.real_path()).and_then(|real| {
        // Anybody can make a directory of this name in the temporary directory before we do.
        let is_shared = dir.parent() == Some(&std::env::temp_dir());
        if is_shared && !system::is_own_dir(&system::open_for_lock(&real)?) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        Ok(real)
    });
    made.map_err(|cause| Error::io(format!("keep worktrees in {}", dir.display()), &cause))
}

/// `name` with nothing in it that a careless script would trip over.
pub fn plain_name(name: &str) -> String {
    let plain = |it: char| if it.is_alphanumeric() || "._-".contains(it) { it } else { '-' };
    match name.trim_start_matches(['.', '-']).chars().take(50).map(plain).collect::<String>() {
        none if none.is_empty() => TREE.to_owned(),
        name => name,
    }
}

pub fn read_note(slot: &Path) -> Option<Note> {
    serde_json::from_slice(&fs::read(slot.join(NOTE)).ok()?).ok()
}

/// `None` if another process has the slot, or has just removed it.
pub fn lock(slot: &Path) -> Option<File> {
    let file = File::create(slot.join(LOCK)).ok()?;
    file.try_lock().ok().filter(|()| slot.join(LOCK).exists()).map(|()| file)
}

/// Call it with the slot's lock, which goes last so that nobody takes a slot that is half removed.
pub fn remove_slot(slot: &Path) -> io::Result<()> {
    let entries = fs::read_dir(slot)?.flatten().filter(|entry| entry.file_name() != LOCK);
    remove_any(&slot.join(TREE))?;
    entries.into_iter().try_for_each(|entry| remove_any(&entry.path()))?;
    fs::remove_file(slot.join(LOCK))?;
    // Another process may already be making a new slot here.
    let _ = fs::remove_dir(slot);
    Ok(())
}

/// Removes the idle slots whose checkout is gone, or that have not been used for a long time.
fn remove_abandoned(root: &Path) {
    for slot in fs::read_dir(root).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let is_abandoned = || {
            let (note, used_at) =
                (read_note(&slot)?, slot.join(NOTE).metadata().ok()?.modified().ok()?);
            let is_old = used_at.elapsed().is_ok_and(|idle| idle > LONGEST_IDLE);
            Some(!note.still_holds_work(&slot) && (is_old || !Path::new(&note.checkout).exists()))
        };
        if is_abandoned() == Some(true)
            && let Some(_lock) = lock(&slot)
            && is_abandoned() == Some(true)
        {
            let _ = remove_slot(&slot);
        }
    }
}

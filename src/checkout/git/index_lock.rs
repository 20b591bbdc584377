//! Changing the user's index under git's own lock.
//!
//! The lock is held until `HEAD` has moved too. So the user's `git commit` cannot come between the
//! two, and take the staged patch for its own.

use std::{
    collections::HashSet,
    fs,
    io::{self, Write},
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use super::{
    change::Change,
    index::{Index, Marked},
    repo::Repo,
};
use crate::{
    domain::error::{Code, Error, Result},
    process::interrupt,
};

/// What our lock file holds, so that one that a killed run has left can be told from git's.
const SIGNATURE: &[u8] = b"batonlog task apply\n";
const LOCK: &str = "index.lock";
const NEW_INDEX: &str = "batonlog-index";
/// An editor's `git status` holds the lock for a moment.
const LONGEST_WAIT: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(10);

pub struct IndexLock<'a> {
    repo: &'a Repo,
    path: PathBuf,
}

impl<'a> IndexLock<'a> {
    pub fn take(repo: &'a Repo) -> Result<Self> {
        let (path, started) = (repo.git_dir.join(LOCK), Instant::now());
        let failed = |cause| Error::io("lock git's index", &cause);
        loop {
            match fs::File::create_new(&path) {
                Ok(mut file) => {
                    let lock = Self { repo, path };
                    return file.write_all(SIGNATURE).map(|()| lock).map_err(failed);
                }
                Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
                    return Err(failed(cause));
                }
                Err(_) if started.elapsed() < LONGEST_WAIT => thread::sleep(POLL),
                Err(_) => {
                    let message = format!("another git process holds {}", path.display());
                    let hint = "Let it finish, and apply again. If no git is running, one was \
                                killed and has left that file behind.";
                    return Err(Error::new(Code::GitFailed, message, hint));
                }
            }
            interrupt::check()?;
        }
    }

    /// Removes what a killed run has left. Call it only while no other apply can be running.
    pub fn remove_abandoned(repo: &Repo) {
        remove_new_index(repo);
        let path = repo.git_dir.join(LOCK);
        let is_short = path.metadata().is_ok_and(|file| file.len() == SIGNATURE.len() as u64);
        if is_short && fs::read(&path).is_ok_and(|content| content == SIGNATURE) {
            let _ = fs::remove_file(path);
        }
    }

    /// Makes `changes` in the index, in one step. A new entry has no marks, so each changed file in
    /// `marked` is marked again.
    pub fn update(&self, changes: &[Change], marked: &[Marked]) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let path = self.repo.git_dir.join(NEW_INDEX);
        let index = Index { repo: self.repo, path, scratch_objects: None }.copy_users()?;
        index.make(changes.iter().cloned())?;
        // This is only an optimisation: the next git command need not compare the new files again.
        index.git("update-index -q --refresh").output()?;
        let present: HashSet<_> =
            changes.iter().filter(|change| !change.is_deletion()).map(|it| &it.path).collect();
        let marked = || marked.iter().filter(|file| present.contains(&file.path));
        let assumed = marked().filter(|file| file.is_assumed_unchanged);
        index.update("--assume-unchanged", assumed.map(|file| &*file.path))?;
        let skipped = marked().filter(|file| file.skips_worktree);
        index.update("--skip-worktree", skipped.map(|file| &*file.path))?;
        fs::rename(&index.path, self.repo.git_dir.join("index"))
            .map_err(|cause| Error::io("replace git's index", &cause))
    }
}

impl Drop for IndexLock<'_> {
    fn drop(&mut self) {
        remove_new_index(self.repo);
        let _ = fs::remove_file(&self.path);
    }
}

fn remove_new_index(repo: &Repo) {
    for name in [NEW_INDEX.to_owned(), format!("{NEW_INDEX}.lock")] {
        let _ = fs::remove_file(repo.git_dir.join(name));
    }
}

//! Changing files in a working tree so that the change can be undone exactly, even after a crash.
//!
//! Git writes the new files into a staging directory. Each old file is hard-linked into a backup
//! directory, a journal lists the steps, and then each new file is renamed into place. So a file is
//! never half written, and an undo restores the original file itself. Each stage is flushed before
//! the next, so that a crash cannot lose files that the log records as applied.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    change::Change,
    conflict::conflict,
    files::{
        FileStamps, duplicate, fingerprint, flush, flush_dir, inherit_permissions, is_dir, is_file,
        parents, remove_empty_dirs,
    },
    paths::{lossy_text, path_of},
    repo::Repo,
    temp_dir::TempDir,
};
use crate::{
    domain::{
        error::{Error, Result},
        hash,
    },
    system,
};

const DIRECTORY: &str = "batonlog-apply";
/// The journal file's name while the working tree is partly changed.
const IN_PROGRESS: &str = "steps-under-way";
/// The journal file's name before the first step and after the last. A finished apply may already
/// be recorded in the log, so a later run never undoes a journal with this name.
const IDLE: &str = "steps";

/// The lock on one working tree, and the record of the change in progress.
pub struct Journal<'a> {
    top: &'a Path,
    dir: PathBuf,
    /// A temporary directory that holds `dir` if the git directory is read-only, as in a sandbox.
    _fallback_dir: Option<TempDir>,
    lock: Option<File>,
}

#[derive(Serialize, Deserialize)]
struct Step {
    path: Vec<u8>,
    /// The fingerprint of the new file. `None` for a deletion.
    written: Option<String>,
    had_file: bool,
    /// How many of the file's parent directories did not exist before.
    new_dirs: usize,
}

impl<'a> Journal<'a> {
    /// Waits until no other apply is running in this working tree.
    ///
    /// Each patch has its own journal for each `HEAD`, so no run undoes another patch's files, or
    /// files that have been committed since.
    pub fn lock(repo: &'a Repo, patch: &[u8]) -> Result<Self> {
        let lock = system::open_for_lock(&repo.git_dir);
        // Some network file systems cannot lock a directory, and applying must still work there.
        let lock = lock.and_then(|file| file.lock().map(|()| file)).ok();
        let fallback_dir = match tempfile::tempfile_in(&repo.git_dir) {
            Ok(_) => None,
            Err(_) => Some(TempDir::new("apply")?),
        };
        let head = repo.head()?;
        let name = format!(
            "{DIRECTORY}-{:.12}-{:.12}",
            hash::sha256(patch),
            head.as_deref().unwrap_or_default()
        );
        let dir = fallback_dir.as_ref().map_or(&*repo.git_dir, TempDir::path).join(name);
        Ok(Self { top: &repo.top, dir, _fallback_dir: fallback_dir, lock })
    }

    /// Removes the journals that killed runs have left, except for any that a repeat of its apply on
    /// this `HEAD` would still undo. Returns false if another apply may be running.
    pub fn remove_abandoned(&self) -> bool {
        let (Some(_), Some(git_dir)) = (&self.lock, self.dir.parent()) else { return false };
        let own_name = self.dir.file_name().unwrap_or_default().to_string_lossy();
        for entry in fs::read_dir(git_dir).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_for_this_head = name.rsplit('-').next() == own_name.rsplit('-').next();
            let is_needed = is_for_this_head && entry.path().join(IN_PROGRESS).exists();
            if name.starts_with(DIRECTORY) && !is_needed {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        true
    }

    /// Creates the empty directory that git writes the new files into.
    pub fn staging(&self) -> Result<PathBuf> {
        let staging = self.dir.join("new");
        fs::create_dir_all(&staging)
            .map_err(|cause| Error::io(format!("create {}", staging.display()), &cause))?;
        Ok(staging)
    }

    /// Makes the changes in the working tree, by moving the staged files into place.
    ///
    /// A file that has been edited since it was stamped is a conflict.
    pub fn write(&self, changes: &[Change], stamps: &FileStamps) -> Result<()> {
        // Deletions go first, since a new file may need a deleted one's place.
        let mut changes: Vec<_> = changes.iter().collect();
        changes.sort_by_key(|change| !change.is_deletion());
        let failed =
            |path: &[u8], cause| Error::io(format!("write {}", path_of(path).display()), &cause);
        let mut steps = Vec::new();
        for (number, change) in changes.into_iter().enumerate() {
            steps.push(self.prepare(number, change).map_err(|cause| failed(&change.path, cause))?);
        }
        let (idle, in_progress) = (self.dir.join(IDLE), self.dir.join(IN_PROGRESS));
        let unwritable = |cause| Error::io(format!("write {}", idle.display()), &cause);
        fs::write(&idle, serde_json::to_vec(&steps).expect("steps serialise"))
            .and_then(|()| flush(&idle))
            .and_then(|()| fs::rename(&idle, &in_progress))
            .and_then(|()| flush_dir(&self.dir))
            .map_err(unwritable)?;
        for step in &steps {
            if step.had_file && !stamps.is_unchanged(self.top, &step.path) {
                return Err(conflict(
                    "an edit made while it was being applied",
                    vec![lossy_text(&step.path)],
                ));
            }
            self.do_step(step).map_err(|cause| failed(&step.path, cause))?;
        }
        let paths: Vec<_> = steps.iter().map(|step| path_of(&step.path)).collect();
        let dirs: BTreeSet<_> = paths.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        for dir in dirs.iter().map(|dir| self.top.join(dir)) {
            flush_dir(&dir)
                .map_err(|cause| Error::io(format!("flush {}", dir.display()), &cause))?;
        }
        fs::rename(&in_progress, &idle).map_err(unwritable)
    }

    /// Undoes this process's own steps, whether or not it finished them.
    pub fn undo(&self) -> Result<()> {
        let _ = fs::rename(self.dir.join(IDLE), self.dir.join(IN_PROGRESS));
        self.recover().map(drop)
    }

    /// Undoes the steps of an interrupted run, and returns whether there was one. A file that has
    /// been edited since is left alone.
    pub fn recover(&self) -> Result<bool> {
        let was_interrupted = self.dir.join(IN_PROGRESS).exists();
        let undo = || {
            let steps: Vec<Step> = match fs::read(self.dir.join(IN_PROGRESS)) {
                Ok(bytes) => serde_json::from_slice(&bytes).unwrap_or_default(),
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
                Err(cause) => return Err(cause),
            };
            steps
                .iter()
                .enumerate()
                .rev()
                .try_for_each(|(number, step)| self.undo_step(number, step))
        };
        undo().map_err(|cause| Error {
            hint: format!(
                "The original files are in {}. Fix the cause, and apply again.",
                self.dir.display()
            )
            .into(),
            ..Error::io("put the working tree's files back", &cause)
        })?;
        self.remove_journal();
        Ok(was_interrupted)
    }

    /// Keeps the changes, and removes the directories that they emptied, as git would.
    pub fn finish(&self, changes: &[Change]) {
        self.remove_journal();
        for change in changes.iter().filter(|change| change.is_deletion()) {
            self.remove_empty_parents(&path_of(&change.path), usize::MAX);
        }
    }

    fn remove_journal(&self) {
        let _ = fs::remove_file(self.dir.join(IN_PROGRESS));
        let _ = fs::remove_dir_all(&self.dir);
    }

    /// Backs up the old file and flushes the new one. The working tree is not changed yet.
    fn prepare(&self, number: usize, change: &Change) -> io::Result<Step> {
        let path = path_of(&change.path);
        let had_file = !change.is_addition() && is_file(self.top, &path);
        if had_file {
            duplicate(&self.top.join(&path), &self.backup(number))?;
            if is_file(&self.dir.join("new"), &path) {
                inherit_permissions(&self.backup(number), &self.dir.join("new").join(&path))?;
            }
        }
        let written =
            if change.is_deletion() { None } else { fingerprint(&self.dir.join("new"), &path)? };
        if written.is_some() {
            flush(&self.dir.join("new").join(&path))?;
        }
        let existing = parents(&path).take_while(|dir| is_dir(&self.top.join(dir))).count();
        Ok(Step {
            path: change.path.clone(),
            written,
            had_file,
            new_dirs: parents(&path).count() - existing,
        })
    }

    fn do_step(&self, step: &Step) -> io::Result<()> {
        let path = path_of(&step.path);
        match step.written {
            None if step.had_file => fs::remove_file(self.top.join(&path)),
            None => Ok(()),
            Some(_) if !step.had_file && is_file(self.top, &path) => {
                Err(io::ErrorKind::AlreadyExists.into())
            }
            Some(_) => self.place(&self.dir.join("new").join(&path), &path),
        }
    }

    fn undo_step(&self, number: usize, step: &Step) -> io::Result<()> {
        let path = path_of(&step.path);
        if fingerprint(self.top, &path)? == step.written {
            if step.had_file && self.backup(number).symlink_metadata().is_ok() {
                self.place(&self.backup(number), &path)?;
            } else if !step.had_file && step.written.is_some() {
                fs::remove_file(self.top.join(&path))?;
            }
        }
        self.remove_empty_parents(&path, step.new_dirs);
        Ok(())
    }

    /// Moves `from` to `path` in one step, and never through a symbolic link.
    fn place(&self, from: &Path, path: &Path) -> io::Result<()> {
        for dir in parents(path).map(|dir| self.top.join(dir)).filter(|dir| !is_dir(dir)) {
            fs::create_dir(dir)?;
        }
        let to = self.top.join(path);
        if is_dir(&to) {
            remove_empty_dirs(&to)?;
        }
        match fs::rename(from, &to) {
            Err(cause) if cause.kind() == io::ErrorKind::CrossesDevices => {
                let beside = to.with_file_name(".batonlog-new");
                let _ = fs::remove_file(&beside);
                let placed = duplicate(from, &beside)
                    .and_then(|()| flush(&beside))
                    .and_then(|()| fs::rename(&beside, &to));
                let _ = fs::remove_file(&beside);
                placed
            }
            placed => placed,
        }
    }

    fn remove_empty_parents(&self, path: &Path, at_most: usize) {
        let here = std::env::current_dir().ok();
        let real: Vec<_> =
            parents(path).map(|dir| self.top.join(dir)).take_while(|dir| is_dir(dir)).collect();
        let kept = parents(path).count().saturating_sub(at_most);
        for dir in real.iter().skip(kept).rev().take_while(|dir| here.as_ref() != Some(dir)) {
            let _ = fs::remove_dir(dir);
        }
    }

    fn backup(&self, number: usize) -> PathBuf {
        self.dir.join(format!("old-{number}"))
    }
}

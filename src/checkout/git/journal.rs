//! Changing files in a working tree so that the change can be undone exactly, even after a crash.
//!
//! Git writes the new files into a staging directory. Each old file is linked into a backup
//! directory, a journal lists the steps, and then each new file is renamed into place. So a file
//! is never half written, and an undo brings back the very file that was there. Each stage is
//! flushed before the next, so that the log never outlives the files that it calls applied.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::{
    command::{path_of, shown},
    conflict::conflict,
    files::{
        Stamps, duplicate, fingerprint, flush, flush_dir, inherit_permissions, is_dir, is_file,
        parents, remove_empty_dirs,
    },
    repo::Repo,
    scratch::Change,
};
use crate::domain::{
    error::{Error, Result},
    hash,
};

const DIRECTORY: &str = "batonlog-apply";
/// The journal's name while the working tree is between two states.
const UNDER_WAY: &str = "steps-under-way";
/// Its name before and after. Finished steps may have been recorded, so no later run undoes them.
const AT_REST: &str = "steps";

/// The right to change one working tree, and the record of the change in progress.
pub struct Journal<'a> {
    top: &'a Path,
    dir: PathBuf,
    /// Holds `dir` where a sandbox keeps the git directory read-only.
    _elsewhere: Option<TempDir>,
    _lock: Option<File>,
}

#[derive(Serialize, Deserialize)]
struct Step {
    path: Vec<u8>,
    /// The fingerprint of the new file. `None` for a deletion.
    written: Option<String>,
    had_file: bool,
    /// How many of the directories above it did not exist.
    new_dirs: usize,
}

impl<'a> Journal<'a> {
    /// Waits until no other apply is running in this working tree.
    ///
    /// Each patch has its own journal for each `HEAD`, so no run undoes another patch's files, or
    /// files that have been committed since.
    pub fn lock(repo: &'a Repo, patch: &[u8]) -> Result<Self> {
        let lock = if cfg!(unix) {
            File::open(&repo.git_dir)
        } else {
            File::create(repo.git_dir.join("batonlog.lock"))
        };
        // Some network file systems cannot lock a directory, and applying must still work there.
        let lock = lock.ok().filter(|file| file.lock().is_ok());
        let elsewhere = match tempfile::tempfile_in(&repo.git_dir) {
            Ok(_) => None,
            Err(_) => Some(
                tempfile::tempdir()
                    .map_err(|cause| Error::io("make a temporary directory", &cause))?,
            ),
        };
        let head = repo.head()?;
        let name = format!(
            "{DIRECTORY}-{:.12}-{:.12}",
            hash::sha256(patch),
            head.as_deref().unwrap_or_default()
        );
        let dir = elsewhere.as_ref().map_or(&*repo.git_dir, TempDir::path).join(name);
        Ok(Self { top: &repo.top, dir, _elsewhere: elsewhere, _lock: lock })
    }

    /// The empty directory in which the new files are to be laid out.
    pub fn staging(&self) -> Result<PathBuf> {
        let staging = self.dir.join("new");
        fs::create_dir_all(&staging)
            .map_err(|cause| Error::io(format!("create {}", staging.display()), &cause))?;
        Ok(staging)
    }

    /// Makes the changes from the staged files.
    ///
    /// A file that has been edited since it was stamped is a conflict.
    pub fn write(&self, changes: &[Change], stamps: &Stamps) -> Result<()> {
        // Deletions go first, since a new file may need a deleted one's place.
        let mut changes: Vec<_> = changes.iter().collect();
        changes.sort_by_key(|change| !change.is_deletion());
        let failed =
            |path: &[u8], cause| Error::io(format!("write {}", path_of(path).display()), &cause);
        let mut steps = Vec::new();
        for (number, change) in changes.into_iter().enumerate() {
            steps.push(self.prepare(number, change).map_err(|cause| failed(&change.path, cause))?);
        }
        let (at_rest, under_way) = (self.dir.join(AT_REST), self.dir.join(UNDER_WAY));
        let unwritable = |cause| Error::io(format!("write {}", at_rest.display()), &cause);
        fs::write(&at_rest, serde_json::to_vec(&steps).expect("steps serialise"))
            .and_then(|()| flush(&at_rest))
            .and_then(|()| fs::rename(&at_rest, &under_way))
            .and_then(|()| flush_dir(&self.dir))
            .map_err(unwritable)?;
        for step in &steps {
            if step.had_file && !stamps.is_unchanged(self.top, &step.path) {
                return Err(conflict(
                    "an edit made while it was being applied",
                    vec![shown(&step.path)],
                ));
            }
            self.take(step).map_err(|cause| failed(&step.path, cause))?;
        }
        let paths: Vec<_> = steps.iter().map(|step| path_of(&step.path)).collect();
        let dirs: BTreeSet<_> = paths.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        for dir in dirs.iter().map(|dir| self.top.join(dir)) {
            flush_dir(&dir)
                .map_err(|cause| Error::io(format!("flush {}", dir.display()), &cause))?;
        }
        fs::rename(&under_way, &at_rest).map_err(unwritable)
    }

    /// Takes back this process's own steps, whether or not it got to their end.
    pub fn undo(&self) -> Result<()> {
        let _ = fs::rename(self.dir.join(AT_REST), self.dir.join(UNDER_WAY));
        self.recover().map(drop)
    }

    /// Takes back steps that were cut short, if any were. A file edited since is left alone.
    pub fn recover(&self) -> Result<bool> {
        let cut_short = self.dir.join(UNDER_WAY).exists();
        let undo = || {
            let steps: Vec<Step> = match fs::read(self.dir.join(UNDER_WAY)) {
                Ok(bytes) => serde_json::from_slice(&bytes).unwrap_or_default(),
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
                Err(cause) => return Err(cause),
            };
            steps
                .iter()
                .enumerate()
                .rev()
                .try_for_each(|(number, step)| self.take_back(number, step))
        };
        undo().map_err(|cause| Error {
            hint: format!(
                "The files as they were are in {}. Mend the cause, and apply again.",
                self.dir.display()
            )
            .into(),
            ..Error::io("put the working tree's files back", &cause)
        })?;
        self.forget();
        Ok(cut_short)
    }

    /// Keeps the changes, and removes the directories that they emptied, as git would.
    pub fn finish(&self, changes: &[Change]) {
        self.forget();
        for change in changes.iter().filter(|change| change.is_deletion()) {
            self.remove_empty_parents(&path_of(&change.path), usize::MAX);
        }
    }

    fn forget(&self) {
        let _ = fs::remove_file(self.dir.join(UNDER_WAY));
        let _ = fs::remove_dir_all(&self.dir);
    }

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

    fn take(&self, step: &Step) -> io::Result<()> {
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

    fn take_back(&self, number: usize, step: &Step) -> io::Result<()> {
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
        let spared = parents(path).count().saturating_sub(at_most);
        for dir in real.iter().skip(spared).rev().take_while(|dir| here.as_ref() != Some(dir)) {
            let _ = fs::remove_dir(dir);
        }
    }

    fn backup(&self, number: usize) -> PathBuf {
        self.dir.join(format!("old-{number}"))
    }
}

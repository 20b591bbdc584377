//! An index file other than the user's own.

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
};

use super::{
    change::{Change, Entry},
    command::Git,
    paths::{fields, lossy_text, nul_terminated, path_of},
    repo::Repo,
};
use crate::domain::error::{Error, Result};

/// For an index and objects that are thrown away.
pub const SCRATCH_SETTINGS: &str =
    "-c core.splitIndex=false -c core.fsync=none -c index.skipHash=true";

pub struct Index<'a> {
    pub repo: &'a Repo,
    pub path: PathBuf,
    /// Where objects are read and written. `None` for an index that will replace the user's.
    pub scratch_objects: Option<PathBuf>,
}

/// The entries of an index that need more care than a plain file.
#[derive(Default)]
pub struct SpecialEntries {
    pub marked: Vec<Marked>,
    /// The path of each submodule, with the commit that the index points it at.
    pub submodules: HashMap<Vec<u8>, String>,
}

/// A file that git has been told to overlook.
#[derive(Clone)]
pub struct Marked {
    pub path: Vec<u8>,
    pub is_assumed_unchanged: bool,
    pub skips_worktree: bool,
}

impl Index<'_> {
    pub fn git<'input>(&self, words: &str) -> Git<'input> {
        let git = match &self.scratch_objects {
            Some(objects) => self
                .repo
                .git(&format!("{SCRATCH_SETTINGS} {words}"))
                .env("GIT_OBJECT_DIRECTORY", objects),
            None => self.repo.git(words),
        };
        git.env("GIT_INDEX_FILE", &self.path)
    }

    /// Makes this a copy of the user's index, or leaves it empty if there is none.
    pub fn copy_users(self) -> Result<Self> {
        match copy_with_time(&self.repo.git_dir.join("index"), &self.path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                Err(Error::io("copy git's index", &cause))
            }
            _ => Ok(self),
        }
    }

    /// Without `--missing-ok`, a partial clone would fetch every file that it lacks.
    pub fn write_tree(&self) -> Result<String> {
        self.git("write-tree --missing-ok").line()
    }

    pub fn special_entries(&self) -> Result<SpecialEntries> {
        let mut special = SpecialEntries::default();
        for entry in fields(&self.git("ls-files -v -s -z").bytes()?) {
            if entry.starts_with(b"H 100") {
                continue;
            }
            let Some(tab) = entry.iter().position(|byte| *byte == b'\t') else { continue };
            let (header, path) = (lossy_text(&entry[..tab]), entry[tab + 1..].to_vec());
            let [tag, mode, id, _] = header.split(' ').collect::<Vec<_>>()[..] else { continue };
            if Entry::new(mode, id).is_submodule() {
                special.submodules.insert(path.clone(), id.to_owned());
            }
            let is_assumed_unchanged = tag.starts_with(char::is_lowercase);
            let skips_worktree = tag.eq_ignore_ascii_case("S");
            if is_assumed_unchanged || skips_worktree {
                special.marked.push(Marked { path, is_assumed_unchanged, skips_worktree });
            }
        }
        Ok(special)
    }

    /// Clears the marks that would hide an edit, and returns the files that the user marked.
    ///
    /// A file that a sparse checkout leaves out keeps its mark, or it would look deleted. With
    /// `core.ignoreStat`, git marks every file by itself, so those marks are not the user's.
    pub fn unmark(&self, marked: Vec<Marked>) -> Result<Vec<Vec<u8>>> {
        let on_disk = |path: &[u8]| self.repo.top.join(path_of(path)).symlink_metadata().is_ok();
        let (skipped, assumed): (Vec<_>, Vec<_>) =
            marked.into_iter().partition(|file| file.skips_worktree);
        let mut skipped: Vec<_> = skipped.into_iter().map(|file| file.path).collect();
        let assumed: Vec<_> = assumed.into_iter().map(|file| file.path).collect();
        skipped.retain(|path| on_disk(path));
        self.update("--no-assume-unchanged", assumed.iter().chain(&skipped).map(|path| &**path))?;
        self.update("--no-skip-worktree", skipped.iter().map(|path| &**path))?;
        if self.repo.config.flag("core.ignorestat") != Some(true) {
            skipped.extend(assumed);
        }
        Ok(skipped)
    }

    /// Runs `update-index` with `options` on some paths, if there are any.
    pub fn update<'p>(
        &self,
        options: &str,
        paths: impl IntoIterator<Item = &'p [u8]>,
    ) -> Result<()> {
        let paths = nul_terminated(paths);
        if paths.is_empty() {
            return Ok(());
        }
        self.git(&format!("update-index {options} -z --stdin")).input(&paths).run()
    }

    /// Gives each changed path its new entry.
    pub fn make(&self, changes: impl IntoIterator<Item = Change>) -> Result<()> {
        let mut entries = Vec::new();
        for Change { path, new, .. } in changes {
            entries.extend(format!("{} {}\t", new.mode, new.id).bytes().chain(path).chain([0]));
        }
        if entries.is_empty() {
            return Ok(());
        }
        self.git("update-index -z --index-info").input(&entries).run()
    }

    /// The value of the attribute `name` for each of `paths` that has one.
    pub fn attribute<'p>(
        &self,
        name: &str,
        paths: impl IntoIterator<Item = &'p [u8]>,
    ) -> Result<HashMap<Vec<u8>, String>> {
        let paths = nul_terminated(paths);
        if paths.is_empty() {
            return Ok(HashMap::new());
        }
        let answers = self.git("check-attr -z --stdin").arg(name).input(&paths).bytes()?;
        let answers: Vec<_> = answers.split(|byte| *byte == 0).collect();
        let given = answers.chunks_exact(3).filter(|answer| answer[2] != b"unspecified");
        Ok(given.map(|answer| (answer[0].to_vec(), lossy_text(answer[2]))).collect())
    }
}

/// Copies an index with its modification time. Git compares that time with each entry's, to detect
/// a file that was edited just as the index was written.
pub fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = fs::File::open(from)?;
    let mut copy = fs::File::create(to)?;
    io::copy(&mut source, &mut copy)?;
    copy.set_modified(source.metadata()?.modified()?)
}

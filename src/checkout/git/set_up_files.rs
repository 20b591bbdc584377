//! The files that were put in a worktree before the work began, by its set-up or from
//! `.worktreeinclude`. They are not the worker's changes.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{
    files,
    paths::lossy_text,
    repo::{Repo, SetUpFiles},
    status::{STATUS, Status},
};
use crate::{
    checkout::{file_kinds::is_executable, patterns::Patterns},
    domain::error::{Error, Result},
};

/// The file in the worktree's git directory that holds the list.
const NOTE: &str = "batonlog-set-up";
/// A larger file counts as changed as soon as it has been touched.
const COMPARED_BYTES: u64 = 16 << 20;

impl Repo {
    /// Notes what this new worktree holds besides its starting tree. With no `ended_at`, that is only
    /// `kept`, the paths that `keep` names.
    pub fn note_set_up_files(
        &self,
        keep: &Patterns,
        kept: &[String],
        ended_at: Option<SystemTime>,
    ) -> Result<()> {
        let status = ended_at.map(|_| Status::read(self.git(STATUS).arg("--ignored=matching")));
        let Status { tracked, untracked, ignored, .. } = status.transpose()?.unwrap_or_default();
        let kept: HashSet<_> = kept.iter().map(PathBuf::from).collect();
        let paths =
            untracked.into_iter().chain(ignored).map(|path| PathBuf::from(lossy_text(&path)));
        let paths = paths.filter(|path| !path.ancestors().any(|it| kept.contains(it)));
        let paths = paths.chain(tracked.iter().map(|file| lossy_text(&file.path).into()));
        let paths = paths.map(|path| (path.clone(), self.fingerprint(&path))).collect();
        let note = serde_json::to_vec(&SetUpFiles { keep: keep.clone(), kept, paths, ended_at });
        fs::write(self.git_dir.join(NOTE), note.expect("its paths are text"))
            .map_err(|cause| Error::io(format!("write to {}", self.git_dir.display()), &cause))
    }

    /// Whether `path` is one that the project keeps from one use of a worktree to the next. A directory
    /// that the worker has made below the top does not count, even if it has such a name.
    pub(super) fn is_kept(&self, path: &Path) -> bool {
        let SetUpFiles { keep, kept, .. } = self.set_up_files();
        keep.covers_from_top(path)
            || !kept.is_empty() && path.ancestors().any(|it| kept.contains(it))
    }

    /// Whether `path` is a file that is still as set-up left it, or that set-up deleted.
    pub(super) fn is_from_set_up(&self, path: &Path) -> bool {
        let (SetUpFiles { paths, ended_at, .. }, file) = (self.set_up_files(), self.top.join(path));
        ended_at.is_some_and(|ended_at| match paths.get(path) {
            Some(Some(fingerprint)) if self.fingerprint(path).as_ref() == Some(fingerprint) => true,
            _ => {
                path.ancestors().any(|path| paths.contains_key(path))
                    && !files::is_dir(&file)
                    && files::changed_at(&file).is_some_and(|time| time < ended_at)
            }
        })
    }

    fn fingerprint(&self, path: &Path) -> Option<String> {
        let Ok(file) = self.top.join(path).symlink_metadata() else { return Some(String::new()) };
        let is_small = (file.is_file() || file.is_symlink()) && file.len() <= COMPARED_BYTES;
        let content = is_small.then(|| files::fingerprint(&self.top, path).ok())???;
        Some(format!("{content} {}", is_executable(&file)))
    }

    fn set_up_files(&self) -> &SetUpFiles {
        self.set_up_files.get_or_init(|| {
            let note = fs::read(self.git_dir.join(NOTE)).unwrap_or_default();
            serde_json::from_slice(&note).unwrap_or_default()
        })
    }
}

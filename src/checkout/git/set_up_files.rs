//! The files that were put in a worktree before the work began, by its set-up or from
//! `.worktreeinclude`. They are not the worker's changes.

use std::{fs, path::Path, time::SystemTime};

use super::{
    files,
    paths::{lossy_text, path_of},
    repo::{Repo, SetUpFiles},
    status::{STATUS, Status},
};
use crate::{
    checkout::patterns::Patterns,
    domain::error::{Error, Result},
};

/// The file in the worktree's git directory that holds the list.
const NOTE: &str = "batonlog-set-up";

impl Repo {
    /// Notes what this new worktree holds besides its starting tree. With no `ended_at`, that is only
    /// what `keep` names.
    pub fn note_set_up_files(&self, keep: &Patterns, ended_at: Option<SystemTime>) -> Result<()> {
        let status = ended_at.map(|_| Status::read(self.git(STATUS).arg("--ignored=matching")));
        let Status { tracked, untracked, ignored, .. } = status.transpose()?.unwrap_or_default();
        let paths = tracked.into_iter().map(|file| file.path).chain(untracked).chain(ignored);
        let paths = paths.filter(|path| !keep.covers(&path_of(path)));
        let paths = paths.map(|path| lossy_text(&path).into()).collect();
        let note = serde_json::to_vec(&SetUpFiles { keep: keep.clone(), paths, ended_at });
        fs::write(self.git_dir.join(NOTE), note.expect("its paths are text"))
            .map_err(|cause| Error::io(format!("write to {}", self.git_dir.display()), &cause))
    }

    /// Whether `path` is one that the project keeps from one use of a worktree to the next.
    pub(super) fn is_kept(&self, path: &Path) -> bool {
        self.set_up_files().keep.covers(path)
    }

    /// Whether `path` is a file that is still as set-up left it.
    pub(super) fn is_from_set_up(&self, path: &Path) -> bool {
        let (SetUpFiles { paths, ended_at, .. }, file) = (self.set_up_files(), self.top.join(path));
        ended_at.is_some_and(|ended_at| {
            path.ancestors().any(|path| paths.contains(path))
                && !files::is_dir(&file)
                && files::changed_at(&file).is_some_and(|time| time < ended_at)
        })
    }

    fn set_up_files(&self) -> &SetUpFiles {
        self.set_up_files.get_or_init(|| {
            let note = fs::read(self.git_dir.join(NOTE)).unwrap_or_default();
            serde_json::from_slice(&note).unwrap_or_default()
        })
    }
}

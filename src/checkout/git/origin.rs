//! The checkout from which batonlog made a worktree.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
};

use super::{
    paths::{fields, nul_terminated, path_of},
    repo::Repo,
};
use crate::system::RealPath;

/// The file in a worktree's git directory that holds the paths of an `Origin`, each ended by a NUL.
const NOTE: &str = "batonlog-origin";
const MOST_WORKTREES: usize = 500;

#[derive(Clone)]
pub struct Origin {
    pub checkout: PathBuf,
    /// The project file, if the user named one with an option.
    pub project_file: Option<PathBuf>,
}

impl Repo {
    /// A checkout that batonlog did not make is its own origin. If a worktree's origin is gone, the
    /// repository's main checkout takes its place.
    pub fn origin(&self) -> Origin {
        let note = fs::read(self.git_dir.join(NOTE)).unwrap_or_default();
        let mut paths = fields(&note).map(path_of);
        let checkout = match paths.next() {
            Some(checkout) if checkout.exists() => checkout,
            Some(_) => self.main_checkout().unwrap_or(&self.common_dir).to_owned(),
            None => self.top.clone(),
        };
        Origin { checkout, project_file: paths.next() }
    }

    /// The directories that hold this repository's history, and the user's copies of its files.
    pub fn homes(&self) -> Vec<PathBuf> {
        let homes = [Some(&*self.top), Some(&self.common_dir), self.main_checkout()];
        let records =
            fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten();
        let linked = records.take(MOST_WORKTREES).filter_map(|record| {
            let pointer = fs::read(record.path().join("gitdir")).ok()?;
            record.path().join(path_of(pointer.trim_ascii_end())).parent()?.real_path().ok()
        });
        let homes = homes.into_iter().flatten().map(Path::to_owned).chain([self.origin().checkout]);
        homes.chain(linked).collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn main_checkout(&self) -> Option<&Path> {
        self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git"))
    }
}

impl Origin {
    pub(super) fn note_in(&self, git_dir: &Path) -> io::Result<()> {
        let paths = [&self.checkout].into_iter().chain(&self.project_file);
        let note = nul_terminated(paths.map(|path| path.as_os_str().as_encoded_bytes()));
        fs::write(git_dir.join(NOTE), note)
    }
}

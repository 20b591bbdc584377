//! A temporary worktree to run checks in.
//!
//! It is a separate repository that borrows the user's objects, and not a `git worktree`. So
//! nothing is left in the user's repository however this process ends, and a check that runs git
//! cannot change the user's refs.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use super::{
    command::Git,
    delivery::{Delivery, delivered_tree},
    repo::Repo,
    scratch::Scratch,
    start_tree::StartTree,
};
use crate::domain::error::{Error, Result};

pub struct TempWorktree<'a> {
    pub tree: String,
    path: PathBuf,
    dir: TempDir,
    _objects: Scratch<'a>,
}

impl<'a> TempWorktree<'a> {
    /// The starting tree plus the patch.
    pub fn of_delivery(repo: &'a Repo, delivery: &Delivery) -> Result<Self> {
        let scratch = Scratch::new(repo)?;
        let (_, tree) = delivered_tree(&scratch, delivery)?;
        let parent =
            delivery.start.map_or_else(|| repo.head(), |start| repo.base(&start.base).map(Some))?;
        Self::new(scratch, tree, parent.as_deref())
    }

    /// The starting tree, for a delivery that has no patch.
    pub fn of_start(repo: &'a Repo, start: &StartTree) -> Result<Self> {
        let scratch = Scratch::new(repo)?;
        let tree = start.tree(&scratch)?;
        Self::new(scratch, tree, Some(&repo.base(&start.base)?))
    }

    pub(super) fn new(scratch: Scratch<'a>, tree: String, parent: Option<&str>) -> Result<Self> {
        let (repo, unwritable) =
            (scratch.repo, |cause| Error::io("make a worktree for the checks", &cause));
        let dir =
            tempfile::Builder::new().prefix("batonlog-check-").tempdir().map_err(unwritable)?;
        let path = dir.path().join(repo.top.file_name().unwrap_or("tree".as_ref()));
        fs::create_dir(&path).map_err(unwritable)?;
        // Check the files out through the user's repository, so that its filters and line-end
        // settings apply.
        let index = scratch.index_of(&tree)?;
        index
            .git("checkout-index --all")
            .env("GIT_DIR", &repo.git_dir)
            .env("GIT_WORK_TREE", &path)
            .run()?;

        let format = repo.git("rev-parse --show-object-format").line()?;
        Git::new(&path, "init --quiet --template= --object-format").arg(format).run()?;
        let objects = scratch.objects_dir();
        fs::write(
            path.join(".git/objects/info/alternates"),
            objects.as_os_str().as_encoded_bytes(),
        )
        .map_err(unwritable)?;
        // Only a shallow clone has this, and its history cannot be walked without it.
        let _ = fs::copy(repo.common_dir.join("shallow"), path.join(".git/shallow"));
        Git::new(&path, "update-ref --no-deref HEAD")
            .arg(scratch.plain_commit(&tree, parent)?)
            .run()?;
        Git::new(&path, "reset --quiet --mixed").run()?;
        Ok(Self { tree, path, dir, _objects: scratch })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for TempWorktree<'_> {
    fn drop(&mut self) {
        // Some build tools leave read-only directories, which must be made writable before they can
        // be removed.
        if fs::remove_dir_all(self.dir.path()).is_err() {
            make_writable(self.dir.path());
        }
    }
}

pub(super) fn make_writable(dir: &Path) {
    #[cfg(unix)]
    let _ = fs::set_permissions(dir, std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let inner = fs::read_dir(dir).into_iter().flatten().flatten();
    inner
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .for_each(|entry| make_writable(&entry.path()));
}

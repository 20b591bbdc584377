//! A temporary worktree to run checks in.
//!
//! It is a separate repository that borrows the user's objects, and not a `git worktree`. So
//! nothing is left in the user's repository however this process ends, and a check that runs git
//! cannot change the user's refs.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    delivery::Delivery, repo::Repo, scratch::Scratch, start_tree::StartTree, temp_dir::TempDir,
};
use crate::domain::error::{Error, Result};

pub struct TempWorktree<'a> {
    pub tree: String,
    path: PathBuf,
    _dir: TempDir,
    _objects: Scratch<'a>,
}

impl<'a> TempWorktree<'a> {
    /// The starting tree plus the patch.
    pub fn of_delivery(repo: &'a Repo, delivery: &Delivery) -> Result<Self> {
        let scratch = Scratch::new(repo)?;
        let tree = delivery.whole_tree(&scratch)?;
        let base = delivery.start.map(|start| repo.find_commit(&start.base)).transpose()?.flatten();
        let parent = if base.is_some() { base } else { repo.head()? };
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
        let dir = TempDir::new("check")?;
        let path = dir.path().join(repo.top.file_name().unwrap_or("tree".as_ref()));
        fs::create_dir(&path).map_err(unwritable)?;
        // Check the files out through the user's repository, so that its filters and line-end
        // settings apply. Unlike `checkout-index`, this has a partial clone fetch them all at once.
        scratch
            .empty_index()
            .git("-c core.sparseCheckout=false read-tree --reset -u")
            .arg(&tree)
            .env("GIT_DIR", &repo.git_dir)
            .env("GIT_WORK_TREE", &path)
            .run()?;

        let format = repo.git("rev-parse --show-object-format").line()?;
        repo.git_in(&path, "init --quiet --template= --object-format").arg(format).run()?;
        let objects = scratch.objects_dir();
        fs::write(
            path.join(".git/objects/info/alternates"),
            objects.as_os_str().as_encoded_bytes(),
        )
        .map_err(unwritable)?;
        // Only a shallow clone has this, and its history cannot be walked without it.
        let _ = fs::copy(repo.common_dir.join("shallow"), path.join(".git/shallow"));
        copy_promisor_remotes(repo, &path)?;
        repo.git_in(&path, "update-ref --no-deref HEAD")
            .arg(scratch.plain_commit(&tree, parent)?)
            .run()?;
        repo.git_in(&path, "reset --quiet --mixed").run()?;
        Ok(Self { tree, path, _dir: dir, _objects: scratch })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// Lets the checks' repository fetch what a partial clone lacks, as the user's repository can. It
/// cannot push to those remotes.
fn copy_promisor_remotes(repo: &Repo, to: &Path) -> Result<()> {
    for remote in repo.config.promisor_remotes() {
        let own = |key: &str| repo.config.get(&format!("remote.{remote}.{key}"));
        let url = repo.remote_url(remote);
        for (key, value) in [
            ("url", url.as_deref()),
            ("partialclonefilter", own("partialclonefilter")),
            ("promisor", Some("true")),
            ("pushurl", Some("/dev/null")),
        ] {
            let Some(value) = value else { continue };
            repo.git_in(to, "config --").arg(format!("remote.{remote}.{key}")).arg(value).run()?;
        }
    }
    Ok(())
}

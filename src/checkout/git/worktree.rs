//! Making, recognising and removing git worktrees of a task's starting tree.

use std::{fs, path::Path};

use super::{repo::Repo, scratch::Scratch, start_tree::StartTree, temp_worktree::make_writable};
use crate::domain::error::{Error, Result};

impl Repo {
    /// Adds a worktree at `dir` that holds the starting tree, with a detached `HEAD`.
    pub fn add_worktree(&self, start: &StartTree, dir: &Path) -> Result<()> {
        let mut commit = self.base(&start.base)?.to_string();
        // The patches of the needed tasks are committed, so that git shows the worker only its own
        // changes.
        if let Some((scratch, tree)) = self.tree_beyond_base(start)? {
            let base = commit;
            commit = scratch.plain_commit(&tree, Some(&base))?;
            scratch.publish(&[&commit], &base)?;
        }
        let _lock = self.lock_worktrees();
        self.git("worktree add --quiet --detach --").arg(dir).arg(commit).run()
    }

    /// Removes a worktree with whatever is in it.
    pub fn remove_worktree(&self, dir: &Path) -> Result<()> {
        // Some build tools leave read-only directories, which must be made writable before they can
        // be removed.
        fs::remove_dir_all(dir)
            .or_else(|_| {
                make_writable(dir);
                fs::remove_dir_all(dir)
            })
            .map_err(|cause| Error::io(format!("remove {}", dir.display()), &cause))?;
        let _lock = self.lock_worktrees();
        self.git("worktree remove --force --force --").arg(dir).run()
    }

    /// Fails if the starting tree cannot be built in this repository.
    pub fn check_start(&self, start: &StartTree) -> Result<()> {
        self.base(&start.base).and_then(|_| self.tree_beyond_base(start)).map(drop)
    }

    /// Whether `HEAD` is the starting tree. That is the base commit itself or, if needed tasks add
    /// patches, a descendant of it that has exactly those patches.
    pub fn is_at_start(&self, start: &StartTree) -> Result<bool> {
        let base = self.base(&start.base)?;
        Ok(match self.tree_beyond_base(start)? {
            Some((scratch, tree)) => {
                self.is_ancestor(&base, "HEAD")? && scratch.tree_of("HEAD")? == tree
            }
            None => self.head()? == Some(base),
        })
    }

    /// Whether this is a linked worktree, made by `git worktree add`.
    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// The starting tree, and the `Scratch` that holds its objects. `None` if it is the same as the
    /// base commit's tree.
    fn tree_beyond_base(&self, start: &StartTree) -> Result<Option<(Scratch<'_>, String)>> {
        if start.applied.is_empty() {
            return Ok(None);
        }
        let scratch = Scratch::new(self)?;
        let (tree, base_tree) = (start.tree(&scratch)?, scratch.tree_of(&self.base(&start.base)?)?);
        Ok((tree != base_tree).then_some((scratch, tree)))
    }

    /// Makes changes to the list of worktrees take turns. Git fails if it lists the worktrees while
    /// another git is in the middle of adding one.
    fn lock_worktrees(&self) -> Option<fs::File> {
        let dir = fs::File::open(self.common_dir.join("objects")).ok()?;
        dir.lock().ok()?;
        Some(dir)
    }
}

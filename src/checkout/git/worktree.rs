//! Worktrees of a starting tree: making one, knowing one, and removing one.

use std::{fs, path::Path};

use super::{repo::Repo, scratch::Scratch, start_tree::StartTree, temp_worktree::make_writable};
use crate::domain::error::{Error, Result};

impl Repo {
    /// Adds a worktree at `dir` that holds the starting tree, on no branch.
    pub fn add_worktree(&self, start: &StartTree, dir: &Path) -> Result<()> {
        let mut commit = self.base(&start.base)?.to_string();
        // The needs' patches are committed, so that git shows the worker only its own changes.
        if let Some((scratch, tree)) = self.tree_beyond_base(start)? {
            let base = commit;
            commit = scratch.plain_commit(&tree, Some(&base))?;
            scratch.publish(&[&commit], &base)?;
        }
        let _turn = self.worktrees_turn();
        self.git("worktree add --quiet --detach --").arg(dir).arg(commit).run()
    }

    /// Removes a worktree with whatever is in it.
    pub fn remove_worktree(&self, dir: &Path) -> Result<()> {
        // Some build tools leave directories that cannot be emptied as they are.
        fs::remove_dir_all(dir)
            .or_else(|_| {
                make_writable(dir);
                fs::remove_dir_all(dir)
            })
            .map_err(|cause| Error::io(format!("remove {}", dir.display()), &cause))?;
        let _turn = self.worktrees_turn();
        self.git("worktree remove --force --force --").arg(dir).run()
    }

    /// Refuses a starting tree that cannot be made here.
    pub fn check_start(&self, start: &StartTree) -> Result<()> {
        self.base(&start.base).and_then(|_| self.tree_beyond_base(start)).map(drop)
    }

    /// Whether `HEAD` is the base commit, or where needs add to that, a descendant with their patches.
    pub fn is_at_start(&self, start: &StartTree) -> Result<bool> {
        let base = self.base(&start.base)?;
        Ok(match self.tree_beyond_base(start)? {
            Some((scratch, tree)) => {
                self.is_ancestor(&base, "HEAD")? && scratch.tree_of("HEAD")? == tree
            }
            None => self.head()? == Some(base),
        })
    }

    /// Whether it was added to another checkout.
    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// The starting tree and where its objects are, unless it is just the base's.
    fn tree_beyond_base(&self, start: &StartTree) -> Result<Option<(Scratch<'_>, String)>> {
        if start.applied.is_empty() {
            return Ok(None);
        }
        let scratch = Scratch::new(self)?;
        let (tree, base_tree) = (start.tree(&scratch)?, scratch.tree_of(&self.base(&start.base)?)?);
        Ok((tree != base_tree).then_some((scratch, tree)))
    }

    /// Git fails if it lists the worktrees while another git is half-way through adding one.
    fn worktrees_turn(&self) -> Option<fs::File> {
        fs::File::open(self.common_dir.join("objects")).ok().filter(|dir| dir.lock().is_ok())
    }
}

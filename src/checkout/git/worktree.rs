//! Making, recognising and removing git worktrees of a task's starting tree.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    paths::{fields, lossy_text, path_of},
    repo::Repo,
    scratch::{PLAIN_EMAIL, Scratch},
    start_tree::StartTree,
    temp_dir::remove_tree,
};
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
        self.set_record_aside(dir)?;
        self.git("worktree add --quiet --detach --").arg(dir).arg(commit).run()
    }

    /// Points git's record of an earlier worktree at `dir` to a path that nothing has.
    ///
    /// `git worktree add --force` would reuse the record. If that worktree has only been moved, the
    /// two would then share one `HEAD` and one index. This way, `git worktree repair` can still mend
    /// it, and `git worktree prune` removes the record.
    fn set_record_aside(&self, dir: &Path) -> Result<()> {
        let records = fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten();
        let Some(real) = real_path(dir) else { return Ok(()) };
        for record in records.flatten() {
            let pointer = record.path().join("gitdir");
            let Ok(target) = fs::read(&pointer) else { continue };
            let target = record.path().join(path_of(target.trim_ascii_end()));
            if target.parent().and_then(real_path).as_ref() == Some(&real) {
                let mut gone = real.clone().into_os_string();
                gone.extend([".gone-".as_ref(), &*record.file_name(), "/.git\n".as_ref()]);
                fs::write(&pointer, gone.as_encoded_bytes())
                    .map_err(|cause| Error::io(format!("write {}", pointer.display()), &cause))?;
            }
        }
        Ok(())
    }

    /// The commit at which a deleted worktree at `dir` ended, if only git's record of that worktree
    /// still refers to it.
    pub fn last_commit_of_deleted_worktree(&self, dir: &Path) -> Result<Option<String>> {
        let real = real_path(dir);
        let _lock = self.lock_worktrees();
        let listed = self.git("worktree list --porcelain -z").bytes()?;
        let is_it = |field: &[u8]| {
            field.strip_prefix(b"worktree ").is_some_and(|path| Some(path_of(path)) == real)
        };
        let head = fields(&listed).skip_while(|field| !is_it(field)).nth(1);
        let Some(head) = head.and_then(|head| head.strip_prefix(b"HEAD ")).map(lossy_text) else {
            return Ok(None);
        };
        let unreferenced =
            self.git("rev-list -n1 --ignore-missing --no-commit-header --format=%ae");
        let author = unreferenced.arg(&head).args(["--not", "--glob=refs/*"]).line()?;
        Ok((!["", PLAIN_EMAIL].contains(&&*author)).then_some(head))
    }

    /// Whether `dir` is the top of a worktree that git has finished making and still knows.
    pub fn is_usable_worktree(dir: &Path) -> bool {
        let is_half_made = |repo: &Self| !repo.git_dir.join("index").exists();
        dir.join(".git").is_file()
            && matches!(Self::containing(dir), Ok(Some(repo)) if !is_half_made(&repo))
    }

    /// Removes a worktree with whatever is in it.
    pub fn remove_worktree(&self, dir: &Path) -> Result<()> {
        remove_tree(dir).map_err(|cause| Error::io(format!("remove {}", dir.display()), &cause))?;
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

/// `dir`, which need not exist, with the links in its parent's path resolved.
fn real_path(dir: &Path) -> Option<PathBuf> {
    Some(dir.parent()?.canonicalize().ok()?.join(dir.file_name()?))
}

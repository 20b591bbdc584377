//! Making, recognising and removing git worktrees of a task's starting tree.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    filling::Filling,
    index::{Index, copy_with_time},
    origin::Origin,
    paths::{fields, lossy_text, path_of},
    repo::Repo,
    scratch::{PLAIN_EMAIL, Scratch},
    stand_in::{copy_filter_files, point_at},
    start_tree::StartTree,
    temp_dir::{TempDir, remove_tree},
    tree_files::{TreeFiles, remove_any},
};
use crate::{
    domain::error::{Error, Result},
    system::{self, RealPath},
};

const ADD_EMPTY: &str =
    "-c worktree.useRelativePaths=false worktree add --quiet --no-checkout --detach --";

impl Repo {
    /// Adds a worktree of the starting tree at the top of `filling`, with a detached `HEAD`. It is as
    /// sparse as this checkout.
    pub fn add_worktree(
        &self,
        start: &StartTree,
        origin: &Origin,
        filling: &mut Filling,
    ) -> Result<(Self, TreeFiles)> {
        let (commit, dir) = (self.start_commit(start)?, filling.kept.top);
        {
            let _lock = self.lock_worktrees();
            self.set_record_aside(dir)?;
            self.git(ADD_EMPTY).arg(dir).arg(commit).run()?;
        }
        let worktree = self.adopt(dir, origin)?;
        if let Err(error) = worktree.git("read-tree --reset -u HEAD").run() {
            return self.remove_worktree(dir).and(Err(error));
        }
        let path = worktree.git_dir.join("index");
        let files = TreeFiles::list(&Index { repo: &worktree, path, scratch_objects: None })?;
        filling.submodules(self, &files, &worktree.top, Some(&worktree.git_dir))?;
        Ok((worktree, files))
    }

    /// Like `add_worktree`, in a directory that may hold the files of an earlier one. It is never
    /// sparse.
    pub fn add_worktree_again(
        &self,
        start: &StartTree,
        origin: &Origin,
        filling: &mut Filling,
    ) -> Result<(Self, TreeFiles)> {
        let (commit, dir) = (self.start_commit(start)?, filling.kept.top);
        let unwritable = |cause| Error::io(format!("make a worktree of {}", dir.display()), &cause);
        let files = filling.files(self, None, &commit, dir)?;
        // Git adds only an empty directory, so its record of one is then pointed at this one.
        let temp = TempDir::new("git")?;
        let empty = temp.path().join(dir.file_name().unwrap_or_default());
        self.forget_worktree(dir)?;
        let lock = self.lock_worktrees();
        self.git(ADD_EMPTY).arg(&empty).arg(commit).run()?;
        for record in self.records_of(&empty) {
            let pointer = [dir.as_os_str().as_encoded_bytes(), b"/.git\n"].concat();
            fs::write(record.join("gitdir"), pointer)
                .and_then(|()| remove_any(&record.join("info/sparse-checkout")))
                .and_then(|()| copy_with_time(&filling.index_of(dir), &record.join("index")))
                .and_then(|()| point_at(dir, &record))
                .map_err(unwritable)?;
        }
        drop(lock);
        let worktree = self.adopt(dir, origin)?;
        filling.submodules(self, &files, dir, Some(&worktree.git_dir))?;
        Ok((worktree, files))
    }

    /// Removes git's record of the worktree at `dir`, and leaves its files.
    pub fn forget_worktree(&self, dir: &Path) -> Result<()> {
        let _lock = self.lock_worktrees();
        self.records_of(dir).iter().try_for_each(|record| {
            remove_tree(record).map_err(|it| Error::io(format!("remove {}", record.display()), &it))
        })
    }

    /// The patches of the needed tasks are committed, so that git shows the worker only its own changes.
    fn start_commit(&self, start: &StartTree) -> Result<String> {
        let base = self.base(&start.base)?;
        let Some((scratch, tree)) = self.tree_beyond_base(start)? else {
            return Ok(base.to_string());
        };
        let commit = scratch.plain_commit(&tree, Some(&base))?;
        scratch.publish(&[&commit], &base).map(|()| commit)
    }

    /// Gives the new worktree at `dir` what the repository's filters need, and a note of its origin.
    fn adopt(&self, dir: &Path, origin: &Origin) -> Result<Self> {
        let found = Self::containing(dir)?.filter(Self::is_linked);
        let worktree = found.ok_or_else(|| Self::missing(&dir.to_string_lossy()))?;
        copy_filter_files(self, &worktree.git_dir)
            .and_then(|()| origin.note_in(&worktree.git_dir))
            .map_err(|cause| {
                Error::io(format!("write to {}", worktree.git_dir.display()), &cause)
            })?;
        Ok(worktree)
    }

    /// The directories in which git records a worktree at `dir`.
    fn records_of(&self, dir: &Path) -> Vec<PathBuf> {
        let (real, records) = (real_path(dir), fs::read_dir(self.common_dir.join("worktrees")));
        let is_of_dir = |record: &PathBuf| {
            let Ok(target) = fs::read(record.join("gitdir")) else { return false };
            let target = record.join(path_of(target.trim_ascii_end()));
            real.is_some() && target.parent().and_then(real_path) == real
        };
        records.into_iter().flatten().flatten().map(|it| it.path()).filter(is_of_dir).collect()
    }

    /// Points git's record of an earlier worktree at `dir` to a path that nothing has.
    ///
    /// `git worktree add --force` would reuse the record. If that worktree has only been moved, the
    /// two would then share one `HEAD` and one index. This way, `git worktree repair` can still mend
    /// it, and `git worktree prune` removes the record.
    fn set_record_aside(&self, dir: &Path) -> Result<()> {
        for record in self.records_of(dir) {
            let mut gone = dir.as_os_str().to_owned();
            gone.extend([
                ".gone-".as_ref(),
                record.file_name().unwrap_or_default(),
                "/.git\n".as_ref(),
            ]);
            fs::write(record.join("gitdir"), gone.as_encoded_bytes())
                .map_err(|cause| Error::io(format!("write to {}", record.display()), &cause))?;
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
        self.forget_worktree(dir)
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
    pub(super) fn lock_worktrees(&self) -> Option<fs::File> {
        let dir = system::open_for_lock(&self.common_dir.join("objects")).ok()?;
        dir.lock().ok()?;
        Some(dir)
    }
}

/// `dir`, which need not exist, with the links in its parent's path resolved.
fn real_path(dir: &Path) -> Option<PathBuf> {
    Some(dir.parent()?.real_path().ok()?.join(dir.file_name()?))
}

//! Filling a worktree with a tree's files and its submodules.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    index::Index,
    paths::path_of,
    repo::Repo,
    stand_in::{Borrowed, StandIn},
    tree_files::{Kept, TreeFiles, index_path, remove_any},
};
use crate::{
    checkout::patterns::Patterns,
    domain::{
        CommitId,
        error::{Error, Result},
    },
};

pub struct Filling<'a> {
    /// A directory outside the worktree, for the indexes that describe its files.
    indexes: &'a Path,
    pub kept: Kept<'a>,
    pub borrowed: Borrowed,
    pub warnings: Vec<String>,
}

impl<'a> Filling<'a> {
    /// `keep` names the untracked paths that stay in the worktree `top`.
    pub fn new(top: &'a Path, indexes: &'a Path, keep: &'a Patterns) -> Self {
        let kept = Kept { patterns: keep, top, found: Vec::new() };
        Self { indexes, kept, borrowed: Borrowed::default(), warnings: Vec::new() }
    }

    pub(super) fn index_of(&self, dir: &Path) -> PathBuf {
        index_path(self.indexes, self.kept.top, dir)
    }

    /// Puts `tree` in `dir`. `objects` has any of its objects that `repo` lacks.
    pub(super) fn files(
        &mut self,
        repo: &Repo,
        objects: Option<PathBuf>,
        tree: &str,
        dir: &Path,
    ) -> Result<TreeFiles> {
        let scratch_objects = objects.or_else(|| Some(repo.common_dir.join("objects")));
        let index = Index { repo, path: self.index_of(dir), scratch_objects };
        TreeFiles::fill(&index, tree, dir, &mut self.kept)
    }

    /// Fills each submodule in `dir` from the copy that `repo` has checked out. The others are left
    /// empty, as they are for the user.
    ///
    /// An agent's submodules keep their git directories under `git_dir`, as git's do. For a check it is
    /// `None`, and each has its own inside it.
    pub(super) fn submodules(
        &mut self,
        repo: &Repo,
        files: &TreeFiles,
        dir: &Path,
        git_dir: Option<&Path>,
    ) -> Result<()> {
        for (path, commit) in files.submodules() {
            let work_tree = &dir.join(path_of(path));
            let Some(source) = &self.source_of(repo, path, &commit)? else {
                remove_any(work_tree)
                    .and_then(|()| fs::create_dir_all(work_tree))
                    .map_err(|cause| Error::io(format!("empty {}", work_tree.display()), &cause))?;
                continue;
            };
            let name = source.git_dir.strip_prefix(repo.git_dir.join("modules"));
            let name = name.map_or_else(|_| path_of(path), Path::to_owned);
            let inner_git_dir = git_dir.map(|git_dir| git_dir.join("modules").join(name));
            let inner = self.files(source, None, &commit, work_tree)?;
            let stand_in = StandIn {
                source,
                work_tree,
                git_dir: &inner_git_dir.clone().unwrap_or_else(|| work_tree.join(".git")),
                head: &commit,
                index: &self.index_of(work_tree),
                is_for_check: git_dir.is_none(),
            };
            stand_in.write(&mut self.borrowed)?;
            self.submodules(source, &inner, work_tree, inner_git_dir.as_deref())?;
        }
        Ok(())
    }

    /// The user's copy of a submodule. If that lacks `commit`, it is fetched from the copy's own remote,
    /// and never from a URL that a delivery names.
    fn source_of(&mut self, repo: &Repo, path: &[u8], commit: &str) -> Result<Option<Repo>> {
        let dir = repo.top.join(path_of(path));
        let found = repo.has_repository_at(path).then(|| Repo::containing(&dir)).transpose()?;
        let Some(source) = found.flatten().filter(|source| source.top == dir) else {
            return Ok(None);
        };
        let has_commit = || source.find_commit(&CommitId::trusted(commit)).map(|it| it.is_some());
        if has_commit()? {
            return Ok(Some(source));
        } else if let Some(remote) = source.config.main_remote() {
            source.git("fetch --quiet --no-write-fetch-head --").args([remote, commit]).output()?;
        }
        let is_fetched = has_commit()?;
        self.warnings.extend((!is_fetched).then(|| {
            let dir = dir.display();
            format!("a submodule is left empty, because neither {dir} nor its remote has {commit}")
        }));
        Ok(is_fetched.then_some(source))
    }
}

//! Submodules. A patch carries only the pointer to a submodule's commit, and never its files.

use std::{collections::HashSet, fs, path::Path, time::SystemTime};

use super::{
    change::Change,
    command::Git,
    config::Config,
    files,
    paths::{list_paths, lossy_text, path_of},
    reflog::{REFLOG, Reflog},
    repo::Repo,
};
use crate::{domain::error::Result, system::RealPath};

impl Repo {
    /// The paths that `.gitmodules` lists.
    pub(super) fn declared_submodules(&self) -> Result<HashSet<Vec<u8>>> {
        let listed = self.git("config -z --list --file .gitmodules").output()?.stdout;
        let declared = Config::parse(&listed);
        Ok(declared.each("submodule", "path").map(|(_, path)| path.into()).collect())
    }

    /// Whether there is a repository at `path`, such as a submodule that is checked out.
    pub(super) fn has_repository_at(&self, path: &[u8]) -> bool {
        let dir = self.top.join(path_of(path));
        files::is_dir(&dir) && dir.join(".git").exists()
    }

    /// Whether `path` is a linked worktree of this repository.
    pub(super) fn has_own_worktree_at(&self, path: &[u8]) -> bool {
        self.keeps_git_dir_of(path, &self.common_dir.join("worktrees"))
            && !self.keeps_git_dir_of(path, &self.git_dir.join("modules"))
    }

    /// Whether `path` is, or once was, a submodule of this checkout.
    pub(super) fn has_own_submodule_at(&self, path: &[u8]) -> bool {
        self.keeps_git_dir_of(path, &self.git_dir.join("modules"))
    }

    /// The commit that the submodule at `path` has checked out, and when it got there.
    pub(super) fn submodule_head(&self, path: &[u8]) -> Result<(String, Option<SystemTime>)> {
        let dir = self.top.join(path_of(path));
        let reflog = self.git_in(&dir, "rev-parse --git-path logs/HEAD").bytes()?;
        let moved_at =
            dir.join(path_of(reflog.trim_ascii_end())).metadata().and_then(|it| it.modified());
        Ok((self.git_in(&dir, "rev-parse HEAD").line()?, moved_at.ok()))
    }

    /// Whether the submodule at `path` has `commit`, and none of its remotes does.
    pub(super) fn is_unpushed(&self, path: &[u8], commit: &str) -> Result<bool> {
        let dir = self.top.join(path_of(path));
        Ok(self.has_repository_at(path)
            && has_unpushed(&|words| self.git_in(&dir, words), Some(commit))?)
    }

    /// The names of the submodules whose commits would be lost with this worktree. Git keeps their
    /// repositories in its record of the worktree, even after `git submodule deinit`.
    pub(super) fn submodules_with_unpushed_commits(&self) -> Result<Vec<String>> {
        let modules = self.git_dir.join("modules");
        let (mut todo, mut names) = (vec![modules.clone()], Vec::new());
        while let Some(dir) = todo.pop() {
            if !dir.join("HEAD").is_file() {
                let entries = fs::read_dir(dir).into_iter().flatten().flatten();
                todo.extend(entries.map(|entry| entry.path()).filter(|dir| files::is_dir(dir)));
                continue;
            }
            let git =
                |words: &str| self.git_in(&dir, &format!("--git-dir=. --work-tree=. {words}"));
            if has_unpushed(&git, None)? {
                names.push(dir.strip_prefix(&modules).unwrap_or(&dir).display().to_string());
            }
            todo.push(dir.join("modules"));
        }
        Ok(names)
    }

    /// Whether the `.git` file at `path` points into `holder`.
    fn keeps_git_dir_of(&self, path: &[u8], holder: &Path) -> bool {
        let dir = self.top.join(path_of(path));
        let is_kept = || {
            let pointer = fs::read(dir.join(".git")).ok()?;
            let git_dir = dir.join(path_of(pointer.strip_prefix(b"gitdir: ")?.trim_ascii_end()));
            Some(git_dir.real_path().unwrap_or(git_dir).starts_with(holder))
        };
        is_kept() == Some(true)
    }
}

/// Whether a repository's remotes lack `commit`, or with `None`, any of its commits. A tag that was
/// fetched shows that a remote has a commit, but a tag on a commit that was made here does not.
fn has_unpushed(git: &dyn Fn(&str) -> Git<'static>, commit: Option<&str>) -> Result<bool> {
    let reflog = Reflog::read(git(REFLOG), "HEAD")?;
    let tips: Vec<_> = match commit {
        Some(commit) => vec![commit],
        None => reflog.left_behind().map(|(commit, _)| &**commit).chain(["--all"]).collect(),
    };
    let list = || git("rev-list -n10000 --ignore-missing").args(&tips).args(["--not", "--remotes"]);
    let made: HashSet<_> = reflog.made().map(|entry| &*entry.commit).collect();
    Ok(list().line()?.lines().any(|commit| made.contains(commit))
        || !list().arg("--tags").line()?.is_empty())
}

/// The changes that an apply with no commit must stage: those to a pointer, and to the files whose
/// place a submodule takes or gives up.
pub fn pointer_changes(changes: &[Change]) -> Vec<Change> {
    let pointers = changes.iter().filter(|change| change.touches_submodule());
    let pointers: HashSet<_> = pointers.map(|change| path_of(&change.path)).collect();
    let is_affected = |change: &&Change| {
        !pointers.is_empty() && path_of(&change.path).ancestors().any(|it| pointers.contains(it))
    };
    changes.iter().filter(is_affected).cloned().collect()
}

/// The checked-out submodules that the patch would write files into, and the untracked files that
/// are where it adds a submodule.
pub fn obstacles(repo: &Repo, changes: &[Change]) -> Vec<String> {
    let changes = pointer_changes(changes);
    let is_blocked = |change: &&Change| {
        let path = path_of(&change.path);
        let is_filled =
            || changes.iter().any(|it| !it.is_deletion() && path_of(&it.path).starts_with(&path));
        match (change.old.is_submodule(), change.new.is_submodule()) {
            (true, false) => repo.has_repository_at(&change.path) && is_filled(),
            (false, true) => change.is_addition() && files::is_file(&repo.top, &path),
            _ => false,
        }
    };
    changes.iter().filter(is_blocked).map(|change| lossy_text(&change.path)).collect()
}

/// Says what is left for the user to do, since an apply never enters a submodule.
pub fn warnings(repo: &Repo, changes: &[Change]) -> Vec<String> {
    let paths = |keep: &dyn Fn(&Change) -> bool| {
        changes.iter().filter(|it| keep(it)).map(|it| lossy_text(&it.path)).collect::<Vec<_>>()
    };
    let moved = paths(&|change| change.new.is_submodule());
    let removed = paths(&|change| {
        change.old.is_submodule() && change.is_deletion() && repo.has_repository_at(&change.path)
    });
    let mut warnings = Vec::new();
    if !moved.is_empty() {
        warnings.push(format!(
            "the patch sets the commit of these submodules, which `git submodule update --init` \
             checks out: {}",
            list_paths(&moved)
        ));
    }
    if !removed.is_empty() {
        let paths = list_paths(&removed);
        warnings.push(format!("the patch removes these submodules, and their files stay: {paths}"));
    }
    warnings
}

/// Makes an empty directory for each new submodule and removes that of each old one, as git does.
pub fn update_directories(top: &Path, changes: &[Change]) {
    for change in changes.iter().filter(|change| change.touches_submodule()) {
        let path = path_of(&change.path);
        if files::parents(&path).any(|dir| top.join(dir).is_symlink()) {
            continue;
        } else if change.new.is_submodule() {
            let _ = fs::create_dir_all(top.join(path));
        } else {
            let _ = path
                .ancestors()
                .take(path.iter().count())
                .try_for_each(|it| fs::remove_dir(top.join(it)));
        }
    }
}

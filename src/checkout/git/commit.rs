//! Making the commit of an applied patch, with nothing else that the user has edited or staged.

use std::env;

use super::{
    command::Git, conflict::conflict_with_head, delivery::PatchEnds, repo::Repo, scratch::Scratch,
};
use crate::domain::{
    CommitId,
    error::{Code, Error, Result},
    phrase::{option, phrase},
};

/// A commit that so far exists only in a `Scratch` environment.
pub struct Commit {
    pub id: CommitId,
    pub parent: CommitId,
}

impl Commit {
    /// Makes the commit in `scratch`. Returns `None` if `HEAD` already has the patch.
    pub fn plan(scratch: &Scratch, patch: &PatchEnds, message: &str) -> Result<Option<Self>> {
        let repo = scratch.repo;
        let refusal = |when: &str, remedy: &str| {
            let hint = phrase![remedy, " Or apply without ", option("commit"), "."];
            Error::new(Code::Conflict, format!("cannot commit {when}"), hint)
        };
        if let Some(operation) = repo.unfinished_operation()? {
            let when = format!("in the middle of {}", operation.name);
            return Err(refusal(&when, &operation.how_to_finish));
        }
        let parent = repo
            .head()?
            .ok_or_else(|| refusal("on a branch with no commit", "Make the first commit."))?;
        let head = scratch.tree_of(&parent)?;
        let tree = scratch.merge(&patch.from, &head, &patch.to)?.map_err(conflict_with_head)?;
        if tree == head {
            return Ok(None);
        }
        Self::make(scratch, &tree, parent, message).map(Some)
    }

    /// Makes a commit of `tree` in `scratch`, as the user.
    pub fn make(scratch: &Scratch, tree: &str, parent: CommitId, message: &str) -> Result<Self> {
        // Unlike `git commit`, `commit-tree` does not read this setting by itself.
        let signs = scratch.repo.config.flag("commit.gpgsign") == Some(true);
        let git = scratch.git(if signs { "commit-tree -S -p" } else { "commit-tree -p" });
        let git = without_hooks_author(git).arg(&*parent).arg(tree).input(message.as_bytes());
        Ok(Self { id: git.line()?.parse()?, parent })
    }
}

impl Repo {
    /// Fails if git does not know whose commits it would make.
    pub fn require_identity(&self) -> Result<()> {
        if self.git("var GIT_COMMITTER_IDENT").output()?.succeeded() {
            return Ok(());
        }
        Err(Error::new(
            Code::GitFailed,
            "git has no name and address for the commits",
            "Set them with `git config user.name NAME` and `git config user.email ADDRESS`.",
        ))
    }
}

/// Git gives a commit hook that commit's author and date in variables, and not its committer's.
/// They must not become this commit's. Somebody who sets the author on purpose gives either no date,
/// or both dates.
fn without_hooks_author(git: Git) -> Git {
    if env::var_os("GIT_AUTHOR_DATE").is_none() || env::var_os("GIT_COMMITTER_DATE").is_some() {
        return git;
    }
    ["NAME", "EMAIL", "DATE"].iter().fold(git, |git, part| {
        let author = format!("GIT_AUTHOR_{part}");
        match env::var_os(format!("GIT_COMMITTER_{part}")) {
            Some(own) => git.env(&author, own),
            None => git.without_env(&author),
        }
    })
}

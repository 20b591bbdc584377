//! Committing an applied patch, and nothing else that the user has edited or staged.

use super::{
    conflict::conflict,
    repo::Repo,
    scratch::{Change, Scratch, index_info},
};
use crate::domain::phrase::option;
use crate::domain::phrase::phrase;
use crate::domain::{
    CommitId,
    error::{Code, Error, Result},
};

/// A commit that so far exists only in a `Scratch` environment.
pub struct Commit {
    pub id: CommitId,
    parent: CommitId,
    /// The changes that add the patch to the user's index, and the changes that remove it again.
    stage: Vec<Change>,
    unstage: Vec<Change>,
}

impl Commit {
    /// Makes the commit in `scratch`. Returns `None` if `HEAD` already has the patch.
    pub fn plan(
        scratch: &Scratch,
        start: &str,
        delivered: &str,
        message: &str,
    ) -> Result<Option<Self>> {
        let repo = scratch.repo;
        let (false, Some(parent)) = (repo.is_merging()?, repo.head()?) else {
            let message = "cannot commit in the middle of a merge, or on a branch with no commit";
            let hint = phrase!["Finish that first, or apply without ", option("commit"), "."];
            return Err(Error::new(Code::Conflict, message, hint));
        };
        let head = scratch.tree_of(&parent)?;
        let tree =
            scratch.merge(start, &head, delivered)?.map_err(|paths| conflict("HEAD", paths))?;
        if tree == head {
            return Ok(None);
        }
        let staged = scratch.copy_of_users_index()?.write_tree()?;
        let restaged = scratch
            .merge(&head, &staged, &tree)?
            .map_err(|paths| conflict("staged changes", paths))?;
        // Unlike `git commit`, `commit-tree` does not read this setting by itself.
        let signs = repo
            .git("config --type=bool commit.gpgSign")
            .maybe_line()?
            .is_some_and(|value| value == "true");
        let words = if signs { "commit-tree -S -p" } else { "commit-tree -p" };
        let id = scratch
            .git(words)
            .arg(&*parent)
            .arg(&tree)
            .input(message.as_bytes())
            .line()?
            .parse()?;
        let (stage, unstage) =
            (scratch.changes(&staged, &restaged)?, scratch.changes(&restaged, &staged)?);
        Ok(Some(Self { id, parent, stage, unstage }))
    }

    /// Moves the index and `HEAD` to the commit, and moves them back if `record` fails.
    pub fn while_recording<T>(
        &self,
        scratch: &Scratch,
        record: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let repo = scratch.repo;
        // A file with staged edits gets a blob in the index that the commit does not have.
        let staged =
            self.stage.iter().filter(|change| !change.is_deletion()).map(|change| &*change.new_id);
        scratch.publish(&staged.chain([&*self.id]).collect::<Vec<_>>(), &self.parent)?;
        update_index(repo, &self.stage)?;
        let outcome = move_head(repo, &self.parent, &self.id).and_then(|()| {
            record().or_else(|refusal| move_head(repo, &self.id, &self.parent).and(Err(refusal)))
        });
        if outcome.is_err() {
            update_index(repo, &self.unstage)?;
        } else {
            // This is only an optimisation: the next git command need not compare the new files
            // again.
            let _ = repo.git("update-index -q --refresh").output();
        }
        outcome
    }
}

/// Fails if `HEAD` has moved away from `from` in the meantime.
fn move_head(repo: &Repo, from: &str, to: &str) -> Result<()> {
    repo.git("update-ref -m").arg("batonlog: task apply").arg("HEAD").arg(to).arg(from).run()
}

fn update_index(repo: &Repo, changes: &[Change]) -> Result<()> {
    repo.git("update-index -z --index-info").input(&index_info(changes)).run()
}

//! The commit that a reviewer is shown.

use super::{
    change::Change, paths::lossy_text, repo::Repo, scratch::Scratch, start_tree::StartTree,
};
use crate::domain::{
    CommitId,
    error::{Code, Error, Result},
};

impl Repo {
    /// Makes a commit of `start` with `patch`, less the changes that `is_held_back`. Its parent has the
    /// starting tree. Also returns the paths of those changes.
    pub fn commit_for_review(
        &self,
        start: &StartTree,
        patch: &[u8],
        is_held_back: impl Fn(&Change) -> bool,
    ) -> Result<(CommitId, Vec<String>)> {
        let (scratch, base) = (Scratch::new(self)?, self.base(&start.base)?);
        let from = start.tree(&scratch)?;
        let delivered = scratch.patched(&from, patch)?.map_err(|why| {
            let message = format!("the patch does not apply to its starting tree ({why})");
            Error::new(Code::Conflict, message, "Its requester can retry the task.")
        })?;
        let mut held_back = scratch.changes(&from, &delivered)?;
        held_back.retain(is_held_back);
        let tree = scratch.edited(&delivered, held_back.iter().map(Change::reversed).collect())?;
        let parent = match from == scratch.tree_of(&base)? {
            true => base.to_string(),
            false => scratch.plain_commit(&from, Some(&base))?,
        };
        let commit = scratch.plain_commit(&tree, Some(&parent))?;
        scratch.publish(&[&commit], &base)?;
        Ok((commit.parse()?, held_back.iter().map(|change| lossy_text(&change.path)).collect()))
    }
}

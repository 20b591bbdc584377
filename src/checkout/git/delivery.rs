//! A delivered patch, and the tree that applying it gives.

use std::collections::HashSet;

use super::{change::Change, scratch::Scratch, start_tree::StartTree};
use crate::domain::{
    TaskStep,
    error::{Code, Error, Result},
    phrase::phrase,
};

pub struct Delivery<'a> {
    /// `None` for a task with no repository, whose patch is applied to `HEAD`.
    pub start: Option<&'a StartTree>,
    pub patch: &'a [u8],
    /// The tree that the patch gave when the worker submitted it.
    pub tree: Option<&'a str>,
}

/// Two trees that differ by a delivery's patch.
pub struct PatchEnds {
    pub from: String,
    pub to: String,
    /// The error for the base commit, if that is missing. The trees may then hold only the files
    /// that the patch changes.
    pub missing_base: Option<Error>,
}

impl Delivery<'_> {
    pub(super) fn ends(&self, scratch: &Scratch) -> Result<PatchEnds> {
        let from = match self.start.map(|start| (start, start.tree(scratch))) {
            Some((start, Err(error))) if error.code == Code::BaseMissing => {
                let [from, to] = self.ends_without_base(scratch, start)?.ok_or(error.clone())?;
                return Ok(PatchEnds { from, to, missing_base: Some(error) });
            }
            Some((_, tree)) => tree?,
            None => scratch.tree_of("HEAD")?,
        };
        let refusal = |problem: String| {
            let hint = phrase!["Ask for another with ", TaskStep::Reject.on_unnamed_task(), "."];
            Error::new(Code::Conflict, format!("{problem}; nothing was changed"), hint)
        };
        let to = scratch.patched(&from, self.patch)?.map_err(|why| {
            refusal(format!("the patch does not apply to its starting tree ({why})"))
        })?;
        match self.tree {
            Some(tree) if tree != to => {
                Err(refusal(format!("the patch gives the tree {to}, but was delivered as {tree}")))
            }
            _ => Ok(PatchEnds { from, to, missing_base: None }),
        }
    }

    /// The tree that was delivered, with every file.
    pub(super) fn whole_tree(&self, scratch: &Scratch) -> Result<String> {
        match self.ends(scratch)? {
            PatchEnds { to, missing_base: None, .. } => Ok(to),
            PatchEnds { missing_base: Some(error), .. } => self.tree_on_head(scratch)?.ok_or(error),
        }
    }

    fn ends_without_base(
        &self,
        scratch: &Scratch,
        start: &StartTree,
    ) -> Result<Option<[String; 2]>> {
        if scratch.repo.head()?.is_none() {
            return Ok(None);
        }
        let Some([from, to]) = scratch.ends_of(self.patch, &scratch.tree_of("HEAD")?)? else {
            return Ok(None);
        };
        // A patch that rests on no file's content, because it only adds or moves files or changes
        // modes, may fit any repository. So it needs another sign of the right one.
        let changes = scratch.changes(&from, &to)?;
        let kept: HashSet<_> = changes.iter().map(|change| &change.new.id).collect();
        let rests_on_content = |it: &Change| it.old.has_content() && !kept.contains(&it.old.id);
        let is_right_repository = changes.iter().any(rests_on_content)
            || scratch.repo.is_called(&start.project)
            || self.tree_on_head(scratch)?.is_some();
        Ok(is_right_repository.then_some([from, to]))
    }

    /// The delivered tree, if `HEAD` with the patch is exactly that, as after a squash of the base.
    fn tree_on_head(&self, scratch: &Scratch) -> Result<Option<String>> {
        let tree = scratch.patched(&scratch.tree_of("HEAD")?, self.patch)?.ok();
        Ok(tree.filter(|tree| self.tree == Some(tree)))
    }
}

//! Merging deliveries onto a commit, with no working tree.

use std::rc::Rc;

use super::{
    capture::proven_patch,
    change::Change,
    commit::Commit,
    delivery::{Delivery, PatchEnds},
    paths::lossy_text,
    repo::Repo,
    scratch::Scratch,
    start_tree::StartTree,
    tree_to_check::TreeToCheck,
};
use crate::domain::{CommitId, error::Result};

/// Trees and commits on top of `tip`. The repository gets none of them until `publish`.
pub struct Merges<'a> {
    scratch: Rc<Scratch<'a>>,
    pub tip: CommitId,
    pub tip_tree: String,
}

/// A patch that has been moved to another starting tree.
pub struct MovedPatch {
    /// Empty if it changes nothing there.
    pub patch: Vec<u8>,
    pub tree: String,
    pub unmerged: Vec<String>,
}

impl<'a> Merges<'a> {
    pub fn onto(repo: &'a Repo, tip: CommitId) -> Result<Self> {
        let scratch = Rc::new(Scratch::new(repo)?);
        Ok(Self { tip_tree: scratch.tree_of(&tip)?, scratch, tip })
    }

    pub fn ends_of(&self, delivery: &Delivery) -> Result<PatchEnds> {
        delivery.ends(&self.scratch)
    }

    /// `tree` with the patch, or the paths that conflict.
    pub fn merge(&self, patch: &PatchEnds, tree: &str) -> Result<Result<String, Vec<String>>> {
        self.scratch.merge(&patch.from, tree, &patch.to)
    }

    /// A renamed file is listed under both of its names.
    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        if from == to { Ok(Vec::new()) } else { self.scratch.changes(from, to) }
    }

    /// The files in which the tip lacks what the needs of the patch's task have done.
    pub fn needs_missing(&self, start: &StartTree, patch: &PatchEnds) -> Result<Vec<String>> {
        if patch.missing_base.is_some() {
            return Ok(Vec::new());
        }
        start.missing_from(&self.scratch, &patch.from, &self.tip_tree)
    }

    /// The files in which the tip differs from `start`, which is a starting tree on it.
    pub fn lacking_from(&self, start: &StartTree) -> Result<Vec<String>> {
        let changes = self.changes(&self.tip_tree, &start.tree(&self.scratch)?)?;
        Ok(changes.iter().map(|change| lossy_text(&change.path)).collect())
    }

    /// Moves a patch to `start`. Where it conflicts, git's markers are in the file.
    pub fn move_patch(&self, patch: &PatchEnds, start: &StartTree) -> Result<MovedPatch> {
        let from = start.tree(&self.scratch)?;
        let (tree, unmerged) = self.scratch.merge_with_markers(&patch.from, &from, &patch.to)?;
        let patch = match &*self.changes(&from, &tree)? {
            [] => Vec::new(),
            changes => proven_patch(&self.scratch, [&from, &tree], changes)?,
        };
        Ok(MovedPatch { patch, tree, unmerged: unmerged.unwrap_or_default() })
    }

    pub fn to_check(&self, tree: &str) -> TreeToCheck<'a> {
        TreeToCheck {
            tree: tree.to_owned(),
            parent: Some(self.tip.clone()),
            scratch: self.scratch.clone(),
        }
    }

    pub fn commit(&self, tree: &str, parent: &CommitId, message: &str) -> Result<CommitId> {
        Commit::make(&self.scratch, tree, parent.clone(), message).map(|commit| commit.id)
    }

    /// Gives the repository `commit`, and those between it and the tip.
    pub fn publish(&self, commit: &CommitId) -> Result<()> {
        self.scratch.publish(&[commit], &self.tip)
    }
}

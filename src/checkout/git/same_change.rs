//! Whether a commit makes exactly the change of some patches, even if it has been rebased.

use super::{
    paths::{list_paths, lossy_text},
    repo::Repo,
    scratch::Scratch,
    trailers::Trailed,
};
use crate::domain::{CommitId, error::Result};

pub struct DeliveredPatch<'a> {
    pub bytes: &'a [u8],
    pub base: Option<&'a CommitId>,
    /// The tree that it gave on its starting tree.
    pub tree: Option<&'a str>,
}

pub struct ChangeComparer<'a>(Scratch<'a>);

impl<'a> ChangeComparer<'a> {
    pub fn new(repo: &'a Repo) -> Result<Self> {
        Scratch::new(repo).map(Self)
    }

    /// How `commit` differs from its first parent with the patches merged onto it, as words that go on from
    /// "it". `None` if it does not.
    pub fn difference(
        &self,
        commit: &Trailed,
        patches: &[DeliveredPatch],
    ) -> Result<Option<String>> {
        let Some(parent) = commit.parents.first() else {
            return Ok(Some(
                "has no parent here to compare it with; a shallow clone needs more history"
                    .to_owned(),
            ));
        };
        let mut tree = self.tree_of(parent)?;
        for patch in patches {
            let merged =
                self.ends_of(patch, &tree)?.map(|[from, to]| self.0.merge(&from, &tree, &to));
            match merged.transpose()? {
                Some(Ok(merged)) => tree = merged,
                _ => {
                    return Ok(Some(
                        "cannot be the delivered patch alone, which does not merge onto its parent"
                            .to_owned(),
                    ));
                }
            }
        }
        let changes = self.0.changes(&tree, &self.tree_of(&commit.id)?)?;
        let paths: Vec<_> = changes.iter().map(|change| lossy_text(&change.path)).collect();
        Ok((!paths.is_empty())
            .then(|| format!("differs from the delivered patch in {}", list_paths(&paths))))
    }

    /// Whether it is a merge of two commits that adds nothing of its own.
    pub fn is_plain_merge(&self, commit: &Trailed) -> Result<bool> {
        let [ours, theirs] = &commit.parents[..] else { return Ok(false) };
        let merged = self
            .0
            .git("merge-tree --write-tree --no-messages")
            .args([&**ours, &**theirs])
            .output()?;
        Ok(merged.succeeded() && lossy_text(&merged.stdout).trim() == self.tree_of(&commit.id)?)
    }

    pub fn tree_of(&self, commit: &CommitId) -> Result<String> {
        self.0
            .git("--no-replace-objects rev-parse --verify")
            .arg(format!("{commit}^{{tree}}"))
            .line()
    }

    /// The base may be missing here, or the patch may rest on other tasks' patches besides it.
    fn ends_of(&self, patch: &DeliveredPatch, nearby: &str) -> Result<Option<[String; 2]>> {
        if let Some(base) =
            patch.base.map(|base| self.0.repo.find_commit(base)).transpose()?.flatten()
        {
            let from = self.tree_of(&base)?;
            if let Ok(to) = self.0.patched(&from, patch.bytes)?
                && patch.tree.is_none_or(|tree| tree == to)
            {
                return Ok(Some([from, to]));
            }
        }
        self.0.ends_of(patch.bytes, nearby)
    }
}

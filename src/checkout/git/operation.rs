//! Detecting a merge, a rebase or another git operation that was begun and not finished.

use std::fs;

use super::repo::Repo;
use crate::domain::error::Result;

const RESOLVE: &str = "Resolve any conflicts, mark those files as resolved";

pub struct Operation {
    /// Such as "a merge".
    pub name: &'static str,
    /// A sentence that says how to end it without losing any work.
    pub how_to_finish: String,
}

impl Repo {
    pub(super) fn unfinished_operation(&self) -> Result<Option<Operation>> {
        let has = |name: &str| self.git_dir.join(name).exists();
        // Between two of several commits, only the list of the remaining ones shows the operation.
        let todo = fs::read(self.git_dir.join("sequencer/todo")).unwrap_or_default();
        // A rebase can stop in a merge or a cherry-pick, which ends when the rebase continues. With
        // reftable, the heads of a cherry-pick and a revert are not files.
        let (name, command) = if has("rebase-apply/applying") {
            ("a git am", "am")
        } else if has("rebase-merge") || has("rebase-apply") {
            ("a rebase", "rebase")
        } else if has("MERGE_HEAD") {
            let how_to_finish = format!("{RESOLVE}, and finish it with `git commit --no-edit`.");
            return Ok(Some(Operation { name: "a merge", how_to_finish }));
        } else if todo.starts_with(b"revert") || self.resolve("REVERT_HEAD")?.is_some() {
            ("a revert", "revert")
        } else if !todo.is_empty() || self.resolve("CHERRY_PICK_HEAD")?.is_some() {
            ("a cherry-pick", "cherry-pick")
        } else if has("BISECT_START") {
            let how_to_finish = "End it with `git bisect reset`. That leaves behind any commit that \
                                 you made during it, so note its id first and cherry-pick it after.";
            return Ok(Some(Operation { name: "a bisect", how_to_finish: how_to_finish.into() }));
        } else {
            return Ok(None);
        };
        // An agent has no terminal for the editor that git would open.
        let how_to_finish = format!(
            "{RESOLVE}, and finish it with `git -c core.editor=true {command} --continue`. If that \
             finds nothing to commit, use `git {command} --skip`."
        );
        Ok(Some(Operation { name, how_to_finish }))
    }
}

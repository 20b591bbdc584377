//! Asking which commits a branch has.

use std::collections::HashSet;

use super::{repo::Repo, trailers};
use crate::domain::{CommitId, error::Result};

/// So that a command line stays within every system's limit.
const MOST_PATHS: usize = 100;

/// A commit, with the task that its trailer names, or nothing.
pub struct TaskCommit {
    pub id: CommitId,
    pub task: String,
}

impl Repo {
    /// Whether `tip` is `commit` or one of its descendants. False if the repository lacks `commit`.
    pub fn contains(&self, tip: &CommitId, commit: &CommitId) -> Result<bool> {
        Ok(tip == commit || self.is_ancestor(commit, tip)?)
    }

    /// Those of `commits` that `tip` contains. It runs git twice, however many they are.
    pub fn contained<'c>(
        &self,
        tip: &CommitId,
        commits: &[&'c CommitId],
    ) -> Result<HashSet<&'c CommitId>> {
        if commits.is_empty() {
            return Ok(HashSet::new());
        }
        let listed: String = commits.iter().map(|commit| format!("{commit}\n")).collect();
        let list = |options: &str, input: String| {
            self.git("rev-list --ignore-missing --stdin")
                .arg(options)
                .input(input.as_bytes())
                .line()
        };
        let (present, beyond) = (
            list("--no-walk", listed.clone())?,
            list("--topo-order", format!("{listed}^{tip}\n"))?,
        );
        let [present, beyond] = [&present, &beyond].map(|ids| ids.lines().collect::<HashSet<_>>());
        let is_contained = |id: &&CommitId| present.contains(&***id) && !beyond.contains(&***id);
        Ok(commits.iter().copied().filter(is_contained).collect())
    }

    /// The newest `most` commits that `tip` has and `bases` lack. If there are `paths`, only those that
    /// change one of them.
    pub fn commits_since(
        &self,
        bases: &[&CommitId],
        tip: &CommitId,
        paths: &[String],
        most: usize,
    ) -> Result<Vec<TaskCommit>> {
        let format =
            format!("--format=%H %(trailers:key={},valueonly,separator=%x20)", trailers::TASK);
        let list = self
            .git("--literal-pathspecs rev-list --ignore-missing --no-merges --no-commit-header");
        let list = list.args([format, format!("-n{most}"), tip.to_string()]);
        let list = list.args(bases.iter().map(|base| format!("^{base}")));
        let listed = list.arg("--").args(paths.iter().take(MOST_PATHS)).line()?;
        let parse = |line: &str| {
            let (id, task) = line.split_once(' ').unwrap_or((line, ""));
            TaskCommit { id: CommitId::trusted(id), task: task.trim().to_owned() }
        };
        Ok(listed.lines().map(parse).collect())
    }

    /// The commit that a user names in any way that git understands.
    pub fn commit_named(&self, name: &str) -> Result<Option<CommitId>> {
        if name.starts_with('-') { Ok(None) } else { self.resolve(name) }
    }
}

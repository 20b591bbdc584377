//! Finding a task's base commit, and saying how to get one that is missing.

use super::repo::Repo;
use crate::{
    domain::{
        CommitId,
        error::{Code, Error, Result},
        phrase::{Phrase, option, phrase},
    },
    system::shell_word,
};

/// A server gives out a commit only by its whole id.
const SHORTEST_WHOLE_ID: usize = 40;

impl Repo {
    /// The full id of the base commit. Fails if this repository does not have it.
    pub(super) fn base(&self, base: &CommitId) -> Result<CommitId> {
        self.find_commit(base)?.ok_or_else(|| {
            let kind = match (self.is_shallow(), self.config.promisor_remotes().is_empty()) {
                (true, _) => "shallow clone",
                (false, false) => "partial clone",
                (false, true) => "repository",
            };
            let top = self.top.display();
            let message =
                format!("the {kind} at {top} does not have the task's base commit {base}");
            Error::new(Code::BaseMissing, message, self.how_to_fetch(base))
                .with("missing_commit", base)
        })
    }

    /// The command that fetches `commit`, and for a shallow clone the history that leads to it.
    pub(super) fn fetch_command(&self, commit: &CommitId) -> Option<String> {
        let remote = self.config.main_remote()?;
        let wanted = match commit.len() >= SHORTEST_WHOLE_ID {
            true => commit.to_string(),
            false => format!("+refs/heads/*:refs/remotes/{remote}/*"),
        };
        let deepen = if self.is_shallow() { " --unshallow" } else { "" };
        Some(format!("git fetch{deepen} {} {}", shell_word(remote), shell_word(&wanted)))
    }

    fn how_to_fetch(&self, base: &CommitId) -> Phrase {
        let Some(fetch) = self.fetch_command(base) else {
            return phrase![
                "Run it in a checkout of the task's repository. If this is one, it has no remote, \
                 so `git fetch` the commit from the requester's checkout."
            ];
        };
        phrase![
            format!(
                "If this is a checkout of the task's repository, get the commit with `{fetch}`. The \
                 remote lacks it too if it was never pushed, or if its branch was squashed and \
                 deleted. The requester can then push it, or replace the task with "
            ),
            option("supersedes"),
            "."
        ]
    }
}

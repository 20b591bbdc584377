//! Reading a reflog, which tells the commits that were made in a checkout from those that it was
//! given.

use super::command::Git;
use crate::domain::{CommitId, error::Result};

/// The words of the run of git that `Reflog::read` takes. It reads the last 1,000 positions.
pub const REFLOG: &str = "log --walk-reflogs -n1000 --no-show-signature --format=%H%x00%ae%x00%gs";

/// A ref's positions, newest first. It has none if reflogs are turned off.
pub struct Reflog(pub Vec<ReflogEntry>);

/// A position that a ref has had, and git's note of how it got there.
pub struct ReflogEntry {
    pub commit: CommitId,
    /// The address of the commit's author.
    pub author: String,
    pub action: String,
}

impl Reflog {
    /// `git` must be a run of `REFLOG`.
    pub fn read(git: Git, name: &str) -> Result<Self> {
        let listed = git.args([name, "--"]).output()?.stdout;
        let entry = |line: &str| {
            let [commit, author, action] = line.split('\0').collect::<Vec<_>>()[..] else {
                return None;
            };
            let commit = CommitId::trusted(commit);
            Some(ReflogEntry { commit, author: author.into(), action: action.into() })
        };
        Ok(Self(String::from_utf8_lossy(&listed).lines().filter_map(entry).collect()))
    }

    /// The entries whose commits were made here, and not only moved to.
    pub fn made(&self) -> impl Iterator<Item = &ReflogEntry> {
        let steps = ["(pick)", "(continue)", "(reword)", "(edit)", "(squash)", "(fixup)"];
        self.0.iter().filter(move |entry| {
            let action = entry.action.split(": ").next().unwrap_or_default();
            ["commit", "cherry-pick", "revert", "am"].contains(&entry.command())
                || steps.iter().any(|step| action.ends_with(step))
        })
    }

    /// The commits that were made here and that the ref was then moved away from, each with the
    /// command that moved it. One that an amendment or a rebase has replaced is not among them.
    pub fn left_behind(&self) -> impl Iterator<Item = (&CommitId, &str)> {
        let moves = self.0.windows(2).map(|pair| (&pair[1].commit, pair[0].command()));
        moves
            .filter(|(_, command)| ["checkout", "reset"].contains(command))
            .filter(|(commit, _)| self.made().any(|entry| entry.commit == **commit))
    }
}

impl ReflogEntry {
    /// The git command that moved the ref, such as `commit`.
    pub fn command(&self) -> &str {
        self.action.split([' ', ':']).next().unwrap_or_default()
    }
}

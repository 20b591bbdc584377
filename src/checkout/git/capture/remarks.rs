//! What a capture has to say besides its patch: the paths that it left out, and warnings.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    checkout::git::{
        change::as_text,
        paths::{list_paths, lossy_text},
    },
    domain::{
        phrase::{Phrase, option, phrase},
        string_enum,
    },
};

/// A reply lists at most this many paths. Its warnings count them all.
const LISTED_PATHS: usize = 1000;

#[derive(Default)]
pub struct Remarks {
    left_out: BTreeMap<Vec<u8>, Reason>,
    /// Sentences about work that is not in a file, such as a commit that `HEAD` has left behind.
    pub(super) unsaved: Vec<String>,
    pub(super) warnings: Vec<Phrase>,
}

/// A path that differs from the starting tree, and is not in the patch.
#[derive(Debug, Clone, Serialize)]
pub struct LeftOut {
    #[serde(serialize_with = "as_text")]
    pub path: Vec<u8>,
    pub reason: Reason,
}

string_enum! {
    Reason("a reason to leave a path out") {
        Excluded = "excluded",
        /// A new file that git ignores, and that is not build output.
        Ignored = "ignored",
        /// A file that is marked assume-unchanged or skip-worktree.
        Marked = "marked",
        /// An untracked file that is older than the claim, and looks like a credential.
        OldCredential = "old_credential",
        /// A file that holds the value of a credential in the environment.
        HoldsCredential = "holds_credential",
        OutsideLink = "outside_link",
        /// A file that differs only in its line ends, which the worker did not change.
        LineEnds = "line_ends",
        /// A file that a harness wrote for itself, or a device that its sandbox mounted.
        Harness = "harness",
        /// What the worktree's set-up made or changed, or what the project keeps in it.
        SetUp = "set_up",
        /// Another worktree of the same repository.
        Worktree = "worktree",
        /// A submodule whose checkout has not followed its pointer.
        StaleSubmodule = "stale_submodule",
        /// A change that is staged, and has been undone in the working tree.
        OnlyStaged = "only_staged",
        /// Anything else that git does not list or cannot read.
        Unseen = "unseen",
    }
}

impl Remarks {
    /// Notes that `path` is left out. Its first reason is kept.
    pub(super) fn leave_out(&mut self, path: &[u8], reason: Reason) {
        let path = path.strip_suffix(b"/").unwrap_or(path);
        self.left_out.entry(path.to_vec()).or_insert(reason);
    }

    /// Notes that `path` would be lost with its worktree. That outranks a reason that is not worth a
    /// warning.
    pub(super) fn leave_out_unsaved(&mut self, path: &[u8]) {
        let reason = self.left_out.entry(path.to_vec()).or_insert(Reason::Unseen);
        if reason.subject().is_none() || !reason.may_be_work() {
            *reason = Reason::Unseen;
        }
    }

    /// Warns of `problem`, if there are any `paths` with it.
    pub(super) fn warn_of(&mut self, problem: impl Into<Phrase>, paths: &[String]) {
        if !paths.is_empty() {
            self.warnings.push(phrase![problem.into(), ": ", list_paths(paths)]);
        }
    }

    pub fn left_out(&self) -> Vec<LeftOut> {
        let listed = self.left_out.iter().take(LISTED_PATHS);
        listed.map(|(path, reason)| LeftOut { path: path.clone(), reason: *reason }).collect()
    }

    /// Sentences about all that may be the worker's work and is not in the patch.
    pub fn missing_work(&self) -> Vec<String> {
        let lists = self.lists().filter(|(reason, _)| reason.may_be_work());
        lists.map(|(_, list)| list).chain(self.unsaved.iter().cloned()).collect()
    }

    pub fn warnings(&self) -> Vec<Phrase> {
        let advised = |(reason, list): (Reason, String)| match reason {
            Reason::OnlyStaged | Reason::Unseen => list.into(),
            _ => phrase![list, ". To send one, name it with ", option("include")],
        };
        let others = self.unsaved.iter().map(Phrase::from).chain(self.warnings.iter().cloned());
        self.lists().map(advised).chain(others).collect()
    }

    /// For each reason that is worth a warning, a sentence that lists its paths.
    fn lists(&self) -> impl Iterator<Item = (Reason, String)> {
        Reason::ALL.iter().filter_map(|reason| {
            let paths = self.left_out.iter().filter(|(_, why)| *why == reason);
            let paths: Vec<_> = paths.map(|(path, _)| lossy_text(path)).collect();
            let subject = reason.subject().filter(|_| !paths.is_empty())?;
            Some((*reason, format!("{subject} are left out: {}", list_paths(&paths))))
        })
    }
}

impl Reason {
    /// What a warning calls such paths. `None` if they are not worth one.
    fn subject(self) -> Option<&'static str> {
        Some(match self {
            Self::Ignored => "new files that git ignores",
            Self::Marked => "changes to files marked assume-unchanged or skip-worktree",
            Self::OldCredential => "files that are older than the claim and look like credentials",
            Self::HoldsCredential => "files that hold a credential from the environment",
            Self::OutsideLink => "links that point out of the repository",
            Self::StaleSubmodule => "submodules whose checkouts have not followed their pointers",
            Self::OnlyStaged => "changes that are staged but not in the working tree",
            Self::Unseen => "files that git ignores or cannot see",
            Self::Excluded | Self::LineEnds | Self::Harness | Self::SetUp | Self::Worktree => {
                return None;
            }
        })
    }

    fn may_be_work(self) -> bool {
        !matches!(self, Self::OutsideLink | Self::StaleSubmodule)
    }
}

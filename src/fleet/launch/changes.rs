//! The changes that an agent made to the files in its directory.

use std::path::Path;

use super::launcher::Launcher;
use crate::{
    checkout::git::{self, Captured, StartTree},
    domain::error::{Code, Error},
};

/// The name of the attachment that holds the changes of an unfinished attempt.
pub const PARTIAL_PATCH: &str = "partial.patch";

/// How the agent's directory differs from the starting tree.
pub enum AgentChanges {
    /// There is no starting tree to compare the directory with.
    Unexamined,
    Unchanged,
    Changed {
        captured: Captured,
        /// False if the patch may be incomplete, as when files are marked assume-unchanged.
        is_whole: bool,
    },
    /// No patch could be made, for this reason.
    Uncaptured(Error),
}

impl AgentChanges {
    pub fn capture(launcher: &Launcher, dir: &Path, start: Option<&StartTree>) -> Self {
        let Some(start) = start else { return Self::Unexamined };
        let mut warnings = Vec::new();
        let repo = launcher.workspace(dir).required_repo();
        let captured = repo.and_then(|repo| git::capture(&repo, start, &mut warnings));
        let is_whole = warnings.is_empty();
        let changes = match captured {
            Ok(captured) => Self::Changed { captured, is_whole },
            Err(error) if error.code == Code::EmptyPatch && is_whole => Self::Unchanged,
            Err(error) => Self::Uncaptured(error),
        };
        launcher.client.warn_all(warnings);
        changes
    }

    pub fn captured(&self) -> Option<&Captured> {
        if let Self::Changed { captured, .. } = self { Some(captured) } else { None }
    }
}

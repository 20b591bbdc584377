//! The changes that an agent made to the files in its directory.

use std::path::Path;

use super::launcher::Launcher;
use crate::{
    checkout::git::{self, Captured, StartTree},
    domain::error::{Code, Error},
};

/// The name of the attachment that holds the changes of an unfinished attempt.
pub const PARTIAL_PATCH: &str = "partial.patch";

/// What an agent left in its directory.
pub enum AgentChanges {
    /// There is no starting tree to compare it with.
    Unexamined,
    Unchanged,
    Changed {
        captured: Captured,
        /// False if git had been told to overlook some files.
        is_whole: bool,
    },
    Uncaptured(Error),
}

impl AgentChanges {
    pub fn capture(launcher: &Launcher, dir: &Path, start: Option<&StartTree>) -> Self {
        let (Some(start), mut warnings) = (start, Vec::new()) else { return Self::Unexamined };
        let repo = launcher.workspace(dir).required_repo();
        let captured = repo.and_then(|repo| git::capture(&repo, start, &mut warnings));
        let is_whole = warnings.is_empty();
        let work = match captured {
            Ok(captured) => Self::Changed { captured, is_whole },
            Err(error) if error.code == Code::EmptyPatch && is_whole => Self::Unchanged,
            Err(error) => Self::Uncaptured(error),
        };
        launcher.client.warn_of(warnings);
        work
    }

    pub fn captured(&self) -> Option<&Captured> {
        if let Self::Changed { captured, .. } = self { Some(captured) } else { None }
    }
}

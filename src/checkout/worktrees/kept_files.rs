//! Deciding whether the files that `keep` names survive from a worktree's last use.

use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::slot::{LastUse, Use, Work};
use crate::{
    checkout::{
        git::{files, remove_any},
        patterns::Patterns,
        workspace::Workspace,
    },
    domain::{
        State,
        error::{Error, Result},
    },
};

/// The untracked paths in a worktree that `keep` names.
pub struct KeptFiles<'a> {
    pub top: &'a Path,
    pub paths: Vec<PathBuf>,
}

impl KeptFiles<'_> {
    /// Whether they may serve `works`. The last use could have changed them, so each of its deliveries
    /// must have landed, or be among `works`. While that is undecided for one, the last use must have
    /// changed none of them, nor have had a set-up of its own.
    pub fn are_trusted(
        &self,
        workspace: &Workspace,
        last: &LastUse,
        works: &[Work],
        had_own_set_up: bool,
    ) -> bool {
        let mut is_undecided = false;
        for earlier in last.works.iter().filter(|earlier| !works.contains(earlier)) {
            let task = workspace.task(&earlier.task).ok().filter(|task| Work::of(task) == *earlier);
            match task.map(|task| task.state) {
                Some(State::Applied) => {}
                Some(State::Ready | State::Completed) => is_undecided = true,
                _ => return false,
            }
        }
        !is_undecided || (!had_own_set_up && !self.have_changed_since(last.prepared.at))
    }

    /// Removes those that do not survive. `trusted` is the last use, if they are trusted.
    pub fn prune(
        &mut self,
        trusted: Option<&LastUse>,
        keep: &Patterns,
        purpose: Use,
    ) -> Result<()> {
        let survives = |path: &Path| {
            let path = path.strip_prefix(self.top).unwrap_or(path);
            // What an agent has made below the top may be source code, whatever its name.
            trusted.is_some_and(|LastUse { prepared, .. }| {
                purpose == Use::Check
                    || keep.covers_from_top(path)
                    || prepared.present.iter().any(|known| path == Path::new(known))
            })
        };
        self.paths.extract_if(.., |path| !survives(path)).try_for_each(|path| {
            remove_any(&path)
                .map_err(|cause| Error::io(format!("remove {}", path.display()), &cause))
        })
    }

    fn have_changed_since(&self, time: SystemTime) -> bool {
        let mut todo = self.paths.clone();
        while let Some(path) = todo.pop() {
            if files::changed_at(&path).is_none_or(|changed_at| changed_at >= time) {
                return true;
            } else if files::is_dir(&path) {
                let Ok(entries) = fs::read_dir(path) else { return true };
                todo.extend(entries.flatten().map(|entry| entry.path()));
            }
        }
        false
    }
}

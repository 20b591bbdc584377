//! A worktree for an agent or a person to work in.

use std::{
    fs::File,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{
    preparation::{Unprepared, set_up_failure},
    slot::{LastUse, Prepared, Slot, Use, Work},
};
use crate::{
    checkout::{
        git::{Filling, Origin, Repo, StartTree, TempDir},
        project::FILE_NAME,
        scripts::{ScriptRunner, Site},
        workspace::Workspace,
    },
    domain::error::Result,
    system,
};

pub struct AgentWorktree<'a> {
    repo: &'a Repo,
    pub path: PathBuf,
    /// `None` for a worktree that is used once.
    slot: Option<(Slot, Option<LastUse>)>,
    prepared: Option<Prepared>,
    /// Shows other processes that a worktree with no slot is in use.
    _lock: Option<File>,
}

impl<'a> AgentWorktree<'a> {
    /// One that will be made at `path`.
    pub fn at(repo: &'a Repo, path: PathBuf) -> Self {
        Self { repo, path, slot: None, prepared: None, _lock: None }
    }

    /// One of the reusable ones in `root`.
    pub fn reused(repo: &'a Repo, root: &Path) -> Result<Self> {
        let (slot, last) = Slot::take(root, repo, Use::Work)?;
        let path = slot.tree();
        Ok(Self { slot: Some((slot, last)), ..Self::at(repo, path) })
    }

    /// Fills the worktree with the starting tree, and sets it up. The inner error is that of a set-up
    /// that failed or could not be run, after which the files are there all the same.
    pub fn make(
        &mut self,
        workspace: &Workspace,
        start: &StartTree,
        runner: &ScriptRunner,
    ) -> Result<Result<()>> {
        let (repo, began_at, temp) = (self.repo, SystemTime::now(), TempDir::new("git")?);
        let (keep, checkout) = (&runner.project.settings.worktree.keep, repo.origin().checkout);
        let project_file = runner.project.file.as_ref().map(|file| file.path.clone());
        let project_file = project_file.filter(|file| *file != checkout.join(FILE_NAME));
        let origin = &Origin { checkout, project_file };
        let last = self.slot.as_mut().and_then(|(_, last)| last.take());
        let indexes = self.slot.as_ref().map_or(temp.path(), |(slot, _)| &slot.dir);
        let mut filling = Filling::new(&self.path, indexes, keep);
        let (worktree, files) = match self.slot {
            Some(_) => repo.add_worktree_again(start, origin, &mut filling)?,
            None => repo.add_worktree(start, origin, &mut filling)?,
        };
        let lock = || system::open_for_lock(&self.path).ok().filter(|dir| dir.try_lock().is_ok());
        self._lock = self.slot.is_none().then(lock).flatten();
        workspace.client.warn_all(filling.warnings);

        let shared = (repo.common_dir.clone(), repo.common_dir.clone());
        let site = &Site {
            dir: &worktree.top,
            repo: Some(repo),
            shown_at: worktree.top.clone(),
            own_git_dir: Some(&worktree.git_dir),
            git_paths: [shared].into_iter().chain(filling.borrowed.dirs).collect(),
            worktrees: workspace.worktrees_dir(runner.options),
        };
        let (files, kept, purpose) = (&files, filling.kept.found, Use::Work);
        let unprepared =
            Unprepared { site, repo, purpose, files, kept, last, works: &[], began_at };
        let ready = unprepared.prepare(workspace, runner);
        let ready = ready.and_then(|ready| ready.map_err(|run| set_up_failure(&run)));
        let changed_at = ready.as_ref().map_or(Some(SystemTime::now()), |ready| ready.changed_at);
        let kept = ready.as_ref().map_or(&[][..], |ready| &ready.prepared.present);
        worktree.note_set_up_files(keep, kept, changed_at)?;
        if let Some((slot, _)) = &mut self.slot {
            slot.note.holds_work = ready.is_ok();
            slot.save()?;
        }
        Ok(ready.map(|ready| self.prepared = Some(ready.prepared)))
    }

    /// Whether `make` has succeeded, so that an agent may have worked there.
    pub fn is_made(&self) -> bool {
        self.prepared.is_some()
    }

    /// Removes the worktree, or frees it for its next use. Call it only if that loses no work.
    /// `delivered` is the work that was done there, if that became a delivery.
    pub fn release(self, delivered: Option<Work>) -> Result<()> {
        let Some((slot, _)) = self.slot else {
            return if self.path.exists() { self.repo.remove_worktree(&self.path) } else { Ok(()) };
        };
        self.repo.forget_worktree(&self.path)?;
        let last = delivered
            .zip(self.prepared)
            .map(|(work, prepared)| LastUse { works: vec![work], prepared });
        slot.release(last).map_err(|error| error.about("the worktree was not freed"))
    }
}

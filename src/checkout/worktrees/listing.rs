//! Listing and removing the worktrees that batonlog keeps.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::slot::{Use, lock, read_note, remove_slot};
use crate::{
    checkout::git::{Repo, remove_any},
    domain::{
        NextStep,
        error::{Code, Error, Result},
        phrase::{option, phrase},
        string_enum,
    },
    system::{self, RealPath},
};

#[derive(Serialize)]
pub struct Listed {
    pub path: String,
    /// The checkout that it was made from.
    pub checkout: String,
    #[serde(rename = "use")]
    pub purpose: Use,
    pub state: WorktreeState,
}

string_enum! {
    WorktreeState("a worktree's state") {
        Idle = "idle",
        InUse = "in_use",
        /// An agent's work is there, and the log may lack some of it.
        HoldsWork = "holds_work",
    }
}

/// A worktree, with its lock unless it is in use.
struct Found {
    listed: Listed,
    tree: PathBuf,
    slot: Option<PathBuf>,
    _lock: Option<File>,
}

pub fn list(root: &Path) -> Vec<Listed> {
    each_in(root).map(|found| found.listed).collect()
}

/// Removes the worktrees at `paths`, or with none, all that are idle. Those that hold work need `force`.
pub fn remove(root: &Path, paths: &[PathBuf], force: bool) -> Result<Vec<Listed>> {
    let real = |path: &PathBuf| path.real_path().unwrap_or_else(|_| path.clone());
    let paths: Vec<_> = paths.iter().map(real).collect();
    let may_go = |state| state == WorktreeState::Idle || force && state == WorktreeState::HoldsWork;
    for path in &paths {
        match each_in(root).find(|found| found.tree == *path).map(|found| found.listed.state) {
            Some(state) if may_go(state) => {}
            state => return Err(refusal(path, state)),
        }
    }
    let mut removed = Vec::new();
    for Found { listed, tree, slot, _lock } in each_in(root) {
        if !may_go(listed.state) || !paths.is_empty() && !paths.contains(&tree) {
            continue;
        }
        // If this fails, git lists the worktree until `git worktree prune`.
        if let Ok(Some(repo)) = Repo::containing(listed.checkout.as_ref()) {
            let _ = repo.forget_worktree(&tree);
        }
        slot.map_or_else(|| remove_any(&tree), |slot| remove_slot(&slot))
            .map_err(|cause| Error::io(format!("remove {}", tree.display()), &cause))?;
        removed.push(listed);
    }
    Ok(removed)
}

fn refusal(path: &Path, state: Option<WorktreeState>) -> Error {
    let path = path.display();
    match state {
        Some(WorktreeState::HoldsWork) => Error::invalid(
            format!("{path} may hold changes that the log does not"),
            phrase!["Save what you need of them, and then add ", option("force"), "."],
        ),
        Some(_) => Error::invalid(format!("{path} is in use"), "Wait for its task to end."),
        None => Error::new(
            Code::NotFound,
            format!("{path} is not one of batonlog's worktrees"),
            phrase!["See them with ", NextStep::ListWorktrees, "."],
        ),
    }
}

fn each_in(root: &Path) -> impl Iterator<Item = Found> {
    let entries = root.real_path().and_then(fs::read_dir).into_iter().flatten().flatten();
    let mut dirs: Vec<_> = entries.map(|entry| entry.path()).collect();
    dirs.sort();
    dirs.into_iter().filter_map(|dir| reusable(&dir).or_else(|| single_use(&dir)))
}

fn reusable(slot: &Path) -> Option<Found> {
    // Only a slot gets a lock file, and its note is settled only once it is locked.
    let (lock, note) = (read_note(slot).map(|_| lock(slot))?, read_note(slot)?);
    let state = match lock {
        None => WorktreeState::InUse,
        Some(_) if note.still_holds_work(slot) => WorktreeState::HoldsWork,
        Some(_) => WorktreeState::Idle,
    };
    let (tree, purpose) = (note.tree(slot), note.purpose);
    let listed =
        Listed { path: tree.display().to_string(), checkout: note.checkout, purpose, state };
    Some(Found { listed, tree, slot: Some(slot.to_owned()), _lock: lock })
}

/// With no project file, `work` makes a worktree for each attempt. One that stays holds work.
fn single_use(dir: &Path) -> Option<Found> {
    let is_ours = dir.file_name()?.to_str()?.contains("-task-") && dir.join(".git").is_file();
    let repo = is_ours.then(|| Repo::containing(dir))?.ok().flatten();
    let checkout = repo.map_or_else(|| dir.to_owned(), |repo| repo.origin().checkout);
    let checkout = checkout.display().to_string();
    let lock = system::open_for_lock(dir).ok().filter(|dir| dir.try_lock().is_ok());
    let state = if lock.is_some() { WorktreeState::HoldsWork } else { WorktreeState::InUse };
    let listed = Listed { path: dir.display().to_string(), checkout, purpose: Use::Work, state };
    Some(Found { listed, tree: dir.to_owned(), slot: None, _lock: lock })
}

//! Taking out of the worker's changes what is not a change, whether or not it was committed.

use super::{
    line_ends,
    old_credentials::is_swept_credential,
    options::CaptureOptions,
    remarks::{Reason, Remarks},
    selection::Selection,
};
use crate::{
    checkout::{
        file_kinds,
        git::{change::Change, paths::path_of, scratch::Scratch},
    },
    domain::error::Result,
};

pub struct Trees<'a> {
    /// The task's starting tree.
    pub start: &'a str,
    /// That tree with the foreign commits.
    pub upstream: &'a str,
    pub work: &'a str,
}

/// The work, with each change that must not travel put back as upstream has it.
pub fn sift(
    scratch: &Scratch,
    trees: &Trees,
    selection: &Selection,
    options: &CaptureOptions,
    remarks: &mut Remarks,
) -> Result<String> {
    let (repo, changes) = (scratch.repo, scratch.changes(trees.upstream, trees.work)?);
    let unchosen: Vec<_> = changes.iter().filter(|it| !selection.has(&it.path)).collect();
    let noise =
        line_ends::noise(scratch, [trees.upstream, trees.work], &unchosen, options, remarks)?;
    let (deleted, mut undone) = (Change::deleted_content(&changes), Vec::new());
    for change in &changes {
        let path = &*change.path;
        let is_new = change.is_addition() && !deleted.contains(&*change.new.id);
        let reason = if selection.has(path) {
            selection.excludes(path).then_some(Reason::Excluded)
        } else if is_new && file_kinds::is_litter(&repo.top, &path_of(path)) {
            Some(Reason::Harness)
        } else if repo.is_from_set_up(&path_of(path)) || is_new && repo.is_kept(&path_of(path)) {
            Some(Reason::SetUp)
        } else if is_new && is_swept_credential(repo, change, options) {
            Some(Reason::OldCredential)
        } else if change.new.is_submodule() && repo.has_own_worktree_at(path) {
            Some(Reason::Worktree)
        } else if is_stale_pointer(scratch, trees.start, change, options)? {
            Some(Reason::StaleSubmodule)
        } else {
            noise.contains(path).then_some(Reason::LineEnds)
        };
        if let Some(reason) = reason {
            remarks.leave_out(path, reason);
            undone.push(change.reversed());
        }
    }
    scratch.edited(trees.work, undone)
}

/// A pull moves a submodule's pointer and leaves its checkout behind. `git commit -a` then records
/// the old commit, which would undo somebody else's update.
fn is_stale_pointer(
    scratch: &Scratch,
    start: &str,
    Change { path, old, new, .. }: &Change,
    options: &CaptureOptions,
) -> Result<bool> {
    let repo = scratch.repo;
    if !(old.is_submodule() && new.is_submodule() && repo.has_repository_at(path)) {
        return Ok(false);
    }
    let (commit, moved_at) = repo.submodule_head(path)?;
    let is_forward = || {
        let ask = repo.git_in(&repo.top.join(path_of(path)), "merge-base --is-ancestor");
        ask.args([&old.id, &new.id]).output().map(|answer| answer.succeeded())
    };
    Ok(commit == new.id
        && (scratch.id_in(start, path)? == commit
            || moved_at.is_some_and(|time| time < options.requested_at) && !is_forward()?))
}

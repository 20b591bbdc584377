//! Taking out of the worker's changes what is not a change, whether or not it was committed.

use std::collections::HashSet;

use super::{
    loose_files::is_older,
    options::CaptureOptions,
    remarks::{Reason, Remarks},
    selection::Selection,
};
use crate::{
    checkout::{
        file_kinds,
        git::{
            change::Change,
            paths::{fields, lossy_text, path_of},
            scratch::Scratch,
        },
    },
    domain::error::Result,
};

/// `work`, with each change that must not travel put back as `from` has it.
pub fn sift(
    scratch: &Scratch,
    [from, work]: [&str; 2],
    selection: &Selection,
    options: &CaptureOptions,
    remarks: &mut Remarks,
) -> Result<String> {
    let (repo, changes) = (scratch.repo, scratch.changes(from, work)?);
    let only_line_ends = differing_only_in_line_ends(scratch, [from, work], &changes)?;
    let old_files: Vec<_> = only_line_ends.iter().map(|it| (&*it.path, &it.old)).collect();
    let untouched = repo.untouched(&old_files)?;
    let only_line_ends: HashSet<_> = only_line_ends.iter().map(|change| &change.path).collect();
    let (mut undone, mut converted, mut converted_earlier) = (Vec::new(), Vec::new(), Vec::new());
    for change in &changes {
        let (path, file) = (&*change.path, path_of(&change.path));
        let reason = if selection.has(path) {
            selection.excludes(path).then_some(Reason::Excluded)
        } else if change.is_addition() && file_kinds::is_litter(&repo.top, &file) {
            Some(Reason::Harness)
        } else if change.new.is_submodule() && repo.has_own_worktree_at(path) {
            Some(Reason::Worktree)
        } else if untouched.contains(path) {
            Some(Reason::LineEnds)
        } else if !only_line_ends.contains(&change.path) {
            None
        } else if is_older(&repo.top.join(file), options.requested_at) {
            converted_earlier.push(lossy_text(path));
            Some(Reason::LineEnds)
        } else {
            converted.push(lossy_text(path));
            None
        };
        if let Some(reason) = reason {
            remarks.leave_out(path, reason);
            undone.push(change.reversed());
        }
    }
    remarks.warn_of("the patch changes only the line ends of", &converted);
    let problem = "files whose line ends were converted before the task existed are left out";
    remarks.warn_of(problem, &converted_earlier);
    scratch.edited(work, undone)
}

/// None count if the worker has changed the attributes, because converting files is then the point.
fn differing_only_in_line_ends<'c>(
    scratch: &Scratch,
    trees: [&str; 2],
    changes: &'c [Change],
) -> Result<Vec<&'c Change>> {
    let is_edit = |change: &&Change| change.old.is_file() && change.old.mode == change.new.mode;
    let edits: Vec<_> = changes.iter().filter(is_edit).collect();
    if edits.is_empty() || changes.iter().any(|it| path_of(&it.path).ends_with(".gitattributes")) {
        return Ok(Vec::new());
    }
    let count = "diff-tree -r -z --numstat --no-renames --ignore-cr-at-eol --diff-filter=M";
    let counts = scratch.git(count).args(trees).bytes()?;
    // Depending on its version, git lists such a file with no lines, or not at all.
    let really_edited: HashSet<_> = fields(&counts)
        .filter(|entry| !entry.starts_with(b"0\t0\t"))
        .filter_map(|entry| entry.splitn(3, |byte| *byte == b'\t').last())
        .collect();
    Ok(edits.into_iter().filter(|change| !really_edited.contains(&*change.path)).collect())
}

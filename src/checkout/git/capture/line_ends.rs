//! Telling a change of line ends from an edit.

use std::collections::{HashMap, HashSet};

use super::{loose_files::is_older, options::CaptureOptions, remarks::Remarks};
use crate::{
    checkout::git::{
        change::Change,
        paths::{fields, lossy_text, path_of},
        scratch::Scratch,
    },
    domain::{
        error::Result,
        phrase::{option, phrase},
    },
};

/// The paths among `changes`, which are between `trees`, that differ only in line ends that the worker
/// did not change. None count if it has changed the attributes, because converting files is then the
/// point.
pub fn noise<'c>(
    scratch: &Scratch,
    trees: [&str; 2],
    changes: &[&'c Change],
    options: &CaptureOptions,
    remarks: &mut Remarks,
) -> Result<HashSet<&'c [u8]>> {
    let is_edit = |change: &&Change| change.old.is_file() && change.old.mode == change.new.mode;
    let edits: Vec<_> = changes.iter().copied().filter(is_edit).collect();
    if edits.is_empty() || changes.iter().any(|it| path_of(&it.path).ends_with(".gitattributes")) {
        return Ok(HashSet::new());
    }
    let (repo, edited) = (scratch.repo, added_lines(scratch, trees, &["--ignore-cr-at-eol"])?);
    let (edits, converted): (Vec<_>, Vec<_>) =
        edits.into_iter().partition(|change| edited.contains_key(&change.path));
    let old_files: Vec<_> = converted.iter().map(|it| (&*it.path, &it.old)).collect();
    let untouched = repo.untouched(&old_files)?;
    let (untouched, converted): (Vec<_>, Vec<_>) =
        converted.into_iter().partition(|change| untouched.contains(&change.path));
    let (earlier, converted): (Vec<_>, Vec<_>) = converted
        .into_iter()
        .partition(|it| is_older(&repo.top.join(path_of(&it.path)), options.requested_at));

    let paths = |changes: &[&Change]| -> Vec<_> {
        changes.iter().map(|change| lossy_text(&change.path)).collect()
    };
    remarks.warn_of("the patch changes only the line ends of", &paths(&converted));
    let problem = "files whose line ends were converted before the task existed are left out";
    remarks.warn_of(problem, &paths(&earlier));
    // One line may differ because the file has gained or lost its last line end.
    let written = added_lines(scratch, trees, &[])?;
    let is_converted = |it: &&Change| written.get(&it.path) > Some(&(edited[&it.path] + 1));
    let also_converted: Vec<_> = edits.into_iter().filter(is_converted).collect();
    remarks.warn_of("the patch also changes the line ends of", &paths(&also_converted));
    warn_if_renormalised(scratch, trees[0], &untouched, remarks)?;
    Ok(untouched.into_iter().chain(earlier).map(|change| &*change.path).collect())
}

/// Git converts an untouched file both for `git commit -a`, where that is an accident, and for
/// `git add --renormalize`, where it is meant. Only the worker knows which it was.
fn warn_if_renormalised(
    scratch: &Scratch,
    from: &str,
    untouched: &[&Change],
    remarks: &mut Remarks,
) -> Result<()> {
    if untouched.is_empty() {
        return Ok(());
    }
    let staged = scratch.git("diff-index --cached --name-only -z").args([from, "--"]).bytes()?;
    let staged: HashSet<_> = fields(&staged).collect();
    let staged = untouched.iter().filter(|change| staged.contains(&*change.path));
    remarks.warn_of(
        phrase![
            "git has converted the line ends of files that nobody edited. Unless they are named with ",
            option("include"),
            ", these are left out"
        ],
        &staged.map(|change| lossy_text(&change.path)).collect::<Vec<_>>(),
    );
    Ok(())
}

/// How many lines are added to each modified file that differs under git's `options`.
fn added_lines(
    scratch: &Scratch,
    trees: [&str; 2],
    options: &[&str],
) -> Result<HashMap<Vec<u8>, u64>> {
    let count = scratch.git("diff-tree -r -z --numstat --no-renames --diff-filter=M");
    let counts = count.args(options).args(trees).bytes()?;
    // Depending on its version, git lists a file that does not differ with no lines, or not at all.
    let parse = |entry: &[u8]| match entry.splitn(3, |byte| *byte == b'\t').collect::<Vec<_>>()[..]
    {
        [b"0", b"0", _] => None,
        [added, _, path] => Some((path.to_vec(), lossy_text(added).parse().unwrap_or(0))),
        _ => None,
    };
    Ok(fields(&counts).filter_map(parse).collect())
}

//! Checking a patch that the worker made itself.

use super::{
    added_text::AddedText,
    captured::Captured,
    diff::added_text,
    inspect,
    options::CaptureOptions,
    refusals::{empty_patch, refuse},
    remarks::Remarks,
    selection::Selection,
};
use crate::{
    checkout::git::{paths::lossy_text, repo::Repo, scratch::Scratch, start_tree::StartTree},
    domain::error::{Code, Error, Result},
};

/// Checks a ready-made patch. Its tree and its changes are known only if the base commit is here.
pub fn check_patch(
    repo: Option<&Repo>,
    start: Option<&StartTree>,
    patch: Vec<u8>,
    options: &CaptureOptions,
    remarks: &mut Remarks,
) -> Result<Captured> {
    let has_header = |line: &[u8]| line.starts_with(b"diff --git ") || line.starts_with(b"+++ ");
    if patch.trim_ascii().is_empty() {
        return Err(empty_patch("the patch file is empty"));
    } else if !patch.split(|byte| *byte == b'\n').any(has_header) {
        return Err(not_a_patch("it names no file"));
    }
    let base = start.map(|start| start.base.clone());
    let (tree, changes, added) = match repo.zip(start) {
        Some((repo, start)) if repo.find_commit(&start.base)?.is_some() => {
            let scratch = Scratch::new(repo)?;
            let [from, tree] = trees_of(&scratch, start, &patch)?;
            let (index, changes) = (scratch.index_of(&tree)?, scratch.changes(&from, &tree)?);
            if changes.is_empty() {
                return Err(empty_patch("nothing differs from the task's starting tree"));
            }
            inspect::check_changes(&scratch, &index, &changes, remarks)?;
            let added = added_text(&scratch, [&from, &tree], &patch)?;
            let selection = Selection::new(&index, &from, options.choices)?;
            inspect::refuse_conflict_markers(Some(&index), &added, &selection)?;
            (Some(tree), changes, added)
        }
        _ => {
            let unchecked =
                "the task's base commit is not available here, so the patch was not checked";
            remarks.warnings.push(unchecked.into());
            let added = AddedText::of(&patch);
            inspect::refuse_conflict_markers(
                None,
                &added,
                &Selection::of_exact_paths(options.choices),
            )?;
            (None, Vec::new(), added)
        }
    };
    // All that a launched agent writes to the log is masked, and a patch cannot be.
    let reveals = |file: &&AddedText| {
        options.is_launched && options.credentials.variable_revealed_by(&file.text).is_some()
    };
    refuse(
        "the patch adds a credential from the environment to",
        added.iter().filter(reveals).map(|file| lossy_text(&file.path)).collect(),
        "Take it out, and make the patch again.",
    )?;
    let likely_secrets = inspect::likely_secrets(&changes, &added, &options.credentials, remarks);
    Ok(Captured { patch, tree, base, changes, likely_secrets })
}

/// The starting tree, and the tree that the patch makes of it.
fn trees_of(scratch: &Scratch, start: &StartTree, patch: &[u8]) -> Result<[String; 2]> {
    let parsed = scratch.git("apply --numstat").input(patch).output()?;
    if !parsed.succeeded() {
        return Err(not_a_patch(&parsed.stderr));
    }
    let from = start.tree(scratch)?;
    let tree = scratch.patched(&from, patch)?.map_err(|why| {
        let message = format!("the patch does not apply to the task's starting tree: {why}");
        Error::new(
            Code::WrongBase,
            message,
            format!("Make it against the base commit {}.", start.base),
        )
    })?;
    Ok([from, tree])
}

fn not_a_patch(why: &str) -> Error {
    let hint = "Write one with `git diff --binary --output=FILE BASE`; a shell's redirection may re-encode it.";
    Error::new(
        Code::InvalidPatch,
        format!("the patch file is not a diff that git can read: {why}"),
        hint,
    )
}

//! Making the patch between two trees, and proving that it gives the second.

use std::collections::HashSet;

use super::{added_text::AddedText, pictures::with_whole_pictures};
use crate::{
    checkout::git::{change::Change, scratch::Scratch},
    domain::{
        Fence, TaskStep,
        error::{Code, Error, Result},
        limits::{ARTIFACT_BYTES, check_size},
        phrase::{option, phrase},
    },
};

const DIFF: &str = "diff-tree -r -p -U3 --binary --full-index --no-ext-diff --no-textconv --no-color \
                    --ignore-submodules=none --submodule=short --src-prefix=a/ --dst-prefix=b/";
/// Git compares each of this many new files with each deleted one. Beyond that, it still finds the
/// files that were moved unchanged or under the same name.
const WITH_RENAMES: [&str; 2] = ["-M", "-l2000"];
const WITHOUT_RENAMES: [&str; 1] = ["--no-renames"];

/// The patch that makes `changes`, which are those between `trees`.
pub fn proven_patch(scratch: &Scratch, trees: [&str; 2], changes: &[Change]) -> Result<Vec<u8>> {
    let mut failure = String::new();
    // `git apply` cannot follow every rename that `git diff` writes, such as that of a link.
    for renames in [&WITH_RENAMES[..], &WITHOUT_RENAMES] {
        let diff =
            scratch.git(DIFF).args(renames).args(trees).at_most(ARTIFACT_BYTES + 1).output()?;
        check_size("the patch", diff.stdout.len(), ARTIFACT_BYTES).map_err(|error| Error {
            hint: phrase![
                "Look for large files with `git status`, and leave out those that are not part of \
                 the work with ",
                option("exclude"),
                "."
            ],
            ..error
        })?;
        let patch = with_whole_pictures(scratch, diff.checked()?, changes)?;
        match fault_of(scratch, &patch, changes)? {
            Some(fault) => failure = fault,
            None => return Ok(patch),
        }
    }
    Err(Error::new(
        Code::UnsupportedChange,
        format!("the patch does not reproduce the working tree: {failure}"),
        phrase![
            "Commit and push the work, and say where it is with ",
            TaskStep::ReplyReady(Fence::None).on_unnamed_task(),
            "."
        ],
    ))
}

/// What `patch`, which is between `trees`, adds to each file. That includes the files that it has in
/// git's binary form, which a `-diff` attribute also gives to plain text.
pub fn added_text(scratch: &Scratch, trees: [&str; 2], patch: &[u8]) -> Result<Vec<AddedText>> {
    let mut added = AddedText::of(patch);
    if patch.split(|byte| *byte == b'\n').any(|line| line == b"GIT binary patch") {
        let diff = scratch.git(DIFF).args(WITH_RENAMES).args(["--text", "--diff-filter=d"]);
        let as_text = diff.args(trees).at_most(2 * ARTIFACT_BYTES).output()?.stdout;
        let known: HashSet<_> = added.iter().map(|file| file.path.clone()).collect();
        added.extend(AddedText::of(&as_text).into_iter().filter(|it| !known.contains(&it.path)));
    }
    Ok(added)
}

/// Applies the patch to the changed files alone, so that the cost does not grow with the repository.
fn fault_of(scratch: &Scratch, patch: &[u8], changes: &[Change]) -> Result<Option<String>> {
    let (patched, wanted) = (scratch.empty_index(), scratch.empty_index());
    patched.make(changes.iter().filter(|change| !change.is_addition()).map(Change::reversed))?;
    wanted.make(changes.iter().filter(|change| !change.is_deletion()).cloned())?;
    let applied = patched.git("apply --cached").input(patch).output()?;
    if !applied.succeeded() {
        return Ok(Some(applied.stderr));
    }
    Ok((patched.write_tree()? != wanted.write_tree()?).then(|| "the trees differ".to_owned()))
}

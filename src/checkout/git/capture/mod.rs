//! Turning a working tree into a patch, and checking that the patch reproduces that tree.

use super::{
    command::{fields, list_paths, lossy_text, nul_terminated},
    repo::Repo,
    scratch::{Change, Index, Scratch, nested_repositories, refuse_repositories},
    start_tree::StartTree,
};
use crate::domain::{
    Fence, TaskStep,
    error::{Code, Error, Result},
    limits::{ARTIFACT_BYTES, check_size},
    phrase::{Phrase, phrase},
};

const DIFF: &str = "diff-tree -r -p -U3 --binary --full-index --no-renames --no-ext-diff --no-textconv \
                    --no-color --ignore-submodules=none --src-prefix=a/ --dst-prefix=b/";

pub struct Captured {
    pub patch: Vec<u8>,
    pub tree: String,
    pub changes: Vec<Change>,
}

/// Everything between the starting tree and the working tree, as git would store it.
pub fn capture(repo: &Repo, start: &StartTree, warnings: &mut Vec<String>) -> Result<Captured> {
    let scratch = Scratch::new(repo)?;
    let from = start.tree(&scratch)?;
    require_descent(repo, start)?;
    let index = scratch.copy_of_users_index()?;
    refuse_dirty_submodules(repo, &index)?;
    refuse_unmerged(&index)?;
    let overlooked: Vec<_> =
        index.assumed_unchanged_files()?.iter().map(|path| lossy_text(path)).collect();
    if !overlooked.is_empty() {
        let files = list_paths(&overlooked);
        warnings.push(format!(
            "changes to files marked assume-unchanged or skip-worktree are left out: {files}"
        ));
    }
    add_everything(&index)?;
    let tree = index.write_tree()?;
    start.require_needs_in(&scratch, &from, &tree, warnings)?;
    let changes = scratch.changes(&from, &tree)?;
    check_changes(&index, &changes)?;

    let diff = scratch.git(DIFF).arg(&from).arg(&tree).at_most(ARTIFACT_BYTES + 1).output()?;
    check_size("the patch", diff.stdout.len(), ARTIFACT_BYTES).map_err(|error| Error {
        hint: "Look for large files with `git status`, and remove or ignore those that are not part of the work.".into(),
        ..error
    })?;
    let patch = diff.checked()?;
    match scratch.patched(&from, &patch)? {
        Ok(proved) if proved == tree => Ok(Captured { patch, tree, changes }),
        outcome => Err(Error::new(
            Code::UnsupportedChange,
            format!(
                "the patch does not reproduce the working tree: {}",
                outcome.err().as_deref().unwrap_or("the trees differ")
            ),
            phrase![
                "Commit and push the work, and say where it is with ",
                TaskStep::ReplyReady(Fence::None).on_unnamed_task(),
                "."
            ],
        )),
    }
}

/// Checks a ready-made patch, and returns the tree that it gives and the files that it changes.
/// Returns `None` if the base commit is not available.
pub fn check_patch(
    repo: Option<&Repo>,
    start: Option<&StartTree>,
    patch: &[u8],
) -> Result<Option<(String, Vec<Change>)>> {
    let not_a_patch = |why: &str| {
        let hint = "Write one with `git diff --binary --output=FILE BASE`; a shell's redirection may re-encode it.";
        Error::new(
            Code::InvalidPatch,
            format!("the patch file is not a diff that git can read: {why}"),
            hint,
        )
    };
    let has_header = |line: &[u8]| line.starts_with(b"diff --git ") || line.starts_with(b"+++ ");
    if patch.trim_ascii().is_empty() {
        return Err(empty_patch("the patch file is empty"));
    } else if !patch.split(|byte| *byte == b'\n').any(has_header) {
        return Err(not_a_patch("it names no file"));
    }
    let (Some(repo), Some(start)) = (repo, start) else { return Ok(None) };
    if repo.find_commit(&start.base)?.is_none() {
        return Ok(None);
    }
    let scratch = Scratch::new(repo)?;
    let parsed = scratch.git("apply --numstat").input(patch).output()?;
    if !parsed.succeeded() {
        return Err(not_a_patch(&parsed.stderr));
    }
    let from = start.tree(&scratch)?;
    let tree = scratch.patched(&from, patch)?.map_err(|why| {
        let message = format!("the patch does not apply to the task's starting tree: {why}");
        Error::new(
            Code::WrongBase,
            message,
            format!("Make it against the base commit {}.", start.base),
        )
    })?;
    let changes = scratch.changes(&from, &tree)?;
    check_changes(&scratch.index_of(&tree)?, &changes)?;
    Ok(Some((tree, changes)))
}

fn add_everything(index: &Index) -> Result<()> {
    let added = index.git("add -A --sparse").output()?;
    if !added.succeeded() {
        // `git add` fails on a nested repository that has no commit. `ls-files` lists nested
        // repositories with a trailing slash.
        let untracked = index.git("ls-files -z --others --exclude-standard").bytes()?;
        let nested: Vec<_> =
            fields(&untracked).filter_map(|path| path.strip_suffix(b"/")).map(lossy_text).collect();
        if !nested.is_empty() {
            return Err(nested_repositories(&nested));
        }
    }
    added.checked().map(drop)
}

/// Fails unless `HEAD` descends from the base commit. Otherwise the patch would also undo every
/// change that the base commit has and `HEAD` lacks.
fn require_descent(repo: &Repo, start: &StartTree) -> Result<()> {
    if repo.is_ancestor(&repo.base(&start.base)?, "HEAD")? {
        return Ok(());
    }
    Err(Error::new(
        Code::WrongBase,
        format!("HEAD does not descend from the task's base commit {}", start.base),
        format!(
            "Move your work onto it, as with `git rebase --autostash {}`, and submit again.",
            start.base
        ),
    ))
}

fn refuse_dirty_submodules(repo: &Repo, index: &Index) -> Result<()> {
    if !repo.top.join(".gitmodules").exists() {
        return Ok(());
    }
    let status =
        index.git("status --porcelain=v2 -z --no-renames --ignore-submodules=none").bytes()?;
    let dirty = fields(&status).filter_map(|entry| {
        match entry.splitn(9, |byte| *byte == b' ').collect::<Vec<_>>()[..] {
            [b"1", _, [b'S', _, edited, untracked], .., path]
                if [*edited, *untracked] != *b".." =>
            {
                Some(lossy_text(path))
            }
            _ => None,
        }
    });
    let hint = "Undo the changes inside it, or hand them over as a task in that repository.";
    refuse("a patch cannot carry changes inside a submodule", dirty.collect(), hint)
}

fn refuse_unmerged(index: &Index) -> Result<()> {
    let entries = index.git("ls-files -z --unmerged").bytes()?;
    let mut paths: Vec<_> = fields(&entries)
        .filter_map(|entry| Some(lossy_text(entry).split_once('\t')?.1.to_owned()))
        .collect();
    paths.dedup();
    refuse(
        "a merge has left conflicts in",
        paths,
        "Resolve them, mark them with `git add`, and submit again.",
    )
}

/// Refuses an empty patch, and changes that a patch cannot carry.
fn check_changes(index: &Index, changes: &[Change]) -> Result<()> {
    if changes.is_empty() {
        return Err(empty_patch("nothing differs from the task's starting tree"));
    }
    refuse_repositories(changes)?;
    let paths = nul_terminated(
        changes.iter().filter(|change| !change.is_deletion()).map(|change| &*change.path),
    );
    let answers = index.git("check-attr -z --stdin filter").input(&paths).bytes()?;
    let answers: Vec<_> = answers.split(|byte| *byte == 0).collect();
    let large = answers
        .chunks_exact(3)
        .filter(|answer| answer[2] == b"lfs")
        .map(|answer| lossy_text(answer[0]));
    let hint = phrase![
        "Push them another way, or attach them with ",
        TaskStep::AttachFile.on_unnamed_task(),
        "."
    ];
    refuse("a patch would carry only the pointers of these Git LFS files", large.collect(), hint)
}

fn refuse(problem: &str, paths: Vec<String>, hint: impl Into<Phrase>) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    Err(Error::new(Code::UnsupportedChange, format!("{problem}: {}", list_paths(&paths)), hint)
        .with("files", paths))
}

fn empty_patch(why: &str) -> Error {
    let hint = phrase![
        "Check that you are in the right checkout. To answer without a patch, use ",
        TaskStep::ReplyReady(Fence::None).on_unnamed_task(),
        "."
    ];
    Error::new(Code::EmptyPatch, format!("{why}, so there is no patch to submit"), hint)
}

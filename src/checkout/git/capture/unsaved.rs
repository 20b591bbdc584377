//! Finding all that would be lost with a worktree, beyond its patch.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use super::{
    foreign_commits::{ReflogEntry, reflog},
    loose_files::LooseFiles,
    remarks::Remarks,
};
use crate::{
    checkout::git::{
        files,
        paths::{bytes_of, fields, list_paths, path_of},
        repo::Repo,
        scratch::Scratch,
    },
    domain::error::Result,
};

/// Notes the files that the tree `work` lacks, and the work that only git's record of the worktree
/// holds.
pub fn note_unsaved(scratch: &Scratch, work: &str, remarks: &mut Remarks) -> Result<()> {
    let saved = scratch.git("ls-tree -r -z --name-only").arg(work).bytes()?;
    note_files(scratch.repo, &saved, remarks)?;
    note_commits(scratch, work, remarks)?;
    if scratch.repo.git_dir.join("locked").exists() {
        remarks.unsaved.push("the worktree is locked with `git worktree lock`".to_owned());
    }
    Ok(())
}

/// Compares the disk with `saved`, a list of paths. This does not ask git what is untracked, so it
/// also finds what git never lists, such as a directory named `.git`.
fn note_files(repo: &Repo, saved: &[u8], remarks: &mut Remarks) -> Result<()> {
    let (mut loose, mut unpushed) = (LooseFiles::of_any_age(&repo.top), Vec::new());
    let mut checkouts = vec![(PathBuf::new(), saved.to_vec())];
    while let Some((root, saved)) = checkouts.pop() {
        let saved: HashSet<_> = fields(&saved).map(|path| root.join(path_of(path))).collect();
        let dirs = saved.iter().flat_map(|path| path.ancestors().skip(1)).chain([&*root]);
        let dirs: HashSet<_> = dirs.filter(|dir| dir.starts_with(&root)).collect();
        for path in dirs.iter().flat_map(|dir| entries(&repo.top, dir)) {
            let is_saved = saved.contains(&path);
            let is_submodule = is_saved && files::is_dir(&repo.top.join(&path));
            if is_submodule && repo.has_repository_at(&bytes_of(&path)) {
                if repo.has_unpushed_commits(&bytes_of(&path), &["--all"])? {
                    unpushed.push(path.display().to_string());
                }
                let tracked = repo.git_in(&repo.top.join(&path), "ls-files -z").bytes()?;
                checkouts.push((path, tracked));
            } else if is_submodule {
                checkouts.push((path, Vec::new()));
            } else if !is_saved && !dirs.contains(&*path) && path != root.join(".git") {
                loose.at(&path).iter().for_each(|it| remarks.leave_out_unsaved(&bytes_of(it)));
            }
        }
    }
    if !unpushed.is_empty() {
        remarks
            .unsaved
            .push(format!("these submodules have unpushed commits: {}", list_paths(&unpushed)));
    }
    Ok(())
}

fn entries(top: &Path, dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(top.join(dir)).into_iter().flatten().flatten();
    entries.map(|entry| dir.join(entry.file_name())).collect()
}

/// A commit is left behind when `HEAD` is moved away from it. One that an amendment or a rebase has
/// replaced is not, and nor is one whose changes are in `work` anyway.
fn note_commits(scratch: &Scratch, work: &str, remarks: &mut Remarks) -> Result<()> {
    let (repo, entries) = (scratch.repo, reflog(scratch.repo, "HEAD")?);
    let is_move =
        |entry: &ReflogEntry| ["checkout:", "reset:"].iter().any(|it| entry.action.starts_with(it));
    let own_refs = repo.git("for-each-ref --format=%(objectname) refs/worktree/").line()?;
    let left = entries.windows(2).filter(|pair| is_move(&pair[0])).map(|pair| &*pair[1].commit);
    let made: Vec<_> = entries.iter().filter(|it| it.made_commit()).map(|it| &*it.commit).collect();
    let stashes = stashes_made_here(repo, &entries)?;
    let left = left.filter(|commit| made.contains(commit)).chain(own_refs.lines());
    let mut lost = Vec::new();
    for commit in left.chain(stashes.iter().map(String::as_str)) {
        let has_changes = match repo.git("merge-base HEAD").arg(commit).output()?.checked() {
            Ok(fork) => {
                let fork = scratch.tree_of(String::from_utf8_lossy(&fork).trim())?;
                scratch.merge(&fork, work, &scratch.tree_of(commit)?)?.as_deref() == Ok(work)
            }
            Err(_) => false,
        };
        let is_stash = stashes.iter().any(|stash| stash == commit);
        if (is_stash || !has_changes) && !lost.iter().any(|known| known == commit) {
            lost.push(commit.to_owned());
        }
    }
    if !lost.is_empty() {
        let commits = list_paths(&lost);
        remarks.unsaved.push(format!("work was set aside in these commits or stashes: {commits}"));
    }
    Ok(())
}

/// Every worktree shares the stash. An entry counts if it is newer than this worktree, and was made on
/// a commit that this worktree has been at, with no branch unless the agent has switched to one.
fn stashes_made_here(repo: &Repo, entries: &[ReflogEntry]) -> Result<Vec<String>> {
    let made_at = repo.top.join(".git").metadata().and_then(|pointer| pointer.modified());
    let made_at =
        made_at.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
    let has_switched = entries.iter().any(|entry| entry.action.starts_with("checkout:"));
    let is_from_here = |line: &str| {
        let [id, time, parent, rest] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let is_ours = time.parse::<u64>().ok()? >= made_at.as_secs()
            && entries.iter().any(|entry| *entry.commit == *parent)
            && (has_switched || rest.contains(" (no branch): "));
        is_ours.then(|| id.to_owned())
    };
    let list = repo
        .git("log --walk-reflogs --no-show-signature --format=%H%x20%ct%x20%P%x20%s refs/stash --");
    Ok(String::from_utf8_lossy(&list.output()?.stdout).lines().filter_map(is_from_here).collect())
}

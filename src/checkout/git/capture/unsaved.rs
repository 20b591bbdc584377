//! Finding all that would be lost with a worktree, beyond its patch.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use super::{loose_files::LooseFiles, remarks::Remarks};
use crate::{
    checkout::git::{
        files,
        paths::{bytes_of, fields, list_paths, path_of},
        reflog::{REFLOG, Reflog},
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
    let unpushed = scratch.repo.submodules_with_unpushed_commits()?;
    if !unpushed.is_empty() {
        let names = list_paths(&unpushed);
        remarks.unsaved.push(format!("these submodules have unpushed commits: {names}"));
    }
    if scratch.repo.git_dir.join("locked").exists() {
        remarks.unsaved.push("the worktree is locked with `git worktree lock`".to_owned());
    }
    Ok(())
}

/// Compares the disk with `saved`, a list of paths. This does not ask git what is untracked, so it
/// also finds what git never lists, such as a directory named `.git`.
fn note_files(repo: &Repo, saved: &[u8], remarks: &mut Remarks) -> Result<()> {
    let mut unlisted = Vec::new();
    let mut checkouts = vec![(PathBuf::new(), saved.to_vec())];
    while let Some((root, saved)) = checkouts.pop() {
        let saved: HashSet<_> = fields(&saved).map(|path| root.join(path_of(path))).collect();
        let dirs = saved.iter().flat_map(|path| path.ancestors().skip(1)).chain([&*root]);
        let dirs: HashSet<_> = dirs.filter(|dir| dir.starts_with(&root)).collect();
        for path in dirs.iter().flat_map(|dir| entries(&repo.top, dir)) {
            let is_saved = saved.contains(&path);
            let is_submodule = is_saved && files::is_dir(&repo.top.join(&path));
            if is_submodule && repo.has_repository_at(&bytes_of(&path)) {
                let tracked = repo.git_in(&repo.top.join(&path), "ls-files -z").bytes()?;
                checkouts.push((path, tracked));
            } else if is_submodule {
                checkouts.push((path, Vec::new()));
            } else if !is_saved && !dirs.contains(&*path) && path != root.join(".git") {
                unlisted.push(path);
            }
        }
    }
    let loose = LooseFiles::of_any_age(repo).among(unlisted);
    loose.iter().for_each(|path| remarks.leave_out_unsaved(&bytes_of(path)));
    Ok(())
}

fn entries(top: &Path, dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(top.join(dir)).into_iter().flatten().flatten();
    entries.map(|entry| dir.join(entry.file_name())).collect()
}

/// Notes the commits and stashes that only this worktree refers to, and whose changes `work` lacks.
fn note_commits(scratch: &Scratch, work: &str, remarks: &mut Remarks) -> Result<()> {
    let (repo, reflog) = (scratch.repo, Reflog::read(scratch.repo.git(REFLOG), "HEAD")?);
    let own_refs = repo.git("for-each-ref --format=%(objectname) refs/worktree/").line()?;
    let left = reflog.left_behind().map(|(commit, command)| (&**commit, command == "reset"));
    let mut lost = Vec::new();
    for (commit, was_reset) in left.chain(own_refs.lines().map(|commit| (commit, false))) {
        if !lost.iter().any(|known| known == commit) && !is_in(scratch, work, commit, was_reset)? {
            lost.push(commit.to_owned());
        }
    }
    lost.extend(stashes_made_here(repo, &reflog)?);
    if !lost.is_empty() {
        let commits = list_paths(&lost);
        remarks.unsaved.push(format!("work was set aside in these commits or stashes: {commits}"));
    }
    Ok(())
}

/// Whether the tree `work` has the changes of `commit`. After a reset, a conflict means that the agent
/// has rewritten them.
fn is_in(scratch: &Scratch, work: &str, commit: &str, was_reset: bool) -> Result<bool> {
    let Some(fork) = scratch.repo.git("merge-base HEAD").arg(commit).maybe_line()? else {
        return Ok(false);
    };
    let (fork, tree) = (scratch.tree_of(&fork)?, scratch.tree_of(commit)?);
    let changed_in = |tree: &str| -> Result<HashSet<_>> {
        Ok(scratch.changes(&fork, tree)?.into_iter().map(|change| change.path).collect())
    };
    Ok(match scratch.merge(&fork, work, &tree)? {
        Ok(merged) => merged == work,
        Err(_) => was_reset && changed_in(&tree)?.is_subset(&changed_in(work)?),
    })
}

/// Every worktree shares the stash. An entry counts if it is newer than this worktree, and was made on
/// a commit that this worktree has been at, with no branch unless the agent has switched to one.
fn stashes_made_here(repo: &Repo, Reflog(entries): &Reflog) -> Result<Vec<String>> {
    let made_at = repo.top.join(".git").metadata().and_then(|pointer| pointer.modified());
    let made_at =
        made_at.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
    let has_switched = entries.iter().any(|entry| entry.command() == "checkout");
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

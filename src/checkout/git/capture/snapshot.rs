//! Reading the worker's working tree into a git tree.
//!
//! `git add -A` is not suitable: it fails on a device or an empty repository, and does not say what
//! it passes over. Instead each path that `git status` lists is added or left out.

use std::collections::HashSet;

use super::{
    loose_files::LooseFiles,
    old_credentials::is_old_credential,
    options::CaptureOptions,
    refusals::{refuse, refuse_nested_repositories},
    remarks::{Reason, Remarks},
    selection::Selection,
};
use crate::{
    checkout::{
        file_kinds,
        git::{
            change::Change,
            files,
            index::{Index, SpecialEntries},
            paths::{bytes_of, lossy_text, path_of},
            repo::Repo,
            scratch::Scratch,
            status::{STATUS, Status, Tracked},
        },
    },
    domain::{
        error::Result,
        phrase::{option, phrase},
    },
};

struct Reader<'a> {
    scratch: &'a Scratch<'a>,
    repo: &'a Repo,
    /// The task's starting tree.
    start: &'a str,
    selection: &'a Selection,
    options: &'a CaptureOptions<'a>,
    marked: HashSet<Vec<u8>>,
}

/// The working tree as git would store it, less what must not travel. `index` is a copy of the
/// user's.
pub fn snapshot(
    scratch: &Scratch,
    index: &Index,
    start: &str,
    selection: &Selection,
    options: &CaptureOptions,
    remarks: &mut Remarks,
) -> Result<String> {
    let (repo, SpecialEntries { marked, submodules }) = (scratch.repo, index.special_entries()?);
    let marked = index.unmark(marked)?.into_iter().collect();
    let reader = Reader { scratch, repo, start, selection, options, marked };
    let status = Status::read(index.git(STATUS).arg("--ignored=matching"))?;
    refuse(
        "a merge has left conflicts in",
        status.unmerged.iter().map(|path| lossy_text(path)).collect(),
        "Resolve them, mark them with `git add`, and submit again.",
    )?;
    reader.refuse_work_in_submodules(&status, submodules.keys())?;

    let (mut added, mut removed, mut nested) = (Vec::new(), Vec::new(), Vec::new());
    for file in status.tracked.iter().filter(|file| file.differs_from_index()) {
        match reader.reason_against_tracked(file)? {
            Some(reason) => remarks.leave_out(&file.path, reason),
            None if file.unstaged == 'D' => removed.push(&*file.path),
            None => added.push(&*file.path),
        }
    }
    let mut unless_moved = Vec::new();
    for path in &status.untracked {
        match reader.reason_against_untracked(path) {
            Some(reason @ (Reason::Harness | Reason::OldCredential)) => {
                unless_moved.push((&**path, reason))
            }
            Some(reason) => remarks.leave_out(path, reason),
            None if path.ends_with(b"/") => nested.push(lossy_text(&path[..path.len() - 1])),
            None => added.push(path),
        }
    }
    refuse_nested_repositories(nested)?;
    added.extend(selection.included().filter(|path| reader.is_storable(path)));
    index.update("--force-remove", removed)?;
    index.update("--add --remove --replace", added)?;
    let mut tree = index.write_tree()?;
    let paths: Vec<_> = unless_moved.iter().map(|(path, _)| *path).collect();
    let moved: HashSet<_> = reader.moved_files(&paths, &tree)?.into_iter().collect();
    if !moved.is_empty() {
        index.update("--add --replace", moved.iter().copied())?;
        tree = index.write_tree()?;
    }
    for (path, reason) in unless_moved.into_iter().filter(|(path, _)| !moved.contains(path)) {
        remarks.leave_out(path, reason);
    }
    reader.note_what_git_passes_over(&status, &tree, remarks)?;
    Ok(tree)
}

impl Reader<'_> {
    /// A submodule that is not checked out is an empty directory, and git sees nothing in it.
    fn refuse_work_in_submodules<'p>(
        &self,
        status: &'p Status,
        submodules: impl Iterator<Item = &'p Vec<u8>>,
    ) -> Result<()> {
        let mut loose = LooseFiles::since(self.repo, self.options.work_began_at());
        let mut has_loose_files = |path: &[u8]| {
            let dir = self.repo.top.join(path_of(path));
            let entries = || dir.read_dir().into_iter().flatten().flatten();
            !self.repo.has_repository_at(path)
                && files::is_dir(&dir)
                && !loose.among(entries().map(|it| path_of(path).join(it.file_name()))).is_empty()
        };
        let mut dirty = Vec::new();
        for Tracked { path, .. } in status.tracked.iter().filter(|it| it.is_dirty_submodule) {
            dirty.extend(self.has_work_inside(path)?.then_some(path));
        }
        let dirty = dirty.into_iter().chain(submodules.filter(|path| has_loose_files(path)));
        let dirty = dirty.filter(|path| !self.selection.excludes(path));
        let dirty = dirty.filter(|path| !self.repo.has_own_worktree_at(path));
        let hint = phrase![
            "Commit and push them in the submodule's own repository, so that the patch can carry its \
             new commit. Or leave the submodule out with ",
            option("exclude"),
            "."
        ];
        let problem = "a patch cannot carry uncommitted changes inside a submodule";
        refuse(problem, dirty.map(|path| lossy_text(path)).collect(), hint)
    }

    /// Whether a submodule has an edit, or a new file that is neither litter nor build output.
    fn has_work_inside(&self, submodule: &[u8]) -> Result<bool> {
        let (repo, dir) = (self.repo, path_of(submodule));
        let inside = repo.git_in(&repo.top.join(&dir), STATUS).arg("--untracked-files=normal");
        let Status { tracked, unmerged, untracked, .. } = Status::read(inside)?;
        let untracked = untracked.iter().map(|path| dir.join(path_of(path)));
        Ok(!(tracked.is_empty()
            && unmerged.is_empty()
            && LooseFiles::of_any_age(repo).among(untracked).is_empty()))
    }

    fn reason_against_tracked(&self, file: &Tracked) -> Result<Option<Reason>> {
        Ok(match &*file.path {
            path if self.selection.excludes(path) => Some(Reason::Excluded),
            path if file_kinds::is_device(&self.repo.top, &path_of(path)) => Some(Reason::Harness),
            path if self.selection.includes(path) => None,
            path if self.marked.contains(path) => Some(Reason::Marked),
            _ if file.in_index.is_submodule() && self.is_stale(file)? => {
                Some(Reason::StaleSubmodule)
            }
            _ => None,
        })
    }

    /// Whether a submodule differs from its pointer only because nobody has updated it. Git moves
    /// the pointer in a pull or a checkout, and leaves the submodule where it was.
    fn is_stale(&self, submodule: &Tracked) -> Result<bool> {
        let path = &*submodule.path;
        if !self.repo.has_repository_at(path) {
            return Ok(submodule.unstaged == 'D' && self.repo.declared_submodules()?.contains(path));
        }
        let (commit, moved_at) = self.repo.submodule_head(path)?;
        Ok(moved_at.is_some_and(|moved_at| moved_at < self.options.requested_at)
            || self.scratch.id_in(self.start, path)? == commit)
    }

    fn reason_against_untracked(&self, path: &[u8]) -> Option<Reason> {
        let (top, file) = (&self.repo.top, &path_of(path));
        match path {
            _ if self.selection.excludes(path) => Some(Reason::Excluded),
            _ if file_kinds::is_device(top, file) => Some(Reason::Harness),
            [.., b'/'] if self.repo.has_own_worktree_at(path) => Some(Reason::Worktree),
            [.., b'/'] if self.repo.has_own_submodule_at(path) => Some(Reason::StaleSubmodule),
            _ if self.selection.includes(path) => None,
            _ if self.repo.is_kept(file) || self.repo.is_from_set_up(file) => Some(Reason::SetUp),
            _ if file_kinds::is_litter(top, file) => Some(Reason::Harness),
            _ if file_kinds::is_link_to_outside(top, file) => Some(Reason::OutsideLink),
            _ if is_old_credential(self.repo, path, self.options) => Some(Reason::OldCredential),
            _ => None,
        }
    }

    /// Those of `left_out` that are exact copies of files that `tree` no longer has. Leaving one out
    /// would turn a move into a deletion.
    fn moved_files<'p>(&self, left_out: &[&'p [u8]], tree: &str) -> Result<Vec<&'p [u8]>> {
        let has_content = |path: &&[u8]| {
            let file = self.repo.top.join(path_of(path)).symlink_metadata();
            file.is_ok_and(|file| file.is_file() && file.len() > 0)
        };
        let files: Vec<_> = left_out.iter().copied().filter(has_content).collect();
        if files.is_empty() {
            return Ok(files);
        }
        let changes = self.scratch.changes(self.start, tree)?;
        let deleted = Change::deleted_content(&changes);
        if deleted.is_empty() {
            return Ok(Vec::new());
        }
        let ids = self.repo.ids_on_disk(&files)?;
        let is_moved = |path: &&[u8]| ids.get(*path).is_some_and(|id| deleted.contains(&**id));
        Ok(files.iter().copied().filter(is_moved).collect())
    }

    fn is_storable(&self, path: &[u8]) -> bool {
        let (top, path) = (&self.repo.top, &path_of(path));
        files::is_file(top, path) && !file_kinds::is_device(top, path)
    }

    fn note_what_git_passes_over(
        &self,
        status: &Status,
        tree: &str,
        remarks: &mut Remarks,
    ) -> Result<()> {
        let mut loose = LooseFiles::since(self.repo, self.options.work_began_at());
        for path in loose.among(status.ignored.iter().map(|path| path_of(path))) {
            // Ignoring a credential is deliberate, and no hint should invite sending it.
            if !file_kinds::is_named_like_credential(&path) && !self.selection.has(&bytes_of(&path))
            {
                remarks.leave_out(&bytes_of(&path), Reason::Ignored);
            }
        }
        status.unreadable.iter().for_each(|path| remarks.leave_out(path, Reason::Unseen));

        let is_staged =
            |file: &&Tracked| file.in_index != file.in_head && !file.in_index.is_absent();
        let edited_again = status.tracked.iter().filter(is_staged).filter(|it| it.unstaged != '.');
        let edited_again: Vec<_> = edited_again.collect();
        if !edited_again.is_empty() {
            let changes = self.scratch.changes("HEAD", tree)?;
            let changed: HashSet<_> = changes.iter().map(|change| &change.path).collect();
            for file in edited_again.iter().filter(|file| !changed.contains(&file.path)) {
                let kept = self
                    .options
                    .kept_tree
                    .and_then(|tree| self.scratch.id_in(tree, &file.path).ok());
                if kept.as_ref() != Some(&file.in_index.id) {
                    remarks.leave_out(&file.path, Reason::OnlyStaged);
                }
            }
        }
        Ok(())
    }
}

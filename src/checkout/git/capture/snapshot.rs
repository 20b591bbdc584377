//! Reading the worker's working tree into a git tree.
//!
//! `git add -A` is not suitable: it fails on a device or an empty repository, and does not say what
//! it passes over. Instead each path that `git status` lists is added or left out.

use std::{collections::HashSet, time::SystemTime};

use super::{
    loose_files::{LooseFiles, is_older},
    options::CaptureOptions,
    refusals::{refuse, refuse_nested_repositories},
    remarks::{Reason, Remarks},
    selection::Selection,
};
use crate::{
    checkout::{
        file_kinds,
        git::{
            files,
            index::{Index, SpecialEntries},
            paths::{bytes_of, lossy_text, path_of},
            repo::Repo,
            scratch::Scratch,
            status::{STATUS, Status, Tracked},
        },
        key_patterns,
    },
    domain::{
        error::Result,
        phrase::{option, phrase},
    },
};

/// How much of an old untracked file is searched for a key.
const SEARCHED_BYTES: u64 = 64 << 10;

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
    for file in status.tracked.iter().filter(|file| file.unstaged != '.') {
        match reader.reason_against_tracked(file)? {
            Some(reason) => remarks.leave_out(&file.path, reason),
            None if file.unstaged == 'D' => removed.push(&*file.path),
            None => added.push(&*file.path),
        }
    }
    for path in &status.untracked {
        match reader.reason_against_untracked(path) {
            Some(reason) => remarks.leave_out(path, reason),
            None if path.ends_with(b"/") => nested.push(lossy_text(&path[..path.len() - 1])),
            None => added.push(path),
        }
    }
    refuse_nested_repositories(nested)?;
    added.extend(selection.included().filter(|path| reader.is_storable(path)));
    index.update("--force-remove", removed)?;
    index.update("--add --remove --replace", added)?;
    let tree = index.write_tree()?;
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
        let mut loose = LooseFiles::since(&self.repo.top, self.options.work_began_at());
        let mut has_loose_files = |path: &[u8]| {
            let entries =
                self.repo.top.join(path_of(path)).read_dir().into_iter().flatten().flatten();
            !self.repo.has_repository_at(path)
                && files::is_dir(&self.repo.top.join(path_of(path)))
                && entries
                    .into_iter()
                    .any(|it| !loose.at(&path_of(path).join(it.file_name())).is_empty())
        };
        let dirty = status.tracked.iter().filter(|it| it.is_dirty_submodule).map(|it| &it.path);
        let dirty = dirty.chain(submodules.filter(|path| has_loose_files(path)));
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
        let at_start =
            self.scratch.git("--literal-pathspecs ls-tree --object-only").arg(self.start);
        Ok(moved_at.is_some_and(|moved_at| moved_at < self.options.requested_at)
            || at_start.arg("--").arg(path_of(path)).line()? == commit)
    }

    fn reason_against_untracked(&self, path: &[u8]) -> Option<Reason> {
        let (top, file) = (&self.repo.top, &path_of(path));
        match path {
            _ if self.selection.excludes(path) => Some(Reason::Excluded),
            _ if file_kinds::is_device(top, file) => Some(Reason::Harness),
            [.., b'/'] if self.repo.has_own_worktree_at(path) => Some(Reason::Worktree),
            [.., b'/'] if self.repo.has_own_submodule_at(path) => Some(Reason::StaleSubmodule),
            _ if self.selection.includes(path) => None,
            _ if file_kinds::is_litter(top, file) => Some(Reason::Harness),
            _ if file_kinds::is_link_to_outside(top, file) => Some(Reason::OutsideLink),
            _ if self.is_old_credential(path) => Some(Reason::OldCredential),
            _ => None,
        }
    }

    /// With no claim, the delivery is the claim, so every file is older. A file's name is then enough
    /// to leave it out. Its content is enough only if it is older than the task, since the worker's
    /// own tests may hold made-up keys.
    fn is_old_credential(&self, path: &[u8]) -> bool {
        let file = self.repo.top.join(path_of(path));
        if file_kinds::is_named_like_credential(&file) {
            return is_older(&file, self.options.claimed_at.unwrap_or_else(SystemTime::now));
        }
        is_older(&file, self.options.work_began_at())
            && file_kinds::read_start(&file, SEARCHED_BYTES).is_some_and(|start| {
                !start.contains(&0)
                    && !key_patterns::find(&lossy_text(path), &lossy_text(&start)).is_empty()
            })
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
        let mut loose = LooseFiles::since(&self.repo.top, self.options.work_began_at());
        for path in status.ignored.iter().flat_map(|path| loose.at(&path_of(path))) {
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
                remarks.leave_out(&file.path, Reason::OnlyStaged);
            }
        }
        Ok(())
    }
}

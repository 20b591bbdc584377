//! The steps from a worker's checkout to its patch.

use std::collections::HashSet;

use super::{
    added_text::AddedText,
    captured::Captured,
    diff::{added_text, proven_patch},
    foreign_commits::{ForeignCommits, History},
    inspect,
    options::CaptureOptions,
    own_changes::{OwnChanges, Upstream, inseparable, require_base_in_head},
    refusals::empty_patch,
    remarks::{Reason, Remarks},
    selection::Selection,
    sift::{Trees, sift},
    snapshot::snapshot,
    unsaved::note_unsaved,
};
use crate::{
    checkout::git::{change::Change, repo::Repo, scratch::Scratch, start_tree::StartTree},
    domain::error::{Code, Error, Result},
};

struct Capture<'a> {
    scratch: &'a Scratch<'a>,
    selection: &'a Selection,
    options: &'a CaptureOptions<'a>,
    remarks: &'a mut Remarks,
}

/// The worker's own changes to the starting tree, as git would store them. `remarks` are filled in
/// even if this fails.
pub fn capture(
    repo: &Repo,
    start: &StartTree,
    options: &CaptureOptions,
    remarks: &mut Remarks,
) -> Result<Captured> {
    if let Some(operation) = repo.unfinished_operation()? {
        let message = format!("this checkout is in the middle of {}", operation.name);
        let hint = format!("{} Then submit again.", operation.how_to_finish);
        return Err(Error::new(Code::UnsupportedChange, message, hint));
    }
    let (scratch, start) = (&Scratch::new(repo)?, start.moved_to(repo.base(&start.base)?));
    let start_tree = start.tree(scratch)?;
    let mut history = History::read(repo, &start.base, options)?;
    require_base_in_head(scratch, &start.base, &history.foreign(false))?;

    let index = scratch.copy_of_users_index()?;
    let selection = &Selection::new(&index, &start_tree, options.choices)?;
    let work = snapshot(scratch, &index, &start_tree, selection, options, remarks)?;
    history.add_squashed(scratch, &start.base, &work)?;
    let mut capture = Capture { scratch, selection, options, remarks };
    let mut own = capture.own_changes(&start, &start_tree, &history, &work)?;
    let (changes, patch, added) = capture.patch_without_credentials(&mut own)?;
    inspect::check_changes(scratch, &index, &changes, remarks)?;
    inspect::refuse_conflict_markers(Some(&index), &added, selection)?;
    let likely_secrets = inspect::likely_secrets(&changes, &added, &options.credentials, remarks);
    Ok(Captured { patch, tree: Some(own.to), base: Some(own.base), changes, likely_secrets })
}

impl Capture<'_> {
    fn own_changes(
        &mut self,
        start: &StartTree,
        start_tree: &str,
        history: &History,
        work: &str,
    ) -> Result<OwnChanges> {
        let scratch = self.scratch;
        for spares_own in [true, false] {
            let foreign = history.foreign(spares_own);
            let Some(upstream) = Upstream::new(scratch, start, start_tree, &foreign)? else {
                continue;
            };
            let (latest, latest_tree) = upstream.latest_start();
            let mut warnings = Vec::new();
            latest.require_needs_in(scratch, latest_tree, work, &mut warnings)?;
            let trees = Trees { start: start_tree, upstream: &upstream.tree, work };
            let work = sift(scratch, &trees, self.selection, self.options, self.remarks)?;
            let Some(own) = upstream.own_changes(scratch, &work)? else { continue };
            self.remarks.warnings.extend(warnings.into_iter().map(From::from));
            self.warn_of_commits(&foreign, &own, start);
            if self.options.is_disposable {
                note_unsaved(scratch, &work, self.remarks)?;
            }
            return Ok(own);
        }
        Err(inseparable(&start.base))
    }

    fn warn_of_commits(&mut self, foreign: &ForeignCommits, own: &OwnChanges, start: &StartTree) {
        if let Some(newest) = foreign.among_own.last().or(foreign.tips.first()) {
            let commits = match foreign.count {
                1 => format!("the commit {newest:.12} is"),
                count => format!("{count} commits, up to {newest:.12}, are"),
            };
            let warning =
                format!("{commits} already on the task's branch, and left out of the patch");
            self.remarks.warnings.push(warning.into());
        }
        if own.base != start.base {
            let warning = format!(
                "your changes no longer apply to the task's base commit, so the delivery names {} \
                 as its base",
                own.base
            );
            self.remarks.warnings.push(warning.into());
        }
        self.remarks.warn_of("the patch holds commits by other authors", &foreign.other_authors);
        let problem = "the patch holds commits that were not made in this checkout";
        self.remarks.warn_of(problem, &foreign.made_elsewhere);
    }

    /// Makes the patch. A credential cannot be masked there as it is in output, so a file that
    /// reveals one is taken out of `own`.
    fn patch_without_credentials(
        &mut self,
        own: &mut OwnChanges,
    ) -> Result<(Vec<Change>, Vec<u8>, Vec<AddedText>)> {
        // Each turn takes at least one path out of the patch, so this ends.
        loop {
            let changes = self.scratch.changes(&own.from, &own.to)?;
            if changes.is_empty() {
                let left_out = self.remarks.left_out();
                let but = if left_out.is_empty() { "" } else { ", except what is left out" };
                let dir = self.scratch.repo.top.to_string_lossy();
                let why = format!("in {dir}, nothing differs from the task's starting tree{but}");
                return Err(empty_patch(&why).with("left_out", left_out).with("dir", dir));
            }
            let patch = proven_patch(self.scratch, [&own.from, &own.to], &changes)?;
            let added = added_text(self.scratch, [&own.from, &own.to], &patch)?;
            let reveals = |file: &&AddedText| {
                !self.selection.includes(&file.path)
                    && self.options.credentials.variable_revealed_by(&file.text).is_some()
            };
            let revealing = added.iter().filter(reveals);
            let paths: HashSet<_> =
                revealing.flat_map(|it| it.renamed_from.iter().chain([&it.path])).collect();
            let undone: Vec<_> = changes
                .iter()
                .filter(|it| paths.contains(&it.path))
                .map(Change::reversed)
                .collect();
            if undone.is_empty() {
                return Ok((changes, patch, added));
            }
            undone.iter().for_each(|it| self.remarks.leave_out(&it.path, Reason::HoldsCredential));
            own.to = self.scratch.edited(&own.to, undone)?;
        }
    }
}

//! Merging a delivered patch into the current branch and working tree, which may have changed since
//! the task was created.
//!
//! `git apply --3way` is not suitable: it refuses files with local edits, leaves conflict markers,
//! and passes `--check` on a conflict. Instead the whole merge is made in a `Scratch` environment,
//! and files are written only once the merge is known to be clean.

use std::ffi::OsString;

use super::{
    change::Change,
    conflict::{conflict, conflict_with_head},
    delivery::{Delivery, PatchEnds},
    files::{self, FileStamps},
    index_lock::IndexLock,
    journal::Journal,
    paths::{list_paths, lossy_text, nul_terminated, path_of},
    repo::Repo,
    safeguards,
    scratch::Scratch,
    staging::Staging,
    submodules,
    tree_to_check::TreeToCheck,
    working_tree::WorkingTree,
};
use crate::{
    domain::{
        CommitId,
        error::{Code, Error, Result},
        phrase::{option, phrase},
    },
    process::interrupt,
};

/// A merge that has no conflicts and has not been written to the working tree yet.
pub struct Plan<'a> {
    scratch: Scratch<'a>,
    journal: Journal<'a>,
    merged: String,
    /// The changes to make in the checkout. Empty if the patch is already there.
    pub changes: Vec<Change>,
    /// The size and modification time of those files before they were read.
    stamps: FileStamps,
    staging: Staging,
    commits: bool,
}

impl<'a> Plan<'a> {
    /// Plans the merge. Given a message, it also plans a commit that holds only the patch.
    ///
    /// Unless `dry_run` is set, this first undoes any interrupted run of the same apply.
    pub fn new(
        repo: &'a Repo,
        delivery: &Delivery,
        commit_message: Option<&str>,
        dry_run: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let journal = Journal::lock(repo, delivery.patch)?;
        let scratch = Scratch::new(repo)?;
        if !dry_run && journal.remove_abandoned() {
            IndexLock::remove_abandoned(repo);
        }
        if !dry_run && journal.recover()? {
            warnings.push("an earlier run was cut short, and its changes were undone first".into());
        }
        let patch = delivery.ends(&scratch)?;
        warnings.extend(patch.missing_base.as_ref().map(|missing| {
            format!("{missing}, so the patch is merged using only the files that it changes")
        }));
        let delivered = scratch.changes(&patch.from, &patch.to)?;
        let (mut touched, mut stamps) = (delivered.clone(), FileStamps::default());
        stamps.add(&repo.top, &touched);
        let (working, merged, changes) = loop {
            let working = WorkingTree::read(&scratch, &touched)?;
            let merged = match scratch.merge(&patch.from, &working.tree, &patch.to)? {
                Ok(merged) => merged,
                Err(paths) => return Err(conflict_in_checkout(&scratch, &patch, paths)?),
            };
            let changes = scratch.changes(&working.tree, &merged)?;
            // Following a rename can reach files that were read without being stamped. In that case
            // the merge is repeated, now that they have stamps.
            if !stamps.add(&repo.top, &changes) {
                break (working, merged, changes);
            }
            touched.extend(changes);
        };
        let file_changes = on_disk(&changes);
        let mut obstacles = submodules::obstacles(repo, &changes);
        obstacles.extend(files::obstacles(&repo.top, &file_changes));
        if !obstacles.is_empty() {
            return Err(conflict("files that git does not track", obstacles));
        }
        let staging = match commit_message {
            Some(message) => plan_commit(&scratch, delivery, &patch, message, warnings)?,
            None => check_git_would_see(repo, &file_changes, warnings)
                .map(|()| Staging::of_pointers(submodules::pointer_changes(&changes)))?,
        };
        warnings.extend(safeguards::of_writing(&scratch, &changes, &delivered, &working.marked)?);
        warnings.extend(submodules::warnings(repo, &changes));
        let commits = commit_message.is_some();
        Ok(Self { scratch, journal, merged, changes, stamps, staging, commits })
    }

    /// The tree that the apply will produce: the new commit's tree, or without a commit, the
    /// working tree including its untracked files.
    pub fn landing_tree(&self) -> Result<String> {
        if self.commits {
            return self.scratch.tree_of(self.staging.commit.as_ref().map_or("HEAD", |it| &it.id));
        }
        let index = WorkingTree::index_with_untracked(&self.scratch)?;
        index.make(self.changes.iter().cloned())?;
        index.write_tree()
    }

    /// An id that is equal for two plans with the same result. Untracked files, such as a log file
    /// that is being written, do not affect it.
    pub fn identity(&self) -> Result<String> {
        if self.commits { self.landing_tree() } else { Ok(self.merged.clone()) }
    }

    /// The result, for checks to run on. This releases the journal's lock, so other applies
    /// in this checkout need not wait for the checks.
    pub fn into_tree_to_check(self) -> Result<TreeToCheck<'a>> {
        let (tree, parent) = (self.landing_tree()?, self.scratch.repo.head()?);
        Ok(TreeToCheck { tree, parent, scratch: self.scratch.into() })
    }

    /// Writes the files and the commit, and calls `record`. If either step fails, everything is
    /// restored.
    pub fn carry_out<T>(&self, record: impl FnOnce(Option<CommitId>) -> Result<T>) -> Result<T> {
        let (files, commit) = (on_disk(&self.changes), self.staging.commit.as_ref());
        let record = || record(commit.map(|commit| commit.id.clone()));
        let write_and_record = || {
            self.prepare(&files)?;
            let lock = self.staging.lock(self.scratch.repo)?;
            if !files.is_empty() {
                self.journal.write(&files, &self.stamps)?;
            }
            self.staging.while_recording(&self.scratch, lock, record)
        };
        match write_and_record() {
            Ok(recorded) => {
                self.journal.finish(&files);
                submodules::update_directories(&self.scratch.repo.top, &self.changes);
                recorded
            }
            Err(failure) => self.journal.undo().and(Err(failure)),
        }
    }

    /// Has git write the new files into the journal's staging directory.
    fn prepare(&self, files: &[Change]) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let staging = self.journal.staging()?;
        let written = files.iter().filter(|change| !change.is_deletion());
        let paths = nul_terminated(written.map(|change| &*change.path));
        // Git prefers the working tree's attributes. They are out of date if the patch changes them,
        // and a sparse checkout has some only in the index. Otherwise the changed files are all that
        // the index needs.
        let repo = self.scratch.repo;
        let changes_attributes =
            files.iter().any(|it| path_of(&it.path).ends_with(".gitattributes"));
        let index = if changes_attributes || repo.config.flag("core.sparsecheckout") == Some(true) {
            self.scratch.index_of(&self.merged)?
        } else {
            let index = self.scratch.empty_index();
            index.make(files.iter().filter(|change| !change.is_deletion()).cloned())?;
            index
        };
        let mut prefix = OsString::from("--prefix=");
        prefix.extend([staging.as_os_str(), "/".as_ref()]);
        let mut checkout = index.git("checkout-index -z --stdin").arg(prefix).input(&paths);
        if changes_attributes {
            checkout = checkout.env("GIT_DIR", &repo.git_dir).env("GIT_WORK_TREE", &staging);
        }
        checkout.run()?;
        interrupt::check()
    }
}

/// The error for a conflict in `paths`. Setting edits aside helps only if `HEAD` itself takes the patch.
fn conflict_in_checkout(scratch: &Scratch, patch: &PatchEnds, paths: Vec<String>) -> Result<Error> {
    if let Some(head) = scratch.repo.head()?
        && let Err(paths) = scratch.merge(&patch.from, &scratch.tree_of(&head)?, &patch.to)?
    {
        return Ok(conflict_with_head(paths));
    }
    Ok(conflict("this checkout", paths))
}

fn on_disk(changes: &[Change]) -> Vec<Change> {
    changes.iter().filter_map(Change::on_disk).collect()
}

fn plan_commit(
    scratch: &Scratch,
    delivery: &Delivery,
    patch: &PatchEnds,
    message: &str,
    warnings: &mut Vec<String>,
) -> Result<Staging> {
    let staging = Staging::of_commit(scratch, patch, message)?;
    if let (Some(start), None) = (delivery.start, &patch.missing_base) {
        let missing = start.missing_from(scratch, &patch.from, &scratch.tree_of("HEAD")?)?;
        if !missing.is_empty() {
            let paths = list_paths(&missing);
            warnings.push(format!("HEAD lacks what the tasks that this one needs did to {paths}"));
        }
    }
    if let Some(commit) = &staging.commit {
        warnings.extend(safeguards::of_committing(scratch, commit)?);
    }
    Ok(staging)
}

/// For an apply without a commit: refuses or warns about changes that git would not notice in the
/// working tree.
fn check_git_would_see(repo: &Repo, changes: &[Change], warnings: &mut Vec<String>) -> Result<()> {
    let paths = |keep: &dyn Fn(&Change) -> bool| {
        changes.iter().filter(|it| keep(it)).map(|it| lossy_text(&it.path)).collect::<Vec<_>>()
    };
    let outside =
        paths(&|change| change.is_deletion() && !files::is_file(&repo.top, &path_of(&change.path)));
    if !outside.is_empty() {
        let message = format!(
            "the patch deletes files outside this sparse checkout: {}",
            list_paths(&outside)
        );
        let hint = phrase!["Apply it with ", option("commit"), ", or widen the checkout."];
        return Err(Error::new(Code::UnsupportedChange, message, hint).with("files", outside));
    }
    let executable = paths(&|change| {
        !change.is_deletion() && (change.old.mode == "100755") != (change.new.mode == "100755")
    });
    if !executable.is_empty() && repo.config.flag("core.filemode") == Some(false) {
        warnings.push(format!(
            "core.fileMode is off, so git will not see the new modes of: {}",
            list_paths(&executable)
        ));
    }
    Ok(())
}

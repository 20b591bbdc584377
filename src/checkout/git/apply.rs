//! Merging a delivered patch into the current branch and working tree, which may have changed since
//! the task was created.
//!
//! `git apply --3way` is not suitable: it refuses files with local edits, leaves conflict markers,
//! and passes `--check` on a conflict. Instead the whole merge is made in a `Scratch` environment,
//! and files are written only once the merge is known to be clean.

use std::ffi::OsString;

use super::{
    command::{list_paths, lossy_text, nul_terminated, path_of},
    commit::Commit,
    conflict::conflict,
    delivery::{Delivery, delivered_tree},
    files::{self, FileStamps},
    journal::Journal,
    repo::Repo,
    scratch::{Change, Scratch, index_info, refuse_repositories},
    temp_worktree::TempWorktree,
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
    /// The changes to make in the working tree. Empty if the patch is already there.
    pub changes: Vec<Change>,
    /// The size and modification time of those files before they were read.
    stamps: FileStamps,
    commit: Option<Commit>,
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
        if !dry_run && journal.recover()? {
            warnings.push("an earlier run was cut short, and its changes were undone first".into());
        }
        let (start, delivered) = delivered_tree(&scratch, delivery)?;
        let mut touched = scratch.changes(&start, &delivered)?;
        refuse_repositories(&touched)?;
        let mut stamps = FileStamps::default();
        stamps.add(&repo.top, &touched);
        let (merged, changes) = loop {
            let working = working_tree(&scratch, &touched)?;
            let merged = scratch
                .merge(&start, &working, &delivered)?
                .map_err(|paths| conflict("this checkout", paths))?;
            let changes = scratch.changes(&working, &merged)?;
            // Following a rename can reach files that were read without being stamped. In that case
            // the merge is repeated, now that they have stamps.
            if !stamps.add(&repo.top, &changes) {
                break (merged, changes);
            }
            touched.extend(changes);
        };
        let obstacles = files::obstacles(&repo.top, &changes);
        if !obstacles.is_empty() {
            return Err(conflict("files that git does not track", obstacles));
        }
        if let (Some(needs), Some(_)) = (delivery.start, commit_message) {
            let missing = needs.missing_from(&scratch, &start, &scratch.tree_of("HEAD")?)?;
            if !missing.is_empty() {
                let paths = list_paths(&missing);
                warnings
                    .push(format!("HEAD lacks what the tasks that this one needs did to {paths}"));
            }
        }
        let commit = match commit_message {
            Some(message) => Commit::plan(&scratch, &start, &delivered, message)?,
            None => check_git_would_see(repo, &changes, warnings).map(|()| None)?,
        };
        Ok(Self {
            scratch,
            journal,
            merged,
            changes,
            stamps,
            commit,
            commits: commit_message.is_some(),
        })
    }

    /// The tree that the apply will produce: the new commit's tree, or without a commit, the
    /// working tree including its untracked files.
    fn landing_tree(&self) -> Result<String> {
        if self.commits {
            return self.scratch.tree_of(self.commit.as_ref().map_or("HEAD", |commit| &commit.id));
        }
        let index = self.scratch.copy_of_users_index()?;
        index.git("add -A --sparse --ignore-errors").output()?;
        index.git("update-index -z --index-info").input(&index_info(&self.changes)).run()?;
        index.write_tree()
    }

    /// An id that is equal for two plans with the same result. Untracked files, such as a log file
    /// that is being written, do not affect it.
    pub fn identity(&self) -> Result<String> {
        if self.commits { self.landing_tree() } else { Ok(self.merged.clone()) }
    }

    /// Makes a temporary worktree of the result. This releases the journal's lock, so other applies
    /// in this checkout need not wait for the checks.
    pub fn into_temp_worktree(self) -> Result<TempWorktree<'a>> {
        let (tree, head) = (self.landing_tree()?, self.scratch.repo.head()?);
        TempWorktree::new(self.scratch, tree, head.as_deref())
    }

    /// Writes the files and the commit, and calls `record`. If either step fails, everything is
    /// restored.
    pub fn carry_out<T>(&self, record: impl FnOnce(Option<CommitId>) -> Result<T>) -> Result<T> {
        let outcome = self.write().and_then(|()| match &self.commit {
            Some(commit) => {
                commit.while_recording(&self.scratch, || record(Some(commit.id.clone())))
            }
            None => record(None),
        });
        match outcome {
            Ok(_) => self.journal.finish(&self.changes),
            Err(_) => self.journal.undo()?,
        }
        outcome
    }

    fn write(&self) -> Result<()> {
        if self.changes.is_empty() {
            return Ok(());
        }
        let staging = self.journal.staging()?;
        let written = self.changes.iter().filter(|change| !change.is_deletion());
        let paths = nul_terminated(written.map(|change| &*change.path));
        let index = self.scratch.index_of(&self.merged)?;
        let mut prefix = OsString::from("--prefix=");
        prefix.extend([staging.as_os_str(), "/".as_ref()]);
        let mut checkout = index.git("checkout-index -z --stdin").arg(prefix).input(&paths);
        // Git prefers the working tree's attributes, which are out of date if the patch changes them.
        if self.changes.iter().any(|change| path_of(&change.path).ends_with(".gitattributes")) {
            checkout =
                checkout.env("GIT_DIR", &self.scratch.repo.git_dir).env("GIT_WORK_TREE", &staging);
        }
        checkout.run()?;
        interrupt::check()?;
        self.journal.write(&self.changes, &self.stamps)
    }
}

/// The working tree as a git tree, with every file that the patch touches as it is on disk.
fn working_tree(scratch: &Scratch, touched: &[Change]) -> Result<String> {
    let index = scratch.copy_of_users_index()?;
    // Clear the flags that make git overlook a file. Otherwise a local edit to such a file would be
    // overwritten without warning.
    let overlooked = index.assumed_unchanged_files()?;
    for option in ["--no-assume-unchanged", "--no-skip-worktree"] {
        index.update(option, overlooked.iter().map(|path| &**path))?;
    }
    // A file that cannot be added matters only if the patch touches it, and then fails below.
    let added = index.git("add --update --sparse --ignore-errors").output()?;
    if added.code != Some(1) {
        added.checked()?;
    }
    // Add only the untracked and ignored files that the patch touches, so that git cannot mistake
    // another one for the target of a rename.
    let on_disk = touched
        .iter()
        .map(|change| &*change.path)
        .filter(|path| files::is_file(&scratch.repo.top, &path_of(path)));
    index.update("--add", on_disk)?;
    index.write_tree()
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
        !change.is_deletion() && change.modes.iter().filter(|mode| *mode == "100755").count() == 1
    });
    if !executable.is_empty()
        && repo.git("config --type=bool core.fileMode").maybe_line()?.as_deref() == Some("false")
    {
        warnings.push(format!(
            "core.fileMode is off, so git will not see the new modes of: {}",
            list_paths(&executable)
        ));
    }
    Ok(())
}

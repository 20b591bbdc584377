//! Moving a local branch forward, together with the checkout that has it.

use std::{
    cell::OnceCell,
    collections::HashSet,
    fs, thread,
    time::{Duration, Instant},
};

use super::{
    change::Change,
    files,
    paths::{fields, lossy_text, path_of},
    repo::Repo,
    status::Status,
};
use crate::{
    domain::{
        CommitId,
        error::{Code, Error, Result},
        excerpt,
    },
    process::interrupt,
};

const REFLOG_NOTE: &str = "batonlog: land";
/// An editor's `git status` holds the index's lock for a moment.
const LONGEST_WAIT_FOR_INDEX: Duration = Duration::from_secs(3);

/// A local branch, and where it was checked out when this was made.
pub struct LocalBranch<'a> {
    repo: &'a Repo,
    name: &'a str,
    place: Place,
    edited: OnceCell<HashSet<Vec<u8>>>,
}

enum Place {
    Nowhere,
    Here,
    Elsewhere(Box<Repo>),
}

impl Repo {
    pub fn local_branch<'a>(&'a self, name: &'a str) -> Result<LocalBranch<'a>> {
        let listed = {
            let _lock = self.lock_worktrees();
            self.git("worktree list --porcelain -z").bytes()?
        };
        let (wanted, mut dir) = (format!("branch refs/heads/{name}"), None);
        let has_branch = fields(&listed).any(|field| {
            dir = field.strip_prefix(b"worktree ").map(path_of).or(dir.take());
            field == wanted.as_bytes()
        });
        let place = match dir.filter(|dir| has_branch && dir.join(".git").exists()) {
            None => Place::Nowhere,
            Some(dir) if dir == self.top => Place::Here,
            Some(dir) => {
                Self::containing(&dir)?.map_or(Place::Nowhere, |it| Place::Elsewhere(it.into()))
            }
        };
        // With a separate git directory, as in a submodule, git lists that in place of the checkout.
        let is_here = matches!(place, Place::Nowhere)
            && has_branch
            && self.branch()?.as_deref() == Some(name);
        let place = if is_here { Place::Here } else { place };
        Ok(LocalBranch { repo: self, name, place, edited: OnceCell::new() })
    }

    /// `None` if there is no such local branch.
    pub fn local_tip(&self, branch: &str) -> Result<Option<CommitId>> {
        self.resolve(&format!("refs/heads/{branch}"))
    }

    /// Fails if there is such a branch already.
    pub fn create_branch(&self, branch: &str, at: &CommitId) -> Result<()> {
        let create =
            self.git("update-ref -m").arg("batonlog: run").arg(format!("refs/heads/{branch}"));
        create.args([&**at, ""]).run()
    }

    pub fn check_branch_name(&self, name: &str) -> Result<()> {
        let check = self.git("check-ref-format").arg(format!("refs/heads/{name}"));
        if check.output()?.succeeded() && !name.starts_with('-') {
            return Ok(());
        }
        Err(Error::invalid(
            format!("{} is not a branch's name", excerpt(name)),
            "Check its spelling.",
        ))
    }
}

impl LocalBranch<'_> {
    /// The checkout that has the branch, if one does.
    pub fn checkout(&self) -> Option<&Repo> {
        match &self.place {
            Place::Nowhere => None,
            Place::Here => Some(self.repo),
            Place::Elsewhere(repo) => Some(repo),
        }
    }

    /// The user's edited and untracked files that making `changes` would overwrite.
    pub fn files_in_the_way(&self, changes: &[Change]) -> Result<Vec<String>> {
        let Some(checkout) = self.checkout() else { return Ok(Vec::new()) };
        if self.edited.get().is_none() {
            let status = "status --porcelain=v2 -z --no-renames -uno --ignore-submodules=all";
            let Status { tracked, unmerged, .. } = Status::read(checkout.git(status))?;
            let _ =
                self.edited.set(tracked.into_iter().map(|it| it.path).chain(unmerged).collect());
        }
        let is_edited = |it: &&Change| self.edited.get().is_some_and(|all| all.contains(&it.path));
        let mut paths: Vec<_> =
            changes.iter().filter(is_edited).map(|it| lossy_text(&it.path)).collect();
        let on_disk: Vec<_> = changes.iter().filter_map(Change::on_disk).collect();
        paths.extend(files::obstacles(&checkout.top, &on_disk));
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    /// Fails if the user is in the middle of something that moving the branch would disturb.
    pub fn require_idle(&self) -> Result<()> {
        let (full_name, common_dir) = (format!("refs/heads/{}", self.name), &self.repo.common_dir);
        let linked = fs::read_dir(common_dir.join("worktrees")).into_iter().flatten().flatten();
        // During a rebase, no worktree is listed as having the branch.
        let is_rebased = linked.map(|it| it.path()).chain([common_dir.clone()]).any(|git_dir| {
            let names = ["rebase-merge/head-name", "rebase-apply/head-name"];
            names.iter().any(|it| {
                fs::read_to_string(git_dir.join(it)).is_ok_and(|it| it.trim() == full_name)
            })
        });
        let busy = match self.checkout() {
            _ if is_rebased => Some("a rebase"),
            Some(checkout) => checkout.unfinished_operation()?.map(|operation| operation.name),
            None => None,
        };
        busy.map_or(Ok(()), |operation| {
            let message = format!("the checkout of {} is in the middle of {operation}", self.name);
            Err(Error::new(Code::Conflict, message, "Finish it, or abort it."))
        })
    }

    /// Moves the branch from `from` to `to`, which is a descendant of it. It fails, and changes nothing,
    /// if the branch is no longer at `from`, or if an edit would be lost.
    pub fn fast_forward(&self, from: &CommitId, to: &CommitId) -> Result<()> {
        let _defer_signals = interrupt::defer();
        let full_name = format!("refs/heads/{}", self.name);
        let Some(checkout) = self.checkout() else {
            let update = self.repo.git("update-ref -m").args([REFLOG_NOTE, &full_name, to, from]);
            return update.shielded().run();
        };
        let started = Instant::now();
        loop {
            let head = checkout.git("rev-parse HEAD --symbolic-full-name HEAD").line()?;
            if head != format!("{from}\n{full_name}") {
                let message = format!("{} has moved, or is no longer checked out", self.name);
                return Err(Error::new(Code::Conflict, message, "Run the command again."));
            }
            let merge = checkout.git("-c").arg(format!("branch.{}.mergeOptions=", self.name));
            let options = "merge --quiet --ff-only --no-autostash --no-overwrite-ignore --no-verify-signatures";
            let merge =
                merge.args(options.split(' ')).arg(&**to).env("GIT_REFLOG_ACTION", REFLOG_NOTE);
            let merged = merge.shielded().output()?;
            if merged.succeeded() {
                return Ok(());
            } else if !merged.stderr.contains("index.lock")
                || started.elapsed() > LONGEST_WAIT_FOR_INDEX
            {
                let said: Vec<_> = merged.stderr.split_whitespace().collect();
                let message =
                    format!("git could not update {}: {}", checkout.top.display(), said.join(" "));
                return Err(Error::new(Code::Conflict, message, "Fix what git reports."));
            }
            thread::sleep(Duration::from_millis(50));
        }
    }
}

//! Moving the branch to a tree that has been checked, and recording that in the log.
//!
//! The log is told first. So whenever this process is killed, another lander finds the landing there, and
//! the branch shows whether it happened.

use std::{
    cell::Cell,
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use super::{
    batch::Batches,
    lander::Lander,
    outcome::{Fate, Outcome},
};
use crate::{
    checkout::{
        commit_message,
        git::{Change, LocalBranch, Merges, paths::list_paths},
    },
    domain::{
        CommitId,
        error::{Code, Error, Result},
        merge_queue::{Settlement, Stage, settlement},
        text::preview,
    },
    engine::ops::{
        land::{BatchMember, Begin, Queued, Settle},
        log::Describe,
    },
};

const MOST_LISTED_CHECKS: usize = 256;

pub enum Moved {
    /// The branch has this commit now.
    Yes(CommitId),
    /// Somebody else has moved the branch.
    Overtaken,
    /// The user's checkout is in the way, and the log has no landing.
    NotTried(Error),
    /// Git has refused.
    Refused(Error),
}

impl Lander<'_> {
    /// Lands deliveries whose checks have passed together.
    pub(super) fn land(&self, batches: &Batches, tasks: &[u64]) -> Result<Moved> {
        let (merges, tree) = (&batches.merges, &batches.trees[tasks]);
        // The checks may have taken long, so the checkout is looked at again.
        let local = self.repo.local_branch(self.branch())?;
        let changes = merges.changes(&merges.tip_tree, tree)?;
        if self.remote.is_none() {
            if self.tip()? != merges.tip {
                return Ok(Moved::Overtaken);
            } else if let Err(blocked) =
                local.require_idle().and_then(|()| self.require_room(&local, &changes))
            {
                return Ok(Moved::NotTried(blocked));
            }
        }
        for number in tasks {
            batches.record_findings(*number, tasks).map_err(|error| error.with("task", number))?;
        }
        let begin = self.commit(batches, tasks)?;
        let commit = &begin.checked_commit;
        if *commit != merges.tip {
            merges.publish(commit)?;
        }
        let holds_lease = self.begin(&begin)?;
        // A verdict or an edit may have come while the checks ran. None can come to a frozen task.
        if self.is_any_unsigned(tasks)? {
            return self.settle(tasks.to_vec(), commit, false).map(|()| Moved::Overtaken);
        }
        let moved = match &self.remote {
            _ if !holds_lease() => return Ok(Moved::Overtaken),
            Some(remote) => remote.push(commit, self.branch(), &holds_lease),
            None if *commit == merges.tip => Ok(()),
            None => local.fast_forward(&merges.tip, commit),
        };
        let Err(refusal) = moved else {
            self.settle(tasks.to_vec(), commit, true)?;
            self.update_lagging_checkout(commit);
            return Ok(Moved::Yes(commit.clone()));
        };
        // A push can fail after the remote has taken it. If the remote cannot be asked, the landing stays.
        let tip = self.tip().map_err(unanswered)?;
        let is_on_branch = self.repo.contains(&tip, commit)?;
        self.settle(tasks.to_vec(), commit, is_on_branch)?;
        Ok(match is_on_branch {
            true => Moved::Yes(tip),
            false if tip != merges.tip => Moved::Overtaken,
            false => Moved::Refused(refusal),
        })
    }

    /// Settles the landings that these entries have. If there were any to settle or to wait for, returns
    /// how long to wait before the next look at the queue.
    pub(super) fn settle_landings(
        &self,
        entries: &[Queued],
        tip: &CommitId,
    ) -> Result<Option<Duration>> {
        let mut landings = BTreeMap::<_, Vec<&Queued>>::new();
        for entry in entries {
            if let Some(landing) = &entry.task.progress.landing {
                landings.entry(&*landing.checked_commit).or_default().push(entry);
            }
        }
        let mut wait = None;
        for (commit, entries) in landings {
            let commit = CommitId::trusted(commit);
            let is_frozen = entries.iter().any(|entry| entry.stage == Stage::Landing);
            let lease_left_ms = entries.iter().map(|entry| entry.lease_left_ms).max().unwrap_or(0);
            let tasks = entries.iter().map(|entry| entry.task.number).collect();
            let pause = match settlement(
                self.repo.contains(tip, &commit)?,
                is_frozen,
                lease_left_ms == 0,
            ) {
                Settlement::Ignore => continue,
                Settlement::Wait => Duration::from_millis(lease_left_ms.unsigned_abs()),
                Settlement::Apply => {
                    self.settle(tasks, &commit, true)?;
                    self.update_lagging_checkout(tip);
                    Duration::ZERO
                }
                Settlement::Release => {
                    self.settle(tasks, &commit, false).map(|()| Duration::ZERO)?
                }
            };
            wait = wait.max(Some(pause));
        }
        Ok(wait)
    }

    /// Fails if moving the branch would overwrite something of the user's.
    pub(super) fn require_room(&self, local: &LocalBranch, changes: &[Change]) -> Result<()> {
        let files = local.files_in_the_way(changes)?;
        let Some(checkout) = local.checkout().filter(|_| !files.is_empty()) else { return Ok(()) };
        let message = format!(
            "the checkout at {} has uncommitted work in {}",
            checkout.top.display(),
            list_paths(&files)
        );
        Err(Error::new(Code::Conflict, message, "Commit it, or set it aside.").with("files", files))
    }

    /// Makes one commit for each delivery that changes anything.
    fn commit(&self, batches: &Batches, tasks: &[u64]) -> Result<Begin> {
        let (merges, log) = (&batches.merges, self.client().get(&Describe {})?);
        let (mut members, mut parent, mut parent_tree) =
            (Vec::new(), merges.tip.clone(), &merges.tip_tree);
        for (place, number) in tasks.iter().enumerate() {
            let (candidate, tree) = (&batches.candidates[number], &batches.trees[&tasks[..=place]]);
            let commit =
                || merges.commit(tree, &parent, &commit_message(&candidate.task, None, &log));
            let commit = (tree != parent_tree).then(commit).transpose()?;
            (parent, parent_tree) = (commit.clone().unwrap_or(parent), tree);
            members.push(BatchMember {
                task: *number,
                delivery: candidate.task.delivery.clone(),
                commit,
                tree: tree.clone(),
                let_through: candidate.is_let_through,
            });
        }
        let checks: Vec<_> = batches
            .scripts(tasks)
            .iter()
            .map(|it| format!("\n  {}", preview(&it.script, 200)))
            .collect();
        let note = match checks.is_empty() {
            true => format!("There was no check to run on {}.", batches.describe(tasks)),
            false => format!(
                "These checks passed on {} (sandbox: {}):{}",
                batches.describe(tasks),
                self.runner.sandbox(),
                checks[..checks.len().min(MOST_LISTED_CHECKS)].concat()
            ),
        };
        let (checked_commit, checked_tree) = (parent, parent_tree.clone());
        Ok(Begin {
            tasks: members,
            checked_commit,
            checked_tree,
            lease_ms: self.lease_ms,
            note: Some(note),
        })
    }

    /// Freezes the batch. Returns a function that renews the lease whenever half of it has gone, and that
    /// says whether the branch may still be moved. After a long sleep of this machine, another lander may
    /// have sent one of the tasks back.
    fn begin<'b>(&'b self, begin: &'b Begin) -> Result<impl Fn() -> bool + 'b> {
        let renewed_at = Cell::new(SystemTime::now());
        let half_lease = Duration::from_millis(self.lease_ms.unsigned_abs() / 2);
        self.write(begin)?;
        Ok(move || {
            if renewed_at.get().elapsed().is_ok_and(|age| age < half_lease) {
                return true;
            }
            renewed_at.set(SystemTime::now());
            !self.client().write(&self.caller(), begin).is_err_and(|error| error.is_refusal())
        })
    }

    fn settle(&self, tasks: Vec<u64>, commit: &CommitId, is_on_branch: bool) -> Result<()> {
        let settled = match self.write(&Settle {
            tasks,
            checked_commit: commit.clone(),
            is_on_branch,
            note: None,
        }) {
            // Another lander has settled it.
            Err(refusal) if refusal.is_refusal() => return Ok(()),
            settled => settled?.tasks,
        };
        for task in settled.into_iter().filter(|_| is_on_branch) {
            let text = match &task.progress.applied_commit {
                Some(commit) => format!("It is on {} as {commit:.12}.", self.branch()),
                None => format!("It passed on {}, and needed no commit.", self.branch()),
            };
            self.announce(Outcome::new(Fate::Landed, None, text, task), true);
        }
        Ok(())
    }

    /// After a push, moves the local branch too if that is safe.
    fn update_lagging_checkout(&self, tip: &CommitId) {
        let Some(remote) = &self.remote else { return };
        let branch = self.branch();
        let update = || {
            let Some(old) = self.repo.local_tip(branch)? else { return Ok(()) };
            if self.repo.contains(&old, tip)? {
                return Ok(());
            } else if !self.repo.contains(tip, &old)? {
                let message = format!("it has commits that {} lacks", remote.name);
                return Err(Error::new(Code::Conflict, message, ""));
            }
            let local = self.repo.local_branch(branch)?;
            local.require_idle()?;
            self.require_room(&local, &Merges::onto(self.repo, old.clone())?.changes(&old, tip)?)?;
            local.fast_forward(&old, tip)
        };
        if let Err(why) = update() {
            self.client().warn(format!(
                "the local {branch} is behind {}, because {why}. Pull when you can",
                remote.name
            ));
        }
    }
}

/// A lander that follows the queue waits for a remote to answer, as it does for a store.
pub fn unanswered(error: Error) -> Error {
    if error.code != Code::GitFailed {
        return error;
    }
    let hint =
        "Run `batonlog land` once the remote answers, to find out whether the landing happened.";
    Error::new(Code::Unreachable, error.message, hint)
}

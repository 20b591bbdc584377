//! Taking a delivery into the queue on one tip, and merging it. At each step it may turn out that it must
//! wait, or go back.

use super::{
    batch::Candidate,
    send_back::Fault,
    tip::{Merged, OnTip},
};
use crate::{
    checkout::git::paths::list_paths,
    domain::{
        error::{Code, Result},
        merge_queue::{Entry, Stage},
        setback::{Cause, ObstacleKind},
    },
    engine::ops::land::Queued,
};

impl OnTip<'_> {
    /// Puts a delivery in the queue, unless it can be dealt with at once.
    pub(super) fn admit(&mut self, Queued { task, stage, .. }: Queued) -> Result<()> {
        let (lander, number) = (self.lander, task.number);
        let is_suspect = stage != Stage::Reviewed
            || self.memory.is_suspect(&task)
            || self.memory.must_go_alone(&task);
        let (why_not_checkable, why_unchecked) =
            (lander.why_not_checkable(&task), lander.why_unchecked(&task));
        let is_let_through =
            why_unchecked.is_some() && lander.is_let_through(&task, ObstacleKind::Unchecked);
        let why_unchecked = why_unchecked.filter(|_| !is_let_through);
        let has_failed_on_red_tip = task.progress.obstacle.as_ref().is_some_and(|it| {
            it.fact.reason == ObstacleKind::BranchFailing
                && it.fact.commit.as_ref() == Some(&self.batches.merges.tip)
        });
        let mut carried = self.memory.carried_by(&task).to_vec();
        // Otherwise it could come back unchanged, and break that task after all.
        let sent_back =
            task.progress.sent_back.as_ref().filter(|it| it.fact.cause == Cause::BrokeOtherTask);
        let broken = sent_back.map(|it| it.fact.with_tasks.clone()).unwrap_or_default();
        self.batches
            .candidates
            .insert(number, Candidate { task, patch: None, carried: Vec::new(), is_let_through });
        if lander.set_aside_if_unsigned(self.memory, self.batches.task(number))? {
            return Ok(());
        }
        for other in broken {
            let other = lander.workspace.task(&format!("#{other}"))?;
            if other.from_agent == lander.wanted.agent
                || lander.wanted.from_agent.contains(&other.from_agent)
            {
                carried.extend(Candidate::checks_of(&other, lander));
            }
        }
        self.candidate(number).carried = carried;

        if stage == Stage::FailedReview {
            return match self.read_patch(number)? {
                true => self.send_back(number, Fault::of_review(self.batches.task(number))),
                false => Ok(()),
            };
        } else if let Some(why) = why_not_checkable {
            return self.set_aside(number, ObstacleKind::CheckNotRun, &why, Vec::new());
        } else if let Some(why) = why_unchecked.as_ref().filter(|_| !is_suspect) {
            return self.set_aside(number, ObstacleKind::Unchecked, why, Vec::new());
        }
        let may_land = stage != Stage::FailingCheckUnreviewed && why_unchecked.is_none();
        self.queue.push(Entry { task: number, is_suspect, may_land, has_failed_on_red_tip });
        Ok(())
    }

    pub(super) fn merge(&mut self, number: u64, onto: &str) -> Result<Merged> {
        if !self.read_patch(number)? {
            return Ok(Merged::DealtWith);
        }
        let (lander, merges) = (self.lander, &self.batches.merges);
        let Candidate { task, patch, .. } = &self.batches.candidates[&number];
        let Some(patch) = patch else { return Ok(Merged::Tree(onto.to_owned())) };
        let Ok(tree) = merges.merge(patch, onto)? else { return Ok(Merged::Conflict) };
        let changes = merges.changes(onto, &tree)?;
        let protected = lander.protected.touched_by(&changes);
        let entry = self.queue.iter_mut().find(|entry| entry.task == number).expect("it is queued");
        if !protected.is_empty() && lander.is_let_through(task, ObstacleKind::ProtectedPath) {
            self.candidate(number).is_let_through = true;
        } else if !protected.is_empty() && entry.is_suspect {
            entry.may_land = false;
        } else if !protected.is_empty() {
            let (paths, requester) = (list_paths(&protected), &task.from_agent);
            let why = format!(
                "It changes what is protected: {paths}. {requester} can read it, and let it through."
            );
            return self
                .set_aside(number, ObstacleKind::ProtectedPath, &why, protected)
                .map(|()| Merged::DealtWith);
        }
        let is_suspect = self.queue.iter().any(|entry| entry.task == number && entry.is_suspect);
        if let Some(local) = self.local.as_ref().filter(|_| !is_suspect)
            && let Err(blocked) = lander.require_room(local, &changes)
        {
            return self.set_blocked(&[number], &blocked).map(|()| Merged::DealtWith);
        }
        Ok(Merged::Tree(tree))
    }

    /// Reads a delivery's patch, if it has one. Returns false if that has led to dealing with it.
    fn read_patch(&mut self, number: u64) -> Result<bool> {
        let (lander, merges) = (self.lander, &self.batches.merges);
        let Candidate { task, patch: read, .. } = &self.batches.candidates[&number];
        let Some(patch) = task.patch.as_ref().filter(|_| read.is_none()) else { return Ok(true) };
        let (ends, start) = match lander.workspace.ends_of(merges, task, patch) {
            Err(missing) if missing.code == Code::BaseMissing => {
                let why = format!("{} cannot merge it: {missing}.", lander.wanted.agent);
                return self
                    .set_aside(number, ObstacleKind::BaseUnavailable, &why, Vec::new())
                    .map(|()| false);
            }
            Err(unusable) if matches!(unusable.code, Code::Conflict | Code::Redacted) => {
                let why = format!("Its patch cannot be used: {unusable}.");
                return self.send_back(number, Fault::new(Cause::Conflict, why)).map(|()| false);
            }
            read => read?,
        };
        let missing = match start {
            Some(_)
                if !task.needs.is_empty()
                    && lander.base_missing_from(&merges.tip, task)?.is_some() =>
            {
                lander.workspace.needs_missing_from(merges, task)?
            }
            Some(start) => merges.needs_missing(&start, &ends)?,
            None => Vec::new(),
        };
        if !missing.is_empty() {
            let (branch, paths) = (lander.branch(), list_paths(&missing));
            let why = format!(
                "{branch} lacks what the tasks that it needs did to {paths}. Commit those changes there first."
            );
            return self
                .set_aside(number, ObstacleKind::BranchBlocked, &why, missing)
                .map(|()| false);
        }
        self.candidate(number).patch = Some(ends);
        Ok(true)
    }
}

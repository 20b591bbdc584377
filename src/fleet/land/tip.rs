//! A lander's work on one tip of the branch: asking for the next step and taking it, until the branch
//! moves or no delivery is left.

use super::{
    batch::{Batches, Candidate},
    check_cache::CheckCache,
    lander::Lander,
    landing::Moved,
    memory::Memory,
    send_back::{Fault, ending_of},
};
use crate::{
    checkout::git::{LocalBranch, Merges, paths::list_paths},
    domain::{
        CommitId,
        error::{Code, Error, Result},
        merge_queue::{Entry, Stage, Step, Trial, Trials, next_step},
        setback::{Cause, ObstacleKind},
    },
    engine::ops::land::Queued,
    process::interrupt,
};

pub struct OnTip<'a> {
    lander: &'a Lander<'a>,
    memory: &'a mut Memory,
    batches: Batches<'a>,
    /// `None` with a remote, where the user's checkout never holds a delivery up.
    local: Option<LocalBranch<'a>>,
    queue: Vec<Entry>,
    trials: Trials,
}

/// What came of merging one more delivery.
enum Merged {
    Tree(String),
    Conflict,
    /// It has been set aside or sent back.
    DealtWith,
}

impl<'a> OnTip<'a> {
    pub fn new(
        lander: &'a Lander<'a>,
        memory: &'a mut Memory,
        cache: &'a mut CheckCache,
        tip: CommitId,
    ) -> Result<Self> {
        let batches = Batches::new(lander, Merges::onto(lander.repo, tip)?, cache);
        let trials = Trials::from_iter(batches.known_trial(&[]).map(|trial| (Vec::new(), trial)));
        let local = lander
            .remote
            .is_none()
            .then(|| lander.repo.local_branch(lander.branch()))
            .transpose()?;
        Ok(Self { lander, memory, batches, local, queue: Vec::new(), trials })
    }

    pub fn work_on(mut self, entries: Vec<Queued>) -> Result<()> {
        for entry in entries {
            let number = entry.task.number;
            let admitted = self.admit(entry);
            self.unless_overtaken(&[number], admitted)?;
        }
        let batch_size = self.lander.project().settings.land.batch.0 as usize;
        while let Some(step) = next_step(&self.queue, batch_size, &self.trials) {
            interrupt::check()?;
            let (tasks, taken) = match step {
                Step::Try(tasks) => {
                    self.try_(tasks)?;
                    continue;
                }
                Step::Land { tasks, rest } => {
                    let landed = self.land(&tasks, &rest);
                    return self.unless_overtaken(&tasks, landed);
                }
                Step::RecordPass(task) => (vec![task], self.record_pass(task)),
                Step::SendBack(task) => (vec![task], self.blame(task)),
                Step::Wait(tasks, reason) => {
                    let held = self.wait_for_checks(&tasks, reason);
                    (tasks, held)
                }
            };
            self.queue.retain(|entry| !tasks.contains(&entry.task));
            self.unless_overtaken(&tasks, taken)?;
        }
        Ok(())
    }

    /// Puts a delivery in the queue, unless it can be dealt with at once.
    fn admit(&mut self, Queued { task, stage, .. }: Queued) -> Result<()> {
        let (lander, number) = (self.lander, task.number);
        let is_suspect = stage != Stage::Reviewed || self.memory.is_suspect(&task);
        let (why_not_checkable, why_unchecked) =
            (lander.why_not_checkable(&task), lander.why_unchecked(&task));
        let is_let_through = why_unchecked.is_some() && lander.is_let_through(&task);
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

    /// Merges the deliveries and runs the checks, unless one of them turns out to have no place in the queue.
    fn try_(&mut self, tasks: Vec<u64>) -> Result<()> {
        for (place, number) in tasks.iter().enumerate() {
            if self.batches.trees.contains_key(&tasks[..=place]) {
                continue;
            }
            let onto = self.batches.trees[&tasks[..place]].clone();
            match self.merge(*number, &onto) {
                Ok(Merged::Tree(tree)) => {
                    drop(self.batches.trees.insert(tasks[..=place].to_vec(), tree))
                }
                Ok(Merged::Conflict) => {
                    self.trials.insert(tasks.clone(), Trial::Conflict(*number));
                    return Ok(());
                }
                dealt_with => {
                    self.queue.retain(|entry| entry.task != *number);
                    return self.unless_overtaken(&[*number], dealt_with.map(drop));
                }
            }
        }
        let trial = self.batches.check(&tasks)?;
        self.trials.insert(tasks, trial);
        Ok(())
    }

    fn merge(&mut self, number: u64, onto: &str) -> Result<Merged> {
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
        if !protected.is_empty() && lander.is_let_through(task) {
            self.candidate(number).is_let_through = true;
        } else if !protected.is_empty() && entry.is_suspect {
            entry.may_land = false;
        } else if !protected.is_empty() {
            let (paths, requester) = (list_paths(&protected), &task.from_agent);
            let why = format!(
                "It changes what is protected: {paths}. {requester} can read it, and land it by naming it."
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
        let missing =
            start.map(|start| merges.needs_missing(&start, &ends)).transpose()?.unwrap_or_default();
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

    fn land(&mut self, tasks: &[u64], rest: &[u64]) -> Result<()> {
        let checks = |number: &u64| {
            let Candidate { task, carried, .. } = &self.batches.candidates[number];
            [carried.clone(), Candidate::checks_of(task, self.lander)].concat()
        };
        let moved = self.lander.land(&self.batches, tasks)?;
        match moved {
            Moved::Yes(tip) => {
                let checks: Vec<_> = tasks.iter().flat_map(checks).collect();
                rest.iter()
                    .for_each(|number| self.memory.carry(self.batches.task(*number), &checks));
                rest.first().inspect(|number| self.memory.suspect(self.batches.task(**number)));
                self.memory.note_refusal(false);
                self.memory.branch_is_at(&tip);
                Ok(())
            }
            Moved::Overtaken if self.memory.may_restart(self.batches.task(tasks[0])) => {
                self.lander
                    .tell(&format!("{} has moved, so this starts again.", self.lander.branch()));
                Ok(())
            }
            Moved::Overtaken => {
                self.memory.note_refusal(true);
                let message =
                    format!("{} has moved during every run of the checks", self.lander.branch());
                self.set_blocked(
                    tasks,
                    &Error::new(Code::Conflict, message, "Land it when the branch is quieter."),
                )
            }
            Moved::NotTried(blocked) => self.set_blocked(tasks, &blocked),
            Moved::Refused(refusal) => {
                self.memory.note_refusal(true);
                self.set_blocked(tasks, &refusal)
            }
        }
    }

    fn record_pass(&mut self, number: u64) -> Result<()> {
        self.batches.record_findings(number, &[number])?;
        let task = self.batches.task(number);
        if !self.memory.may_restart(task) {
            self.memory.set_aside(task, ObstacleKind::CheckNotRun, None);
        }
        self.lander.announce_pass(task)
    }

    /// Sends back a delivery that has conflicted or failed alone on the tip.
    fn blame(&mut self, number: u64) -> Result<()> {
        let (lander, Batches { merges, candidates, .. }) = (self.lander, &self.batches);
        let Candidate { task, patch, .. } = &candidates[&number];
        let clash =
            |paths: &[String]| lander.workspace.clash(lander.repo, task, &merges.tip, paths);
        let conflict =
            patch.as_ref().map(|patch| merges.merge(patch, &merges.tip_tree)).transpose()?;
        let fault = match conflict {
            Some(Err(files)) => Fault::of_conflict(lander.branch(), &files, clash(&files)?),
            _ => {
                self.batches.record_findings(number, &[number])?;
                let gained = clash(&[])?;
                self.batches.with_failed(&[number], |failed| {
                    Fault::of_checks(task, lander.branch(), failed, gained)
                })
            }
        };
        self.send_back(number, fault)
    }

    fn send_back(&self, number: u64, fault: Fault) -> Result<()> {
        let (lander, merges) = (self.lander, &self.batches.merges);
        let Candidate { task, patch, .. } = &self.batches.candidates[&number];
        // A slow push of its released landing may have arrived since the tip was read.
        if let Some(landing) = &task.progress.landing
            && lander.repo.contains(&lander.tip()?, &landing.checked_commit)?
        {
            return Ok(());
        }
        let rebased = match lander.workspace.rebased(merges, task, patch.as_ref()) {
            // The work cannot be moved, so it is kept on the base that it has.
            Err(error) if error.is_refusal() || error.code == Code::TooLarge => None,
            rebased => Some(rebased?),
        };
        lander.send_back(task, fault, rebased)
    }

    /// Holds deliveries up because the bare tip fails, or because no check can be run.
    fn wait_for_checks(&mut self, tasks: &[u64], reason: ObstacleKind) -> Result<()> {
        let tried = if self.trials.get(tasks) == Some(&Trial::NotRun) { tasks } else { &[] };
        let note = self.batches.with_failed(tried, |failed| {
            let finding = failed.first().map(|failed| &failed.result.finding);
            let what = finding.and_then(|it| it.reason.as_deref()).unwrap_or_default().trim_end_matches('.');
            let output = finding.and_then(|it| it.output.as_ref()).map(|log| ending_of(&log.0)).unwrap_or_default();
            let (branch, tip) = (self.lander.branch(), &self.batches.merges.tip);
            match reason {
                ObstacleKind::BranchFailing => format!(
                    "{branch} fails a check by itself, at {tip:.12}: {what}. Only a delivery that makes it pass can land.\n\n{output}"
                ),
                _ => format!("Nothing lands unchecked, and on {} {what}.\n\n{output}", self.batches.describe(tried)),
            }
        });
        tasks.iter().try_for_each(|number| self.set_aside(*number, reason, &note, Vec::new()))
    }

    fn set_blocked(&mut self, tasks: &[u64], why: &Error) -> Result<()> {
        if why.code == Code::Interrupted {
            return Err(why.clone());
        }
        let files =
            why.facts.values.get("files").and_then(|it| serde_json::from_value(it.clone()).ok());
        let files: Vec<String> = files.unwrap_or_default();
        let note = format!("{} cannot be moved: {}", self.lander.branch(), why.as_warning());
        tasks.iter().try_for_each(|number| {
            self.set_aside(*number, ObstacleKind::BranchBlocked, &note, files.clone())
        })
    }

    fn set_aside(
        &mut self,
        number: u64,
        reason: ObstacleKind,
        note: &str,
        files: Vec<String>,
    ) -> Result<()> {
        let depends_on_tip =
            matches!(reason, ObstacleKind::BranchFailing | ObstacleKind::CheckNotRun);
        let tip = depends_on_tip.then_some(&self.batches.merges.tip);
        self.lander.set_aside(self.memory, self.batches.task(number), reason, tip, note, files)
    }

    fn unless_overtaken(&mut self, tasks: &[u64], step: Result<()>) -> Result<()> {
        let tasks: Vec<_> = tasks.iter().map(|number| self.batches.task(*number)).collect();
        self.lander.unless_overtaken(self.memory, &tasks, step).map(drop)
    }

    fn candidate(&mut self, number: u64) -> &mut Candidate {
        self.batches.candidates.get_mut(&number).expect("every queued task is a candidate")
    }
}

//! A lander's work on one tip of the branch: asking for the next step and taking it, until the branch
//! moves or no delivery is left.

use super::{
    bare_tip::TipFailure,
    batch::{Batches, Candidate},
    check_cache::CheckCache,
    lander::Lander,
    landing::Moved,
    memory::Memory,
    send_back::Fault,
};
use crate::{
    checkout::git::{LocalBranch, Merges},
    domain::{
        CommitId,
        error::{Code, Error, Result},
        merge_queue::{Entry, Step, Trial, Trials, next_step},
        setback::ObstacleKind,
    },
    engine::ops::land::Queued,
    process::interrupt,
};

/// What came of merging one more delivery.
pub(super) enum Merged {
    Tree(String),
    Conflict,
    /// It has been set aside or sent back.
    DealtWith,
}

pub struct OnTip<'a> {
    pub(super) lander: &'a Lander<'a>,
    pub(super) memory: &'a mut Memory,
    pub(super) batches: Batches<'a>,
    /// `None` with a remote, where the user's checkout never holds a delivery up.
    pub(super) local: Option<LocalBranch<'a>>,
    pub(super) queue: Vec<Entry>,
    trials: Trials,
}

impl<'a> OnTip<'a> {
    pub fn new(
        lander: &'a Lander<'a>,
        memory: &'a mut Memory,
        cache: &'a mut CheckCache,
        tip: CommitId,
    ) -> Result<Self> {
        let batches = Batches::new(lander, Merges::onto(lander.repo, tip)?, cache);
        let known_failure = batches.known_trial(&[]).filter(|trial| *trial != Trial::Passed);
        let trials = Trials::from_iter(known_failure.map(|trial| (Vec::new(), trial)));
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
        // The machine may have broken since the tip passed, so that pass cannot prove a delivery's fault.
        // It can for one that halving has singled out, since the tip passed after its batch had failed.
        let first = self.queue.iter().find(|entry| entry.is_suspect);
        if tasks.is_empty()
            && !first.is_some_and(|it| self.memory.is_suspect(self.batches.task(it.task)))
        {
            self.batches.cache.forget(&self.batches.merges.tip_tree);
        }
        let trial = self.batches.check(&tasks)?;
        self.trials.insert(tasks, trial);
        Ok(())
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
                self.memory.note_landing(&tip);
                Ok(())
            }
            Moved::Overtaken if self.memory.may_restart(self.batches.task(tasks[0])) => {
                self.lander
                    .tell(&format!("{} has moved, so this starts again.", self.lander.branch()));
                Ok(())
            }
            Moved::Overtaken => {
                self.memory.note_refusal();
                let message =
                    format!("{} has moved during every run of the checks", self.lander.branch());
                self.set_blocked(
                    tasks,
                    &Error::new(Code::Conflict, message, "Land it when the branch is quieter."),
                )
            }
            Moved::NotTried(blocked) => self.set_blocked(tasks, &blocked),
            Moved::Refused(_) if tasks.len() > 1 => {
                tasks.iter().for_each(|number| self.memory.send_alone(self.batches.task(*number)));
                Ok(())
            }
            Moved::Refused(refusal) => {
                self.memory.note_refusal();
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
        if let Some(base) = lander.base_missing_from(&merges.tip, task)? {
            let why = format!(
                "It does not land, and {} lacks its base commit {base:.12}, so that may be no fault of its own. \
                 Push that commit if you have not. If it was rewritten, retry the task on the branch's newest one.",
                lander.branch()
            );
            return self.set_aside(number, ObstacleKind::BaseUnavailable, &why, Vec::new());
        }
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
        // The next failure, even of this same tree, must be judged by new runs.
        self.trials.retain(|tasks, trial| !tasks.is_empty() || *trial != Trial::Passed);
        if let Some(tree) = self.batches.trees.get(&[number][..]) {
            self.batches.cache.forget(tree);
        }
        self.send_back(number, fault)
    }

    pub(super) fn send_back(&self, number: u64, fault: Fault) -> Result<()> {
        let (lander, merges) = (self.lander, &self.batches.merges);
        let Candidate { task, patch, .. } = &self.batches.candidates[&number];
        // A slow push of its released landing may have arrived since the tip was read.
        if let Some(landing) = &task.progress.landing
            && lander.repo.contains(&lander.tip()?, &landing.checked_commit)?
        {
            return Ok(());
        }
        let move_work = || {
            let kept = task.progress.kept.as_ref().filter(|_| task.patch.is_none());
            let kept = kept
                .map(|kept| lander.workspace.ends_of(merges, task, &kept.fact.patch))
                .transpose()?;
            lander.workspace.rebased(
                merges,
                task,
                patch.as_ref().or(kept.as_ref().map(|(ends, _)| ends)),
            )
        };
        // Work that cannot be moved is kept on the base that it has. So is work whose base the branch lacks,
        // since moving it would make that commit's changes the worker's.
        let rebased = match lander.base_missing_from(&merges.tip, task)?.is_none().then(move_work) {
            Some(Err(error)) if error.is_refusal() || error.code == Code::TooLarge => None,
            rebased => rebased.transpose()?,
        };
        lander.send_back(task, fault, rebased)
    }

    /// Holds deliveries up because the bare tip fails, or because no check can be run.
    fn wait_for_checks(&mut self, tasks: &[u64], reason: ObstacleKind) -> Result<()> {
        let tried = if self.trials.get(tasks) == Some(&Trial::NotRun) { tasks } else { &[] };
        let TipFailure { what, output } = self.batches.first_failure(tried);
        let (branch, tip) = (self.lander.branch(), &self.batches.merges.tip);
        let note = match reason {
            ObstacleKind::BranchFailing => format!(
                "{branch} fails a check by itself, at {tip:.12}: {what}. Only a delivery that makes it pass can land.\n\n{output}"
            ),
            _ => format!(
                "Nothing lands unchecked, and on {} {what}.\n\n{output}",
                self.batches.describe(tried)
            ),
        };
        tasks.iter().try_for_each(|number| self.set_aside(*number, reason, &note, Vec::new()))
    }

    pub(super) fn set_blocked(&mut self, tasks: &[u64], why: &Error) -> Result<()> {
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

    pub(super) fn set_aside(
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

    pub(super) fn candidate(&mut self, number: u64) -> &mut Candidate {
        self.batches.candidates.get_mut(&number).expect("every queued task is a candidate")
    }
}

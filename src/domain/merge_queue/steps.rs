//! Choosing a lander's next step.

use std::collections::HashMap;

use crate::domain::setback::ObstacleKind;

/// A delivery in the queue.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Entry {
    pub task: u64,
    /// Whether there is reason to think that it fails a check. It is then tried alone.
    pub is_suspect: bool,
    /// False if it is tried only to find out whether it must go back.
    pub may_land: bool,
    /// Whether the log shows that it has failed on this same tip, which was failing too.
    pub has_failed_on_red_tip: bool,
}

/// What came of merging some deliveries onto the tip, in order, and running the checks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Trial {
    Passed,
    /// This delivery conflicts with the tip or with those before it, so no check was run.
    Conflict(u64),
    /// Only checks that are the tasks' own have failed.
    OwnCheckFailed,
    /// One of the project's checks has failed, which may be the branch's fault.
    ProjectCheckFailed,
    /// Set-up has failed, which may be the branch's or the machine's fault.
    SetUpFailed,
    /// This machine cannot run checks.
    NotRun,
}

/// The trials on one tip, by their deliveries. The empty list is the bare tip.
pub type Trials = HashMap<Vec<u64>, Trial>;

#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    Try(Vec<u64>),
    /// Move the branch to these deliveries. If `rest` is not empty, they are the start of a batch that
    /// failed, and the first of `rest` made it fail.
    Land {
        tasks: Vec<u64>,
        rest: Vec<u64>,
    },
    /// This delivery passed alone on the tip, but may not land yet.
    RecordPass(u64),
    /// This delivery conflicts with the tip, or fails alone on a tip that does not.
    SendBack(u64),
    /// Nobody is to blame for these deliveries' not landing.
    Wait(Vec<u64>, ObstacleKind),
}

/// What to do about a landing that is in the log.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Settlement {
    Apply,
    Release,
    /// Its lander may still be moving the branch.
    Wait,
    /// It has been released, and the delivery is in the queue again.
    Ignore,
}

pub fn settlement(is_on_branch: bool, is_frozen: bool, has_expired: bool) -> Settlement {
    match (is_on_branch, is_frozen, has_expired) {
        (true, ..) => Settlement::Apply,
        (false, false, _) => Settlement::Ignore,
        (false, true, true) => Settlement::Release,
        (false, true, false) => Settlement::Wait,
    }
}

/// `None` if the queue is empty. `queue` has the most urgent delivery first.
pub fn next_step(queue: &[Entry], batch_size: usize, trials: &Trials) -> Option<Step> {
    // A suspect goes first, so that its worker can start again while the others are checked.
    let first = queue.iter().find(|entry| entry.is_suspect).or(queue.first())?;
    let (Ok(step) | Err(step)) = Planner { trials }.plan(first, queue, batch_size);
    Some(step)
}

struct Planner<'a> {
    trials: &'a Trials,
}

impl Planner<'_> {
    /// The error is the trial that must be made before anything can be decided.
    fn plan(&self, first: &Entry, queue: &[Entry], batch_size: usize) -> Result<Step, Step> {
        // The tip is tried first, so that no batch tries such a delivery a second time.
        if queue.iter().any(|entry| entry.has_failed_on_red_tip)
            && let Some(obstacle) = self.fault_of_tip()?
            && first.has_failed_on_red_tip
        {
            return Ok(Step::Wait(vec![first.task], obstacle));
        }
        // On a red tip, halving would find the tip at fault every time.
        let is_red = self.trials.get(&[][..]).is_some_and(|tip| *tip != Trial::Passed);
        let mut batch: Vec<_> = match first.is_suspect || is_red {
            true => vec![first.task],
            false => queue.iter().take(batch_size).map(|entry| entry.task).collect(),
        };
        let trial = loop {
            match self.trial(&batch)? {
                Trial::Conflict(task) if task == first.task => return Ok(Step::SendBack(task)),
                // What it conflicts with may yet fail, so it waits for a later batch.
                Trial::Conflict(task) => batch.retain(|other| *other != task),
                trial @ (Trial::Passed
                | Trial::OwnCheckFailed
                | Trial::ProjectCheckFailed
                | Trial::SetUpFailed
                | Trial::NotRun) => break trial,
            }
        };
        match trial {
            Trial::Passed if first.may_land => Ok(Step::Land { tasks: batch, rest: Vec::new() }),
            Trial::Passed => Ok(Step::RecordPass(first.task)),
            Trial::NotRun => Ok(Step::Wait(batch, ObstacleKind::CheckNotRun)),
            Trial::OwnCheckFailed
            | Trial::ProjectCheckFailed
            | Trial::SetUpFailed
            | Trial::Conflict(_) => self.halve(batch),
        }
    }

    /// Finds the first delivery of a failed batch that fails on top of those before it.
    fn halve(&self, mut batch: Vec<u64>) -> Result<Step, Step> {
        let (mut passing, mut failing) = (0, batch.len());
        loop {
            let trial = self.trial(&batch[..failing])?;
            let may_be_tips_fault = matches!(trial, Trial::ProjectCheckFailed | Trial::SetUpFailed);
            if passing == 0
                && may_be_tips_fault
                && let Some(obstacle) = self.fault_of_tip()?
            {
                return Ok(Step::Wait(vec![batch[0]], obstacle));
            } else if failing == 1 && trial == Trial::NotRun {
                return Ok(Step::Wait(vec![batch[0]], ObstacleKind::CheckNotRun));
            } else if failing == 1 {
                return Ok(Step::SendBack(batch[0]));
            } else if failing == passing + 1 {
                // The one at fault is blamed only once it has failed alone on the branch.
                let rest = batch.split_off(passing);
                return Ok(Step::Land { tasks: batch, rest });
            }
            let half = passing.midpoint(failing);
            if self.trial(&batch[..half])? == Trial::Passed {
                passing = half;
            } else {
                failing = half;
            }
        }
    }

    fn fault_of_tip(&self) -> Result<Option<ObstacleKind>, Step> {
        Ok(match self.trial(&[])? {
            Trial::Passed => None,
            Trial::SetUpFailed | Trial::NotRun => Some(ObstacleKind::CheckNotRun),
            Trial::ProjectCheckFailed | Trial::OwnCheckFailed | Trial::Conflict(_) => {
                Some(ObstacleKind::BranchFailing)
            }
        })
    }

    fn trial(&self, tasks: &[u64]) -> Result<Trial, Step> {
        self.trials.get(tasks).copied().ok_or_else(|| Step::Try(tasks.to_vec()))
    }
}

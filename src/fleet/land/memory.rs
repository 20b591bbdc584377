//! What a lander remembers from one look at the queue to the next. Losing it costs only some runs of
//! the checks.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use crate::{
    domain::{CommitId, EventId, setback::ObstacleKind},
    engine::ops::task::TaskRecord,
};

/// How often a delivery is taken up again because the branch or the task changed under it.
const MOST_RESTARTS: u32 = 20;
/// How long the failure of a run stands. After that, the machine or the network may have recovered.
pub const FAILURE_STANDS_FOR: Duration = Duration::from_secs(10 * 60);
const FIRST_PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(10);
/// A run waits for this one, the fifth, and not for a longer one.
const LAST_SHORT_PAUSE: Duration = Duration::from_secs(160);
const LONGEST_PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(3600);

/// Everything is kept by delivery, so a new delivery starts afresh.
#[derive(Default)]
pub struct Memory {
    set_aside: HashMap<EventId, SetAside>,
    /// The deliveries that made a batch fail.
    suspects: HashSet<EventId>,
    /// The deliveries of a batch that git has refused, which may be for one of them.
    alone: HashSet<EventId>,
    /// The checks of the tasks that landed from a delivery's batch, when that was split.
    carried: HashMap<EventId, Vec<OthersCheck>>,
    restarts: HashMap<EventId, u32>,
    /// How long the branch is left alone after git's last refusal, and until when.
    refusal: Option<(Duration, Instant)>,
}

/// A check of another task.
#[derive(Clone, PartialEq)]
pub struct OthersCheck {
    pub task: u64,
    pub script: String,
}

struct SetAside {
    until: Instant,
    /// The tip, if a move of the branch ends the wait too.
    tip: Option<CommitId>,
    /// The task as it was, if a verdict, an edit or being let through ends the wait too.
    task: Option<(u64, Version)>,
}

/// A task's last event that had an effect, and how many obstacles it has been let past.
#[derive(Clone, Copy, PartialEq)]
struct Version(u64, usize);

impl Version {
    fn of(task: &TaskRecord) -> Self {
        Self(task.seq, task.progress.let_through.len())
    }
}

impl Memory {
    /// Passes a delivery over for as long as is sensible for this obstacle. A lander that does not follow
    /// the queue takes it up again only if it has moved the branch itself.
    pub fn set_aside(&mut self, task: &TaskRecord, reason: ObstacleKind, tip: Option<&CommitId>) {
        let (pause, depends_on_tip) = match reason {
            ObstacleKind::BranchFailing | ObstacleKind::CheckNotRun => (FAILURE_STANDS_FOR, true),
            ObstacleKind::BranchBlocked => {
                let until = self.refusal.map_or_else(Instant::now, |(_, until)| until);
                (until.saturating_duration_since(Instant::now()).max(Duration::from_secs(2)), false)
            }
            // A verdict may yet send it back.
            _ => (Duration::from_secs(60), false),
        };
        let tip = tip.filter(|_| depends_on_tip).cloned();
        if let Some(delivery) = &task.delivery {
            self.set_aside.insert(
                delivery.clone(),
                SetAside {
                    until: Instant::now() + pause,
                    tip,
                    task: (reason == ObstacleKind::Unsigned || reason.waits_for_person())
                        .then_some((task.number, Version::of(task))),
                },
            );
        }
    }

    /// `task_now` reads a task from the log.
    pub fn passed_over(&self, task_now: impl Fn(u64) -> Option<TaskRecord>) -> Vec<EventId> {
        let stays = |it: &SetAside| {
            it.task.is_none_or(|(number, then)| {
                task_now(number).is_none_or(|now| Version::of(&now) == then)
            })
        };
        self.set_aside
            .iter()
            .filter(|(_, it)| stays(it))
            .map(|(delivery, _)| delivery.clone())
            .collect()
    }

    pub fn next_due(&self) -> Option<Duration> {
        self.set_aside.values().map(|it| it.until.saturating_duration_since(Instant::now())).min()
    }

    pub fn waits_for_branch(&self) -> bool {
        self.set_aside.values().any(|it| it.tip.is_some())
    }

    pub fn take_up_due(&mut self) {
        self.set_aside.retain(|_, it| Instant::now() < it.until);
    }

    pub fn branch_is_at(&mut self, tip: &CommitId) {
        self.set_aside.retain(|_, it| it.tip.as_ref().is_none_or(|known| known == tip));
    }

    /// Notes that git has refused to fetch or move the branch. Each try is in the log, so they grow rarer.
    pub fn note_refusal(&mut self) {
        let (pause, until) = self.refusal.unwrap_or((Duration::ZERO, Instant::now()));
        if until <= Instant::now() {
            let pause = (pause * 2).clamp(FIRST_PAUSE_AFTER_REFUSAL, LONGEST_PAUSE_AFTER_REFUSAL);
            self.refusal = Some((pause, Instant::now() + pause));
        }
    }

    /// Whether git has refused only a few times in a row, and will be tried again.
    pub fn will_retry_soon(&self) -> bool {
        !self.set_aside.is_empty()
            && self.refusal.is_some_and(|(pause, until)| {
                pause <= LAST_SHORT_PAUSE && Instant::now() < until + FIRST_PAUSE_AFTER_REFUSAL
            })
    }

    pub fn note_landing(&mut self, tip: &CommitId) {
        self.refusal = None;
        self.branch_is_at(tip);
    }

    pub fn must_go_alone(&self, task: &TaskRecord) -> bool {
        task.delivery.as_ref().is_some_and(|delivery| self.alone.contains(delivery))
    }

    pub fn send_alone(&mut self, task: &TaskRecord) {
        self.alone.extend(task.delivery.clone());
    }

    /// Counts a try that came to nothing, and returns whether the delivery may have another.
    pub fn may_restart(&mut self, task: &TaskRecord) -> bool {
        let Some(delivery) = &task.delivery else { return false };
        let count = self.restarts.entry(delivery.clone()).or_default();
        *count += 1;
        *count < MOST_RESTARTS
    }

    pub fn is_suspect(&self, task: &TaskRecord) -> bool {
        task.delivery.as_ref().is_some_and(|delivery| self.suspects.contains(delivery))
    }

    pub fn suspect(&mut self, task: &TaskRecord) {
        self.suspects.extend(task.delivery.clone());
    }

    pub fn carried_by(&self, task: &TaskRecord) -> &[OthersCheck] {
        task.delivery
            .as_ref()
            .and_then(|delivery| self.carried.get(delivery))
            .map_or(&[], Vec::as_slice)
    }

    pub fn carry(&mut self, task: &TaskRecord, checks: &[OthersCheck]) {
        let Some(delivery) = &task.delivery else { return };
        let carried = self.carried.entry(delivery.clone()).or_default();
        for check in checks {
            if !carried.contains(check) {
                carried.push(check.clone());
            }
        }
    }

    /// Call it when the queue is empty, so that nothing here outlives its delivery for long.
    pub fn forget_batches(&mut self) {
        (self.suspects, self.alone, self.carried, self.restarts) = Default::default();
    }
}

//! What a task's earlier attempts have left: kept changes, usage, and why the task is held up.
//!
//! This is folded from the task's events whenever it is needed. The stored task cannot hold it,
//! because none of it upgrades a log, and a batonlog that knows only format 1 must be able to write
//! the same row.

use super::{
    detail::Detail,
    effect::Effect,
    names::Agent,
    review::Reviews,
    setback::{Obstacle, ObstacleKind, SentBack},
    task::{Kept, State, Task},
    task_field::TaskField,
    usage::{Run, Usage},
};

/// A fact, with the event that states it.
#[derive(Debug, Clone)]
pub struct Stated<T> {
    pub fact: T,
    pub by: Agent,
    pub seq: u64,
}

#[derive(Debug, Clone, Default)]
pub struct WorkSoFar {
    pub kept: Option<Stated<Kept>>,
    /// The agents whose work the latest delivery holds, its author first.
    pub contributors: Vec<Agent>,
    pub usage: Usage,
    /// The latest run by a holder.
    pub last_run: Option<Stated<Run>>,
    pub obstacle: Option<Stated<Obstacle>>,
    /// The obstacles that the requester has let the latest delivery past.
    pub waived: Vec<ObstacleKind>,
    /// Why the task was last offered again, if a lander sent it back.
    pub sent_back: Option<Stated<SentBack>>,
    /// Whether the task is blocked on a question whose answer offers it again.
    pub reopens_on_answer: bool,
    pub reviews: Reviews,
}

impl WorkSoFar {
    /// The keys of a `Detail` that make an event matter here, whatever its effect.
    pub const KEYS: [&str; 4] = ["run", "obstacle", "review", "waives"];

    /// Whether an event matters here because of its effect.
    pub fn is_changed_by(effect: Effect) -> bool {
        use Effect::*;
        !matches!(effect, Requested | Opened | Renewed | Judged | Archived)
    }

    /// False if the task is too young for any of its events to matter.
    pub fn may_have_any(task: &Task) -> bool {
        let is_first_claim = task.claims == 1 && task.moved_by == Effect::Claimed;
        task.last_seq > task.request_seq && !(is_first_claim && task.last_seq == task.turn_seq)
    }

    /// Adds an event, which must be newer than all earlier ones.
    pub fn add(&mut self, by: &Agent, seq: u64, effect: Option<Effect>, detail: Detail) {
        fn stated<T>(by: &Agent, seq: u64, fact: Option<T>) -> Option<Stated<T>> {
            fact.map(|fact| Stated { fact, by: by.clone(), seq })
        }
        let Detail { run, obstacle, kept, sent_back, contributors, patch, review, .. } = detail;
        if effect.is_some_and(Self::is_changed_by) {
            let ends_review =
                |it: &TaskField| it.is_judged_against() || *it == TaskField::Reviewers;
            let goes_on = effect == Some(Effect::Edited) && !detail.edited.iter().any(ends_review);
            if !goes_on {
                self.reviews = Reviews::default();
            }
        }
        if let Some(step) = review {
            self.reviews.add(by, seq, step);
            self.obstacle.take_if(|it| {
                it.fact.holds_up_review() || it.fact.reason == ObstacleKind::BaseUnavailable
            });
        }
        if let Some(Obstacle { reason, .. }) = detail.waives {
            self.obstacle = None;
            self.waived.retain(|earlier| *earlier != reason);
            self.waived.push(reason);
        } else if matches!(effect, Some(Effect::Delivered | Effect::Retried | Effect::Rejected)) {
            self.waived.clear();
        }
        if let Some(run) = run {
            self.usage.add(&run);
            if detail.claim.is_some() {
                self.last_run = stated(by, seq, Some(run));
            }
        }
        let outlasts_edit = |it: &Stated<Obstacle>| {
            effect == Some(Effect::Edited) && it.fact.outlasts_edit_of(&detail.edited)
        };
        let stands = self.obstacle.as_ref().is_some_and(outlasts_edit);
        if obstacle.is_some() || (effect.is_some_and(Self::is_changed_by) && !stands) {
            self.obstacle = stated(by, seq, obstacle);
        }
        if effect == Some(Effect::Retried) {
            self.contributors.clear();
            // An answer to a question offers the task again, but starts no new round.
            self.sent_back = self.sent_back.take().filter(|_| detail.answers);
        }
        if effect == Some(Effect::Delivered) {
            self.contributors = [by.clone()].into_iter().chain(contributors).collect();
        }
        if effect == Some(Effect::Blocked) {
            self.reopens_on_answer = detail.reopens_on_answer;
        }
        let has_delivered_patch = effect == Some(Effect::Delivered) && patch.is_some();
        if kept.is_some()
            || has_delivered_patch
            || (effect == Some(Effect::Retried) && !detail.answers)
        {
            // The event that first kept these same changes says which files did not merge.
            let is_same = |old: &Stated<Kept>| Some(&old.fact) == kept.as_ref();
            self.kept = self.kept.take().filter(is_same).or(stated(by, seq, kept));
        }
        if sent_back.is_some() {
            self.sent_back = stated(by, seq, sent_back);
        }
    }

    /// Call this after the last event. A verdict is no such event, but ends the wait for a review.
    pub fn finish(mut self, task: &Task) -> Self {
        let is_reviewed = task.state == State::Ready && task.is_review_settled;
        self.obstacle.take_if(|it| is_reviewed && it.fact.holds_up_review());
        self
    }

    /// The agents besides `author` whose work is in changes that `author` hands in now.
    pub fn contributors_besides(&self, author: &Agent) -> Vec<Agent> {
        let earlier = match &self.kept {
            Some(kept) => &kept.fact.contributors,
            // A second delivery under the same claim holds what the first did.
            None => self.contributors.get(1..).unwrap_or_default(),
        };
        earlier.iter().filter(|agent| *agent != author).cloned().collect()
    }
}

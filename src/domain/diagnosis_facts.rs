//! The facts of a diagnosis: the reason for a task's state, whose turn it is, and whether the task
//! is stuck.

use super::{
    clock::Clock,
    effect::Effect,
    names::Agent,
    offer::OfferedTo,
    setback::{Obstacle, ObstacleKind},
    string_enum::string_enum,
    task::{State, Task},
    time::Timestamp,
};

/// A task counts as stuck once a listening agent has left its turn untaken for this long.
pub(super) const STUCK_AFTER_MS: i64 = 15 * 60_000;

string_enum! {
    Reason("a reason for a task's state") {
        WaitingOnNeeds = "waiting_on_needs",
        NeedCannotBeMet = "need_cannot_be_met",
        Queued = "queued",
        NobodyListening = "nobody_listening",
        Unclaimed = "unclaimed",
        InProgress = "in_progress",
        LeaseExpired = "lease_expired",
        AwaitingReview = "awaiting_review",
        AwaitingAnswer = "awaiting_answer",
        Answered = "answered",
        Failed = "failed",
        AttemptsExhausted = "attempts_exhausted",
        Rejected = "rejected",
        Finished = "finished",
        Landing = "landing",
        RoundsExhausted = "rounds_exhausted",
        ProtectedPath = "protected_path",
        Unchecked = "unchecked",
        BranchFailing = "branch_failing",
        BranchBlocked = "branch_blocked",
        CheckNotRun = "check_not_run",
        ReviewNotGiven = "review_not_given",
        BaseUnavailable = "base_unavailable",
        VendorLimit = "vendor_limit",
        OverBudget = "over_budget",
        Unsigned = "unsigned",
    }
}

/// The reasons that come from an obstacle, as a pattern.
macro_rules! held_up {
    () => {
        Reason::ProtectedPath
            | Reason::Unchecked
            | Reason::BranchFailing
            | Reason::BranchBlocked
            | Reason::CheckNotRun
            | Reason::ReviewNotGiven
            | Reason::BaseUnavailable
            | Reason::VendorLimit
            | Reason::OverBudget
            | Reason::Unsigned
    };
}
pub(super) use held_up;

impl From<ObstacleKind> for Reason {
    fn from(kind: ObstacleKind) -> Self {
        match kind {
            ObstacleKind::ProtectedPath => Self::ProtectedPath,
            ObstacleKind::Unchecked => Self::Unchecked,
            ObstacleKind::BranchFailing => Self::BranchFailing,
            ObstacleKind::BranchBlocked => Self::BranchBlocked,
            ObstacleKind::CheckNotRun => Self::CheckNotRun,
            ObstacleKind::ReviewNotGiven => Self::ReviewNotGiven,
            ObstacleKind::BaseUnavailable => Self::BaseUnavailable,
            ObstacleKind::VendorLimit => Self::VendorLimit,
            ObstacleKind::OverBudget => Self::OverBudget,
            ObstacleKind::Unsigned => Self::Unsigned,
        }
    }
}

/// The times that a task's diagnosis rests on.
#[derive(Debug, Clone, Copy)]
pub struct Timing {
    pub clock: Clock,
    /// When the task last moved, by the machine's clock. `None` if the log has only a time in the
    /// future for that. The task then counts as having waited too long, so that it is not hidden.
    pub moved_at: Option<Timestamp>,
}

/// A sort key that puts first the stuck task that most needs a person, or `None` if `task` is not
/// stuck. This is much cheaper than `diagnose`.
pub fn urgency(
    task: &Task,
    obstacle: Option<&Obstacle>,
    timing: Timing,
    listeners: Option<&[Agent]>,
) -> Option<(usize, Timestamp)> {
    let DiagnosisFacts { reason, since, stuck, .. } = facts_of(task, obstacle, timing, listeners);
    stuck.then(|| (reason.rank(), since))
}

impl Reason {
    /// A sort key that puts first the reason that most needs a person.
    pub(super) fn rank(self) -> usize {
        use Reason::*;
        const MOST_URGENT_FIRST: [Reason; 20] = [
            BranchFailing,
            BranchBlocked,
            CheckNotRun,
            Landing,
            AwaitingAnswer,
            Unsigned,
            ProtectedPath,
            Unchecked,
            ReviewNotGiven,
            OverBudget,
            VendorLimit,
            BaseUnavailable,
            RoundsExhausted,
            LeaseExpired,
            AttemptsExhausted,
            Failed,
            NeedCannotBeMet,
            Rejected,
            AwaitingReview,
            Answered,
        ];
        MOST_URGENT_FIRST.iter().take_while(|first| **first != self).count()
    }
}

/// The facts of a diagnosis, without its words.
pub(super) struct DiagnosisFacts {
    pub reason: Reason,
    pub since: Timestamp,
    pub for_ms: i64,
    pub turn: Option<Agent>,
    pub listening: bool,
    pub stuck: bool,
}

pub(super) fn facts_of(
    task: &Task,
    obstacle: Option<&Obstacle>,
    timing: Timing,
    listeners: Option<&[Agent]>,
) -> DiagnosisFacts {
    let clock = timing.clock;
    let obstacle = obstacle.filter(|it| it.stands_at(clock.machine()) && !task.archived);
    let reason = obstacle.map_or_else(|| reason(task, clock, listeners), |it| it.reason.into());
    let ends_by_itself = obstacle.is_some_and(|it| it.until.is_some());
    let since = match (reason, task.lease()) {
        (Reason::LeaseExpired, Some(lease)) => Some(lease.ends_at(clock).min(clock.machine())),
        _ => timing.moved_at,
    };
    let age_ms = since.map(|since| clock.machine().ms_since(since).max(0));
    let is_older_than = |limit_ms| age_ms.is_none_or(|age_ms| age_ms > limit_ms);
    let turn = match reason {
        Reason::Queued | Reason::NobodyListening | Reason::Unclaimed => {
            Some(claimant(task, listeners))
        }
        Reason::LeaseExpired if task.attempt < task.max_attempts => Some(claimant(task, listeners)),
        Reason::InProgress | Reason::Answered => task.holder().cloned(),
        Reason::WaitingOnNeeds | Reason::Finished => None,
        Reason::AwaitingReview => first_listening(task.awaited_reviewers(), listeners)
            .or(task.lander.as_ref())
            .or(Some(&task.requester))
            .cloned(),
        Reason::Landing => task.frozen_by().map(|landing| landing.lander.clone()),
        Reason::VendorLimit if task.state == State::Open => Some(claimant(task, listeners)),
        held_up!()
        | Reason::RoundsExhausted
        | Reason::NeedCannotBeMet
        | Reason::LeaseExpired
        | Reason::AwaitingAnswer
        | Reason::Failed
        | Reason::AttemptsExhausted
        | Reason::Rejected => Some(task.requester.clone()),
    };
    let listening =
        turn.as_ref().zip(listeners).is_some_and(|(turn, all)| is_listening(task, turn, all));
    let stuck = match reason {
        Reason::WaitingOnNeeds | Reason::Queued | Reason::Finished => false,
        Reason::InProgress => task
            .lease()
            .is_some_and(|lease| lease.is_frozen(clock) && is_older_than(lease.lease_ms)),
        Reason::Landing => task.frozen_by().is_some_and(|it| it.remaining_ms(clock) == 0),
        held_up!() => !ends_by_itself,
        Reason::Rejected => !task.was_rejected_by_requester(),
        Reason::Unclaimed | Reason::AwaitingReview | Reason::Answered => {
            (listeners.is_some() && !listening) || is_older_than(STUCK_AFTER_MS)
        }
        Reason::NeedCannotBeMet
        | Reason::NobodyListening
        | Reason::LeaseExpired
        | Reason::AwaitingAnswer
        | Reason::Failed
        | Reason::RoundsExhausted
        | Reason::AttemptsExhausted => true,
    };
    let (since, for_ms) = (since.unwrap_or(task.moved_at), age_ms.unwrap_or(0));
    DiagnosisFacts { reason, since, for_ms, turn, listening, stuck }
}

fn reason(task: &Task, clock: Clock, listeners: Option<&[Agent]>) -> Reason {
    let has_listener =
        || listeners.is_none_or(|all| is_listening(task, &claimant(task, listeners), all));
    match task.state {
        _ if task.archived => Reason::Finished,
        State::Waiting if task.is_stalled() => Reason::NeedCannotBeMet,
        State::Waiting => Reason::WaitingOnNeeds,
        State::Open if task.kind.policy().is_queued => Reason::Queued,
        State::Failed if task.kind.policy().is_queued => Reason::Finished,
        State::Open if has_listener() && task.addressee.is_some() => Reason::Unclaimed,
        State::Open => Reason::NobodyListening,
        State::Claimed if task.lease_expired(clock) => Reason::LeaseExpired,
        State::Claimed => Reason::InProgress,
        State::Ready if task.frozen_by().is_some() => Reason::Landing,
        State::Ready => Reason::AwaitingReview,
        State::Blocked if task.answer_seq.is_some() => Reason::Answered,
        State::Blocked => Reason::AwaitingAnswer,
        State::Failed if task.is_out_of_rounds => Reason::RoundsExhausted,
        State::Failed if task.moved_by == Effect::Rejected => Reason::Rejected,
        State::Failed if task.moved_by == Effect::Failed => Reason::Failed,
        State::Failed => Reason::AttemptsExhausted,
        State::Applied | State::Completed | State::Cancelled | State::Superseded => {
            Reason::Finished
        }
    }
}

/// The addressee whose turn it is to claim the task, or `*`.
fn claimant(task: &Task, listeners: Option<&[Agent]>) -> Agent {
    first_listening(task.claimants(), listeners).cloned().unwrap_or_else(Agent::everyone)
}

/// The first of `agents` that is listening, or else the first of them.
fn first_listening<'a>(
    agents: impl Iterator<Item = &'a Agent>,
    listeners: Option<&[Agent]>,
) -> Option<&'a Agent> {
    agents.min_by_key(|agent| !listeners.unwrap_or_default().contains(agent))
}

/// Whether any of `listeners` can take the turn of `turn`, which may be `*`.
fn is_listening(task: &Task, turn: &Agent, listeners: &[Agent]) -> bool {
    listeners.iter().any(|agent| {
        OfferedTo::addressee(Some(turn)).reaches(agent, &task.requester)
            && !(turn.is_everyone() && task.is_only_reviewer(agent))
    })
}

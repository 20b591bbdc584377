//! An event, as one step of a task's way to the branch.

use serde::Serialize;

use crate::domain::{
    Agent, CommitId, Detail, Effect, Event, State, Timestamp, Usd,
    criteria::Grade,
    setback::{ObstacleKind, summary_of},
    string_enum,
};

#[derive(Serialize)]
pub struct Step {
    pub step: StepKind,
    pub task: u64,
    pub agent: Agent,
    /// Why the task was sent back, or waits.
    pub reason: Option<&'static str>,
    /// The first paragraph of the event's note.
    pub text: String,
    /// When the agent takes work again, if its vendor cannot serve it.
    pub until: Option<Timestamp>,
    /// What the run that ended with this step has cost, if the step records that.
    pub cost_usd: Option<Usd>,
    pub commit: Option<CommitId>,
    pub seq: u64,
    pub at: Timestamp,
}

string_enum! {
    StepKind("a step") {
        Claimed = "claimed",
        Delivered = "delivered",
        Asked = "asked",
        /// It was given back because of a vendor's trouble.
        Deferred = "deferred",
        Released = "released",
        Expired = "expired",
        ChecksPassed = "checks_passed",
        CheckFailed = "check_failed",
        ReviewBegun = "review_begun",
        ReviewReleased = "review_released",
        ReviewPassed = "review_passed",
        ReviewFailed = "review_failed",
        NoVerdict = "no_verdict",
        SentBack = "sent_back",
        Retried = "retried",
        Waiting = "waiting",
        Failed = "failed",
        Landed = "landed",
        /// It was cancelled or superseded.
        Dropped = "dropped",
    }
}

impl Step {
    /// `None` for an event that is of no interest to somebody who watches.
    pub(super) fn of(event: &Event, detail: Detail) -> Option<Self> {
        let step = kind_of(event, &detail)?;
        let obstacle = detail.obstacle.as_ref();
        let cause = detail.sent_back.as_ref().map(|it| it.cause.as_str());
        let decisive =
            detail.findings.iter().find(|it| it.status != Grade::Pass).or(detail.findings.first());
        Some(Self {
            step,
            task: detail.task?,
            agent: event.from_agent.clone(),
            reason: cause.or(obstacle.map(|it| it.reason.as_str())),
            text: summary_of(
                decisive.map_or(&event.body, |finding| finding.reason.of(&event.body)),
            ),
            until: obstacle.and_then(|it| it.until),
            cost_usd: detail.run.and_then(|run| run.spent.cost_usd),
            commit: detail.commit.filter(|_| step == StepKind::Landed),
            seq: event.seq,
            at: event.created_at,
        })
    }

    /// Whether it shows that the run is getting somewhere.
    pub(super) fn is_progress(&self) -> bool {
        use StepKind::*;
        matches!(self.step, Delivered | ReviewPassed | ReviewFailed | Landed)
    }
}

fn kind_of(event: &Event, detail: &Detail) -> Option<StepKind> {
    use StepKind::*;
    let obstacle = detail.obstacle.as_ref().map(|it| it.reason);
    let Some(effect) = event.effect.as_deref() else {
        return match (obstacle, &detail.review) {
            (Some(ObstacleKind::VendorLimit), _) => Some(Deferred),
            (Some(_), _) => Some(Waiting),
            (None, Some(review)) if review.claim.is_none() => Some(ReviewBegun),
            // A review that has a verdict ends with no note.
            (None, Some(review)) if review.lease.is_none() && !event.body.is_empty() => {
                Some(ReviewReleased)
            }
            (None, _) => None,
        };
    };
    Some(match effect.parse().ok()? {
        Effect::Judged => {
            let is_run = detail.findings.iter().any(|finding| finding.is_from_run());
            match (Grade::overall(detail.findings.iter().map(|it| it.status))?, is_run) {
                (Grade::Pass, true) => ChecksPassed,
                (Grade::Fail, true) => CheckFailed,
                (Grade::Pass, false) => ReviewPassed,
                (Grade::Fail, false) => ReviewFailed,
                (Grade::Unknown, _) => NoVerdict,
            }
        }
        Effect::Claimed => Claimed,
        Effect::Delivered => Delivered,
        Effect::Blocked => Asked,
        Effect::Applied | Effect::Accepted => Landed,
        Effect::Cancelled | Effect::Superseded => Dropped,
        Effect::Failed | Effect::Rejected => Failed,
        Effect::Released | Effect::Expired if detail.state == Some(State::Failed) => Failed,
        Effect::Released if obstacle.is_some() => Deferred,
        Effect::Released => Released,
        Effect::Expired => Expired,
        Effect::Retried if detail.sent_back.is_some() => SentBack,
        Effect::Retried => Retried,
        _ => return None,
    })
}

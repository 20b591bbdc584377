//! The part of a task's record that tells of its way to the branch.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    domain::{
        Agent, CommitId, EventId, JsonObject, Kept, State, Task, Timestamp, Usd,
        error::Result,
        landing::Landing,
        setback::{Obstacle, ObstacleKind, SentBack, summary_of},
        usage::{Run, Usage},
        work_so_far::{Stated, WorkSoFar},
    },
    engine::store::Reader,
};

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Progress {
    /// How often a lander has sent it back since the request, or since a person retried it.
    pub round: u32,
    /// Why a lander last sent it back, or failed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent_back: Option<Explained<SentBack>>,
    /// The changes that its next attempt starts with. Their `files` did not merge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<Explained<Kept>>,
    /// Why it waits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Explained<Obstacle>>,
    /// The obstacles that the requester has let its delivery past.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub let_through: Vec<ObstacleKind>,
    /// Present while an agent reviews its delivery under a lease.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewInProgress>,
    /// The latest landing of its delivery. Once the task is done, this is how it reached the branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landing: Option<Landing>,
    /// The commit that applying it made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub applied_commit: Option<CommitId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget_usd: Option<Usd>,
    /// The sum of the runs of agents on it, reviews included.
    pub usage: Usage,
    /// The latest run by a holder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_run: Option<RunBy>,
}

/// A fact, with what its event says about it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Explained{T}")]
pub struct Explained<T> {
    #[serde(flatten)]
    pub fact: T,
    pub by: Agent,
    /// The first paragraph of the event's note.
    pub summary: String,
    /// The files that conflict, or are protected or in the way: at most a hundred.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    pub seq: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RunBy {
    #[serde(flatten)]
    pub run: Run,
    pub by: Agent,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReviewInProgress {
    pub by: Agent,
    /// The event that claimed the review.
    pub claim: EventId,
    pub lease_expires_at: Timestamp,
}

/// The metadata of an event that is about some files. Their names are there so that they can be redacted.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Files {
    pub files: Vec<String>,
}

impl Progress {
    pub(super) fn of(store: &Reader, task: &Task, so_far: WorkSoFar) -> Result<Self> {
        let is_reviewed =
            task.state == State::Ready && so_far.reviews.lease_left_ms(store.clock) > 0;
        let review = so_far.reviews.hold.filter(|_| is_reviewed).map(|hold| {
            let (claim, lease_expires_at) =
                (store.event_at(hold.claim_seq)?.id, hold.lease.ends_at(store.clock));
            Ok(ReviewInProgress { by: hold.reviewer, claim, lease_expires_at })
        });
        let review: Result<_> = review.transpose();
        let obstacle = so_far.obstacle.filter(|it| it.fact.stands_at(store.clock.machine()));
        let mut kept = so_far.kept.filter(|_| !task.state.is_final());
        if let Some(Stated { fact, .. }) = &kept
            && store.redaction_of(&fact.patch.sha256)?.is_some()
        {
            kept = None;
        }
        Ok(Self {
            round: task.round,
            sent_back: explained(store, so_far.sent_back)?,
            kept: explained(store, kept)?,
            obstacle: explained(store, obstacle)?,
            let_through: so_far.waived,
            review: review?,
            landing: task.landing.clone(),
            applied_commit: task.commit.clone(),
            budget_usd: task.budget_usd,
            usage: so_far.usage,
            last_run: so_far.last_run.map(|Stated { fact, by, .. }| RunBy { run: fact, by }),
        })
    }
}

impl Files {
    const MOST: usize = 100;
    const MOST_BYTES: usize = 10_000;

    /// As many of `files` as are sure to fit in an event's metadata, however they must be escaped.
    pub(super) fn metadata(files: &[String]) -> JsonObject {
        if files.is_empty() {
            return Default::default();
        }
        let mut bytes_left = Self::MOST_BYTES;
        let fits = |file: &&String| {
            bytes_left.checked_sub(file.len()).inspect(|left| bytes_left = *left).is_some()
        };
        let files = files.iter().take(Self::MOST).take_while(fits).cloned().collect();
        JsonObject::of(&Self { files })
    }
}

fn explained<T>(store: &Reader, stated: Option<Stated<T>>) -> Result<Option<Explained<T>>> {
    let Some(Stated { fact, by, seq }) = stated else { return Ok(None) };
    let event = store.event_at(seq)?;
    let Files { files } = serde_json::from_str(event.metadata.text()).unwrap_or_default();
    Ok(Some(Explained { fact, by, summary: summary_of(&event.body), files, seq }))
}

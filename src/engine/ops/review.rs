//! The operations of an unattended reviewer: finding a delivery, claiming its review, and ending that.

use std::ops::ControlFlow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    operation::{ReadOp, WriteOp},
    recorder::Recorder,
    task::{Attachment, Comment, NewFinding, NoteObstacle, TaskRecord, Verdict},
};
use crate::{
    domain::{
        Agent, Command, Event, EventId, Name, ReviewClaim, TaskHistory, TaskNumbers, Timestamp,
        Verb, checked_lease,
        comment::LineComment,
        criteria::Grade,
        error::Result,
        merge_queue::Stage,
        review::ReviewEnding,
        setback::{Obstacle, ObstacleKind, Trouble, summary_of},
        signing::{intent::Intent, signers::Signers},
        usage::Run,
    },
    engine::store::{OfferQuery, Reader},
};

const KILLED_OFTEN: &str = "Its reviewers were killed again and again.";

/// The delivery that an agent would review next. It claims nothing.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NextReview {
    pub agent: Agent,
    /// Only tasks that one of these requested.
    #[serde(default)]
    pub from_agent: Vec<Agent>,
    pub project: Option<Name>,
    /// Only these tasks.
    pub among: Option<TaskNumbers>,
    /// The numbers of tasks to pass over.
    #[serde(default)]
    pub except: Vec<u64>,
    /// Only the verdicts that these keys have signed count as given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signers: Option<Signers>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReviewOffer {
    pub task: Option<TaskRecord>,
    /// If there is no task, how soon the lease of another review runs out. No event tells of that.
    pub lease_left_ms: Option<i64>,
}

/// Claim the review of a delivery. Nobody else can claim it until the lease has run out.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BeginReview {
    pub task: String,
    /// The request is refused if a newer delivery has arrived.
    pub delivery: Option<EventId>,
    pub lease_ms: i64,
    /// Only the verdicts that these keys have signed count as given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signers: Option<Signers>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReviewBegun {
    /// Null if so many reviews were abandoned that the task now waits for a person.
    pub claim: Option<EventId>,
}

/// Renew the lease of a review. This is refused once the review is no longer wanted.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RenewReview {
    pub task: String,
    pub claim: EventId,
    /// Only the verdicts that these keys have signed count as given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signers: Option<Signers>,
}

/// End a review, and record its run, its comments and its verdict together. With no findings, the
/// review is given back and does not count.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EndReview {
    pub task: String,
    pub claim: EventId,
    #[serde(default)]
    pub findings: Vec<NewFinding>,
    #[serde(default)]
    pub comments: Vec<LineComment>,
    /// The reason for each finding that gives none, or why the review is given back.
    pub note: String,
    /// What went wrong at the agent's vendor, if that is why it is given back.
    pub trouble: Option<Trouble>,
    /// When this reviewer will take work again.
    pub until: Option<Timestamp>,
    /// Whether it is given back because its process was killed.
    #[serde(default)]
    pub abandoned: bool,
    #[serde(default, deserialize_with = "crate::engine::ops::known_fields::only")]
    pub run: Option<Run>,
    #[serde(default)]
    pub attachments: Vec<Attachment>,
}

impl ReadOp for NextReview {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<ReviewOffer> {
        let query = OfferQuery {
            projects: self.project.as_slice(),
            requesters: &self.from_agent,
            except: &self.except,
            among: self.among.as_ref(),
        };
        let (mut found, mut lease_left_ms) = (None, None::<i64>);
        for with_landing in [false, true] {
            store.scan_ready(&query, with_landing, |task| {
                if found.is_none()
                    && task.invites_review_by(&self.agent)
                    && Stage::of(&task, &store.findings_signed_by(&task, self.signers.as_ref())?)
                        == Stage::AwaitingReview
                {
                    let reviews = store.work_so_far(&task)?.reviews;
                    match reviews.lease_left_ms(store.clock) {
                        _ if reviews.are_exhausted() => {}
                        _ if reviews
                            .are_left_to_others(&task, &self.agent, || store.listeners(None)) => {}
                        0 => found = Some(task),
                        left => lease_left_ms = Some(left.min(lease_left_ms.unwrap_or(left))),
                    }
                }
                Ok(if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
            })?;
        }
        let task = found.map(|task| TaskRecord::of(store, task)).transpose()?;
        Ok(ReviewOffer { lease_left_ms: lease_left_ms.filter(|_| task.is_none()), task })
    }
}

impl WriteOp for BeginReview {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        checked_lease(Some(self.lease_ms))?;
        let verb = Verb::BeginReview {
            lease_ms: self.lease_ms,
            stage: stage_of(recorder, &self.task, self.signers.as_ref())?,
        };
        let command = Command { delivery: self.delivery.clone(), ..recorder.command(verb) };
        let event = recorder.act(&self.task, &command, None)?;
        if are_exhausted(recorder, &self.task)? {
            let claim = ReviewClaim { id: event.id.clone(), seq: event.seq };
            let verb = Verb::EndReview { claim, ending: ReviewEnding::Orderly, obstacle: None };
            recorder.act(&self.task, &recorder.command(verb), None)?;
            leave_to_person(recorder, &self.task, KILLED_OFTEN)?;
        }
        Ok(event)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<ReviewBegun> {
        let is_over = store.work_so_far(&store.find_task(&self.task)?)?.reviews.are_exhausted();
        Ok(ReviewBegun { claim: (!is_over).then_some(event.id) })
    }
}

impl WriteOp for RenewReview {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let verb = Verb::RenewReview {
            claim: claim_of(recorder, &self.claim)?,
            stage: stage_of(recorder, &self.task, self.signers.as_ref())?,
        };
        recorder.act(&self.task, &recorder.command(verb), None)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<TaskRecord> {
        TaskRecord::after(store, &event)
    }
}

impl WriteOp for EndReview {
    fn intent(&self) -> Option<Intent<'_>> {
        (!self.findings.is_empty()).then(|| NewFinding::intent(&self.findings))
    }

    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let (name, task) = (|| self.task.clone(), recorder.store.find_task(&self.task)?);
        let verdict = Grade::overall(self.findings.iter().map(|finding| finding.status));
        let ending = match verdict {
            Some(Grade::Unknown) => ReviewEnding::Unanswered,
            None if self.abandoned => ReviewEnding::Abandoned,
            _ => ReviewEnding::Orderly,
        };
        let verb = Verb::EndReview {
            claim: claim_of(recorder, &self.claim)?,
            ending,
            obstacle: self.trouble.map(|trouble| Obstacle::of_vendor(trouble, self.until)),
        };
        let mut draft = recorder.decide(&task, &recorder.command(verb))?;
        draft.body = if verdict.is_none() { self.note.clone() } else { String::new() };
        draft.detail.run = self.run.clone();
        draft.detail.artifacts = Attachment::store_all(&self.attachments, recorder.store)?;
        let event = recorder.record(draft)?;
        if !self.comments.is_empty() {
            Comment { task: name(), delivery: None, comments: self.comments.clone() }
                .write(recorder)?;
        }
        if verdict.is_some() {
            let (findings, note) = (self.findings.clone(), Some(self.note.clone()));
            Verdict { task: name(), findings, note, ..Verdict::default() }.write(recorder)?;
        }
        if ending != ReviewEnding::Orderly && are_exhausted(recorder, &self.task)? {
            let why = match ending {
                ReviewEnding::Abandoned => KILLED_OFTEN.to_owned(),
                _ => format!("Three reviews gave no verdict. The last: {}", summary_of(&self.note)),
            };
            leave_to_person(recorder, &self.task, &why)?;
        }
        Ok(event)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<TaskRecord> {
        TaskRecord::after(store, &event)
    }
}

fn stage_of(recorder: &Recorder, task: &str, signers: Option<&Signers>) -> Result<Stage> {
    let task = recorder.store.find_task(task)?;
    Ok(Stage::of(&task, &recorder.store.findings_signed_by(&task, signers)?))
}

fn claim_of(recorder: &Recorder, id: &EventId) -> Result<ReviewClaim> {
    Ok(ReviewClaim { id: id.clone(), seq: recorder.store.seq_of(id)? })
}

fn are_exhausted(recorder: &Recorder, task: &str) -> Result<bool> {
    Ok(recorder.store.work_so_far(&recorder.store.find_task(task)?)?.reviews.are_exhausted())
}

fn leave_to_person(recorder: &mut Recorder, task: &str, why: &str) -> Result<()> {
    let (task, note) = (task.to_owned(), why.to_owned());
    let obstacle = Obstacle::new(ObstacleKind::ReviewNotGiven, None);
    NoteObstacle { task, delivery: None, obstacle, note, files: Vec::new() }
        .write(recorder)
        .map(drop)
}

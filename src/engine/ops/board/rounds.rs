//! How the work on a task went: its deliveries, the runs of agents, and who signed what.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    domain::{
        Agent, Detail, Effect, Event, EventId, EventType, Moment, Patch, Task, Timestamp,
        comment::LineComment,
        criteria::Standing,
        error::Result,
        limits,
        setback::{Cause, SentBack, summary_of},
        signing::{signature, statement::StatementKind},
        text_budget::TextBudget,
        usage::Run,
    },
    engine::{ops::task::TaskRecord, store::Reader},
};

/// How many of a task's latest events are read for its rounds and runs.
const MOST_EVENTS: usize = 1000;
/// How many of its latest statements are listed.
const MOST_STATEMENTS: usize = 100;

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Work {
    /// Oldest first, as are the runs and the statements.
    pub rounds: Vec<Round>,
    pub runs: Vec<ListedRun>,
    /// Whether earlier rounds or runs were left out.
    pub has_earlier: bool,
    /// Empty unless one of them is signed.
    pub statements: Vec<ListedStatement>,
}

/// A delivery, and what became of it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Round {
    pub delivery: EventId,
    pub delivered: Deed,
    pub patch: Option<Patch>,
    pub comments: Vec<ListedComment>,
    /// What was last decided about it.
    pub ending: Option<Deed>,
}

/// An event, with the first paragraph of its note.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Deed {
    pub seq: u64,
    pub effect: Option<String>,
    pub by: Agent,
    pub at: Timestamp,
    pub summary: String,
    /// Present if a lander sent the delivery back.
    pub sent_back: Option<SentBack>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListedComment {
    pub by: Agent,
    pub comment: LineComment,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListedRun {
    pub seq: u64,
    pub by: Agent,
    pub is_review: bool,
    pub run: Run,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListedStatement {
    pub seq: u64,
    pub kind: StatementKind,
    pub by: Agent,
    /// The fingerprint of the key that signed it, if any did. Nothing here says whose key that is.
    pub key: Option<String>,
    /// What is wrong with the signature, in words that go on from "it".
    pub fault: Option<String>,
}

impl Work {
    pub(super) fn on(store: &Reader, task: &Task) -> Result<Self> {
        let seqs = store.work_events(task, MOST_EVENTS)?;
        let mut work = Self { has_earlier: seqs.len() == MOST_EVENTS, ..Self::default() };
        let mut budget = TextBudget::new(limits::PAGE_BYTES);
        for seq in seqs {
            let event = store.event_at(seq)?;
            work.add(store, &event, &mut budget)?;
        }
        work.statements = statements_of(store, task)?;
        Ok(work)
    }

    fn add(&mut self, store: &Reader, event: &Event, budget: &mut TextBudget) -> Result<()> {
        let detail = event.parse_detail()?;
        let (effect, by) = (event.known_effect(), || event.from_agent.clone());
        if let Some(run) = detail.run.clone() {
            let is_review = detail.review.is_some()
                || (*event.kind == *EventType::RUN && detail.claim.is_none());
            self.runs.push(ListedRun { seq: event.seq, by: by(), is_review, run });
        }
        if effect == Some(Effect::Delivered) {
            let (delivery, delivered) = (event.id.clone(), Deed::of(store, event, &detail)?);
            self.rounds.push(Round {
                delivery,
                delivered,
                patch: detail.patch,
                comments: Vec::new(),
                ending: None,
            });
            return Ok(());
        }
        let Some(round) = self.rounds.last_mut() else { return Ok(()) };
        for mut comment in detail.comments.iter().filter_map(|it| it.read(&event.body)) {
            if budget.take(comment.path.len() + size_of::<ListedComment>()) {
                budget.fit(&mut comment.text);
                round.comments.push(ListedComment { by: by(), comment });
            }
        }
        let is_decision = matches!(
            effect,
            Some(Effect::Rejected | Effect::Retried | Effect::Applied | Effect::Accepted)
        );
        // A later retry that names no delivery is of an attempt that delivered nothing.
        if is_decision && (round.ending.is_none() || detail.delivery.is_some()) {
            round.ending = Some(Deed::of(store, event, &detail)?);
        }
        Ok(())
    }
}

impl Deed {
    pub(super) fn of(store: &Reader, event: &Event, detail: &Detail) -> Result<Self> {
        let mut summary = summary_of(&event.body);
        // The lander's note names the judges, and leaves their reasons to the brief.
        if let Some(number) = detail
            .task
            .filter(|_| detail.sent_back.as_ref().is_some_and(|it| it.cause == Cause::ReviewFailed))
        {
            let before = store.at(Moment::Seq(event.seq - 1))?;
            let criteria = TaskRecord::of(&before, before.task(number)?)?.criteria.into_iter();
            let failed =
                criteria.filter(|it| it.check.is_none() && it.standing == Standing::Failing);
            let reason = failed.filter_map(|it| it.verdict).map(|it| summary_of(&it.reason)).next();
            summary.extend(reason.map(|reason| format!(" {reason}")));
        }
        Ok(Self {
            seq: event.seq,
            effect: event.effect.clone(),
            by: event.from_agent.clone(),
            at: event.created_at,
            summary,
            sent_back: detail.sent_back.clone(),
        })
    }
}

fn statements_of(store: &Reader, task: &Task) -> Result<Vec<ListedStatement>> {
    let mut latest = VecDeque::new();
    store.scan_statements(&task.id, |bytes, event, detail| {
        let kind = event.known_effect().and_then(StatementKind::of);
        latest
            .extend(kind.map(|kind| (event.seq, kind, event.from_agent, bytes, detail.signature)));
        latest.drain(..latest.len().saturating_sub(MOST_STATEMENTS));
        Ok(())
    })?;
    let has_signature = latest.iter().any(|(.., signed)| signed.is_some());
    let listed =
        latest.into_iter().filter(|_| has_signature).map(|(seq, kind, by, bytes, signed)| {
            let fault =
                signed.as_ref().and_then(|it| signature::check(&bytes, &it.key, &it.sshsig).err());
            ListedStatement { seq, kind, by, key: signed.map(|it| it.key), fault }
        });
    Ok(listed.collect())
}

//! A task's criteria as callers see them, joined with the events that judged them.

use std::collections::{HashMap, hash_map};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    domain::{
        Agent, ArtifactId, Detail, Event, EventId, Judged, Task,
        brief::BriefWriters,
        criteria::{self, Gap, Grade, Sandbox, Standing},
        error::{Error, Result},
        findings::{KeptFinding, KeptFindings},
        limits,
        text_budget::TextBudget,
    },
    engine::store::{Reader, TaskText},
};

/// How much of a failed check's output a brief includes. The output's artifact has more.
const OUTPUT_TAIL_BYTES: usize = 4000;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct CriterionRecord {
    /// `AC1`, `AC2`…
    pub id: String,
    pub text: String,
    /// The shell command, if it is a check.
    pub check: Option<String>,
    /// `PASS` or `FAIL` only by a verdict on the current delivery.
    pub status: Grade,
    pub standing: Standing,
    /// The verdict that decides its standing, or else the latest one.
    pub verdict: Option<FindingRecord>,
    /// The latest finding by the holder.
    pub evidence: Option<FindingRecord>,
    /// Present if a run of the check failed on this delivery, so that only another run can pass it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_run: Option<FindingRecord>,
    /// Present if it passes on the opinion of an agent whose kept work the delivery holds.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub judged_by_contributor: bool,
    /// Present if it is a check that has failed, but whose latest run passed on a merge.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub passed_since: bool,
    /// The findings on the current delivery, by judge and by tree: at most 128, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<FindingSummary>,
}

/// A finding, without its text. The event `seq` has that.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct FindingSummary {
    pub status: Grade,
    pub by: Agent,
    /// Whether it comes from running the check. Otherwise it is an opinion.
    pub ran: bool,
    /// False for the holder's findings, and for an opinion of somebody who is not a reviewer.
    pub counts: bool,
    /// The tree that was judged, if that was a merge and not the delivered tree.
    pub merged_tree: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<Sandbox>,
    pub seq: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct FindingRecord {
    pub status: Grade,
    /// Whether the finding is for an earlier delivery, or for a merge that has not landed.
    pub stale: bool,
    pub by: Agent,
    pub reason: String,
    pub exit_code: Option<i32>,
    pub duration_ms: Option<u64>,
    /// The command that ran, and what it printed.
    pub output: Option<ArtifactId>,
    /// The sandbox that the check ran in. Absent if none was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<Sandbox>,
    pub event: EventId,
    pub seq: u64,
    pub delivery: Option<EventId>,
    pub tree: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    pub id: String,
    pub by: Agent,
    pub reason: String,
    /// The end of the check's output.
    pub output: Option<String>,
    /// Present if it failed on a merge of the delivery with other changes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub merged: bool,
}

/// A summary of the findings for a task's delivery.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Proof {
    /// The overall status of the holder's own findings. Null for a task with no criteria.
    pub evidence_overall_status: Option<Grade>,
    pub verdict_overall_status: Option<Grade>,
    pub non_pass_criteria: Vec<NonPass>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct NonPass {
    pub id: String,
    pub status: Grade,
    pub reason: String,
}

/// Looks up the text of findings. Many can share one event, and one long reason.
struct FindingReader<'a> {
    store: &'a Reader<'a>,
    events: HashMap<u64, (Event, Detail)>,
    reasons: TextBudget,
}

impl CriterionRecord {
    /// Its free texts.
    pub(super) fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let findings = [&mut self.verdict, &mut self.evidence, &mut self.failed_run];
        let reasons = findings.into_iter().flatten().map(|finding| &mut finding.reason);
        reasons.chain([&mut self.text]).chain(&mut self.check)
    }

    pub(super) fn size_bytes(&self) -> usize {
        let findings = [&self.verdict, &self.evidence, &self.failed_run].into_iter().flatten();
        size_of::<Self>() + self.text.len() + findings.map(|it| it.reason.len()).sum::<usize>()
    }

    pub(super) fn all(
        store: &Reader,
        task: &Task,
        findings: &KeptFindings,
        contributors: &[Agent],
        texts: &mut TaskText,
    ) -> Result<Vec<Self>> {
        let mut reader = FindingReader::new(store);
        let records = findings.criteria(task).zip(&task.criteria).map(|(judged, criterion)| {
            let (text, standing) = (texts.get(criterion.requirement.text)?, judged.standing());
            let mut read = |kept: Option<_>| kept.map(|it| reader.read(judged, it)).transpose();
            Ok(Self {
                id: criteria::id(judged.number),
                check: judged.is_check.then(|| text.clone()),
                text,
                status: standing.grade(),
                standing,
                judged_by_contributor: standing == Standing::Passing
                    && judged
                        .verdict()
                        .is_some_and(|it| !it.is_run && contributors.contains(&it.judge)),
                passed_since: standing == Standing::Failing && judged.has_passed_since(),
                verdict: read(judged.verdict())?,
                evidence: read(judged.evidence())?,
                failed_run: read(judged.failed_run())?,
                findings: judged.current().map(|kept| FindingSummary::of(judged, kept)).collect(),
            })
        });
        records.collect()
    }

    pub fn gaps(all: &[Self]) -> impl Iterator<Item = Gap> {
        (1..).zip(all).filter_map(|(number, it)| {
            let verdict = it.verdict.as_ref().map(|verdict| (verdict.status, verdict.exit_code));
            Gap::new(number, it.check.is_some(), it.standing, verdict.filter(|_| !it.passed_since))
        })
    }

    /// Explains the criterion's standing.
    pub fn reason(&self) -> String {
        let own = self.evidence.as_ref().filter(|evidence| !evidence.stale);
        match (&self.verdict, own, &self.failed_run) {
            (Some(verdict), ..) if verdict.stale => format!(
                "stale: the {} from {} is of an earlier delivery or wording, \
                 or of a merge that has not landed",
                verdict.status, verdict.by
            ),
            (Some(_), ..) if self.passed_since => {
                "it failed on the delivery, and has since passed on a merge of it".to_owned()
            }
            (Some(verdict), _, Some(run)) if verdict.status != Grade::Fail => {
                format!("it failed when {} ran it, so only another run can pass it", run.by)
            }
            (Some(verdict), ..) if self.judged_by_contributor => {
                format!("judged by {}, who wrote part of it. {}", verdict.by, verdict.reason)
            }
            (Some(verdict), ..) if verdict.reason.is_empty() => format!("judged by {}", verdict.by),
            (Some(verdict), ..) => verdict.reason.clone(),
            (None, Some(own), _) => {
                format!("missing: there is only the holder's own {}", own.status)
            }
            (None, None, _) => match self.findings.last() {
                Some(found) => format!("missing: {} judged it, but is not a reviewer", found.by),
                None => "missing: nobody has judged it".to_owned(),
            },
        }
    }
}

impl<'a> FindingReader<'a> {
    const KEPT_EVENTS: usize = 8;

    fn new(store: &'a Reader<'a>) -> Self {
        Self { store, events: HashMap::new(), reasons: TextBudget::new(limits::PAGE_BYTES / 4) }
    }

    fn read(&mut self, criterion: Judged, kept: &KeptFinding) -> Result<FindingRecord> {
        if self.events.len() > Self::KEPT_EVENTS {
            self.events.clear();
        }
        let (event, detail) = match self.events.entry(kept.seq) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(place) => {
                let event = self.store.event_at(kept.seq)?;
                let detail = event.parse_detail()?;
                place.insert((event, detail))
            }
        };
        let found = detail.findings.iter().rfind(|found| found.criterion == criterion.number);
        let found =
            found.ok_or_else(|| Error::damaged(format!("event {} lost a finding", kept.seq)))?;
        let mut reason = found.reason.of(&event.body).to_owned();
        self.reasons.fit(&mut reason);
        Ok(FindingRecord {
            status: found.status,
            stale: criterion.is_stale(kept),
            by: event.from_agent.clone(),
            reason,
            exit_code: found.exit_code,
            duration_ms: found.duration_ms,
            output: found.output.clone(),
            sandbox: found.sandbox,
            event: event.id.clone(),
            seq: event.seq,
            delivery: detail.delivery.clone(),
            tree: detail.tree.clone(),
        })
    }
}

impl FindingSummary {
    fn of(criterion: Judged, kept: &KeptFinding) -> Self {
        Self {
            status: kept.grade,
            by: kept.judge.clone(),
            ran: kept.is_run,
            counts: criterion.counts(kept),
            merged_tree: kept.merged_tree.clone(),
            sandbox: kept.sandbox,
            seq: kept.seq,
        }
    }
}

impl Failure {
    /// What `writers` found to fail: at most `limits::LIST_ITEMS` findings.
    pub(super) fn all(
        store: &Reader,
        task: &Task,
        findings: &KeptFindings,
        writers: &BriefWriters,
    ) -> Result<Vec<Self>> {
        let mut reader = FindingReader::new(store);
        let failed = findings.criteria(task).flat_map(|criterion| {
            let failures = criterion.failures(|judge| writers.admit(judge));
            failures.into_iter().map(move |kept| (criterion, kept))
        });
        let read = |(criterion, kept): (Judged, &KeptFinding)| {
            let (id, merged) = (criteria::id(criterion.number), kept.merged_tree.is_some());
            if !writers.admit(&kept.judge) {
                let reason = "An agent that the task does not name ran this check, and it failed. That \
                              agent's output is left out, so run the check to see why.";
                return Ok(Self {
                    id,
                    by: Agent::engine(),
                    reason: reason.into(),
                    output: None,
                    merged,
                });
            }
            let FindingRecord { by, reason, output, .. } = reader.read(criterion, kept)?;
            let output = output.map(|id| output_tail(store, &id)).transpose()?;
            Ok(Self { id, by, reason, output, merged })
        };
        failed.take(limits::LIST_ITEMS).map(read).collect()
    }
}

impl Proof {
    pub(super) fn of(criteria: &[CriterionRecord]) -> Self {
        let own = |criterion: &CriterionRecord| {
            criterion
                .evidence
                .as_ref()
                .filter(|it| !it.stale)
                .map_or(Grade::Unknown, |it| it.status)
        };
        let non_pass = criteria.iter().filter(|criterion| criterion.status != Grade::Pass);
        Self {
            evidence_overall_status: Grade::overall(criteria.iter().map(own)),
            verdict_overall_status: Grade::overall(
                criteria.iter().map(|criterion| criterion.status),
            ),
            non_pass_criteria: non_pass
                .map(|it| NonPass { id: it.id.clone(), status: it.status, reason: it.reason() })
                .collect(),
        }
    }
}

fn output_tail(store: &Reader, id: &ArtifactId) -> Result<String> {
    let mut tail = Vec::new();
    store.read_blob(&store.artifact(id)?.0.attached.sha256, &mut |chunk| {
        tail.extend_from_slice(&chunk[chunk.len().saturating_sub(OUTPUT_TAIL_BYTES)..]);
        tail.drain(..tail.len().saturating_sub(OUTPUT_TAIL_BYTES));
        Ok(())
    })?;
    Ok(String::from_utf8_lossy(&tail).into_owned())
}

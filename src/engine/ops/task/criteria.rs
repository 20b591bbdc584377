//! A task's criteria as callers see them, joined with the events that judged them.

use std::collections::{HashMap, hash_map};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    domain::{
        Agent, ArtifactId, Detail, Event, EventId, Task,
        criteria::{self, Gap, Grade, Latest, Sandbox, Standing},
        error::Result,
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
    /// The latest finding by anyone but the holder.
    pub verdict: Option<FindingRecord>,
    /// The latest finding by the holder.
    pub evidence: Option<FindingRecord>,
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

impl CriterionRecord {
    pub(super) fn all(store: &Reader, task: &Task, texts: &mut TaskText) -> Result<Vec<Self>> {
        let mut events: HashMap<u64, (Event, Detail)> = HashMap::new();
        let mut finding =
            |number: usize, latest: Option<&Latest>| -> Result<Option<FindingRecord>> {
                let Some(latest) = latest else { return Ok(None) };
                let (event, detail) = match events.entry(latest.seq) {
                    hash_map::Entry::Occupied(known) => known.into_mut(),
                    hash_map::Entry::Vacant(place) => {
                        let event = store.event_at(latest.seq)?;
                        let detail = event.parse_detail()?;
                        place.insert((event, detail))
                    }
                };
                Ok(detail.findings.iter().find(|found| found.criterion == number).map(|found| {
                    FindingRecord {
                        status: found.status,
                        stale: task.standing(Some(latest)) == Standing::Stale,
                        by: event.from_agent.clone(),
                        reason: found.reason.of(&event.body).to_owned(),
                        exit_code: found.exit_code,
                        duration_ms: found.duration_ms,
                        output: found.output.clone(),
                        sandbox: found.sandbox,
                        event: event.id.clone(),
                        seq: event.seq,
                        delivery: detail.delivery.clone(),
                        tree: detail.tree.clone(),
                    }
                }))
            };
        let records = (1..).zip(&task.criteria).map(|(number, criterion)| {
            let (text, standing) =
                (texts.get(criterion.requirement.text)?, task.standing(criterion.verdict.as_ref()));
            Ok(Self {
                id: criteria::id(number),
                check: criterion.requirement.check.then(|| text.clone()),
                text,
                status: standing.grade(),
                standing,
                verdict: finding(number, criterion.verdict.as_ref())?,
                evidence: finding(number, criterion.evidence.as_ref())?,
            })
        });
        records.collect()
    }

    pub fn gaps(all: &[Self]) -> impl Iterator<Item = Gap> {
        let gaps = (1..).zip(all).map(|(number, it)| Gap {
            number,
            check: it.check.is_some(),
            standing: it.standing,
        });
        gaps.filter(|gap| gap.standing != Standing::Passing)
    }

    /// Explains the criterion's standing.
    pub fn reason(&self) -> String {
        let own = self.evidence.as_ref().filter(|evidence| !evidence.stale);
        match (&self.verdict, own) {
            (Some(verdict), _) if verdict.stale => format!(
                "stale: the {} from {} is of an earlier delivery, \
                 or of a merge that has not landed",
                verdict.status, verdict.by
            ),
            (Some(verdict), _) if verdict.reason.is_empty() => format!("judged by {}", verdict.by),
            (Some(verdict), _) => verdict.reason.clone(),
            (None, Some(own)) => format!("missing: there is only the holder's own {}", own.status),
            (None, None) => "missing: nobody has judged it".to_owned(),
        }
    }
}

impl Failure {
    pub(super) fn all(store: &Reader, criteria: &[CriterionRecord]) -> Result<Vec<Self>> {
        let mut failures = Vec::new();
        for criterion in criteria {
            let latest =
                [&criterion.verdict, &criterion.evidence].into_iter().flatten().max_by_key(
                    |found| (!found.stale, !found.stale && found.status == Grade::Fail, found.seq),
                );
            let Some(found) = latest.filter(|found| found.status == Grade::Fail) else { continue };
            let output = found.output.as_ref().map(|id| output_tail(store, id)).transpose()?;
            failures.push(Self {
                id: criterion.id.clone(),
                by: found.by.clone(),
                reason: found.reason.clone(),
                output,
            });
        }
        Ok(failures)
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
    let output = store.unless_erased(&store.artifact(id)?.0.attached.sha256)?;
    Ok(String::from_utf8_lossy(&output[output.len().saturating_sub(OUTPUT_TAIL_BYTES)..])
        .into_owned())
}

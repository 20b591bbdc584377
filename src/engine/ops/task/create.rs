//! Creating a task.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::{TaskRecord, task_of};
use crate::{
    domain::{
        Agent, Command, CommitId, Creation, Event, Name, OfferedTo, RequestText, Task, TaskId,
        TaskRequest, Usd, Verb, advice,
        criteria::NewCriterion,
        error::Result,
        needs,
        parties::Parties,
        signing::{intent::Intent, statement::StatementKind},
    },
    engine::{
        ops::{operation::WriteOp, recorder::Recorder},
        store::Reader,
    },
};

/// Ask another agent to do something.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Create {
    /// A name, or `*` for whoever claims it first.
    pub to_agent: Agent,
    /// More addressees. Whichever claims it first gets it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub to_agents: Vec<Agent>,
    /// Who may judge the criteria that have no command. If there are none, the definition of done
    /// becomes one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reviewers: Vec<Agent>,
    /// Who may apply, accept and send back a delivery in the requester's place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lander: Option<Agent>,
    pub goal: String,
    /// The definition of done.
    pub done: String,
    pub project: Name,
    pub branch: Option<Name>,
    pub base_commit: Option<CommitId>,
    /// The task's id. The default is a slug of the goal, which cannot be redacted.
    pub id: Option<TaskId>,
    /// Higher goes first. The default is 0.
    pub priority: Option<i32>,
    pub max_attempts: Option<u32>,
    /// No run of an agent starts on the task once its runs have cost this many US dollars.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget_usd: Option<Usd>,
    /// Tasks that must be applied or completed before this one opens.
    #[serde(default)]
    pub needs: Vec<String>,
    /// They are numbered `AC1`, `AC2`… in this order.
    #[serde(default)]
    pub criteria: Vec<NewCriterion>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Name>,
    /// A task that this one replaces.
    pub supersedes: Option<String>,
    /// Supersede another requester's task.
    #[serde(default)]
    pub force: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Created {
    #[serde(flatten)]
    pub record: TaskRecord,
    /// The request's event.
    pub task: Event,
    /// Whether an addressee, or for a broadcast any other agent, is waiting on the log.
    pub listening: bool,
}

impl WriteOp for Create {
    fn intent(&self) -> Option<Intent<'_>> {
        Some(Intent::of(&[StatementKind::Request]))
    }

    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let text =
            RequestText::HandOff { goal: &self.goal, done: &self.done, criteria: &self.criteria };
        let addressees = [&self.to_agent].into_iter().chain(&self.to_agents);
        let parties = Parties::new(addressees, &self.reviewers, self.lander.as_ref())?;
        let warnings = warnings_about(recorder.store, recorder.agent, &parties)?;
        let Creation { request, replaced } = recorder.decide_creation(&TaskRequest {
            requester: recorder.agent,
            project: &self.project,
            text,
            parties,
            branch: self.branch.as_ref(),
            base_commit: self.base_commit.as_ref(),
            chosen_id: self.id.as_ref(),
            priority: self.priority,
            max_attempts: self.max_attempts,
            budget_usd: self.budget_usd,
            needs: &self.needs,
            tags: &self.tags,
            plan: None,
            supersedes: self.supersedes.as_deref(),
        })?;
        recorder.warnings.extend(warnings);
        recorder.warnings.extend(advice::on_criteria(&self.criteria));
        recorder
            .warnings
            .extend(advice::on_checks_without_base(&self.criteria, self.base_commit.is_some()));
        let event = recorder.record(request)?;
        if let Some(replaced) = replaced {
            let verb = Verb::Supersede { successor: event.correlation_id.clone() };
            let command = Command { force: self.force, ..recorder.command(verb) };
            recorder.record(recorder.decide(&replaced, &command)?)?;
            let successor = task_of(recorder.store, &event)?;
            recorder.warnings.extend(what_successor_lacks(recorder.store, &replaced, &successor)?);
        }
        Ok(event)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<Created> {
        let task = task_of(store, &event)?;
        let listening = task.claimants().any(|addressee| {
            let offered_to = OfferedTo::addressee(Some(addressee));
            store.listeners_for_hint((!addressee.is_everyone()).then_some(addressee)).iter().any(
                |agent| offered_to.reaches(agent, &task.requester) && !task.is_only_reviewer(agent),
            )
        });
        Ok(Created { record: TaskRecord::of(store, task)?, task: event.with_checksum(), listening })
    }
}

fn what_successor_lacks(store: &Reader, old: &Task, new: &Task) -> Result<Option<String>> {
    let numbers =
        |task| Ok(needs::of(store, task)?.iter().map(|need| need.number).collect::<Vec<_>>());
    let [old_needs, new_needs]: [Result<_>; 2] = [old, new].map(numbers);
    Ok(advice::on_successor(
        (old, &store.texts_of(old)?, &old_needs?),
        (new, &store.texts_of(new)?, &new_needs?),
    ))
}

fn warnings_about(store: &Reader, requester: &Agent, parties: &Parties) -> Result<Vec<String>> {
    let mut warnings = Vec::from_iter(parties.barred_addressee().map(|agent| {
        format!("{agent} is the task's only reviewer, so it cannot claim the task itself")
    }));
    for name in parties.all() {
        let warning = typo_warning(store, requester, name)?;
        warnings.extend(warning.filter(|warning| !warnings.contains(warning)));
    }
    Ok(warnings)
}

/// A warning if the log has never seen `name`, and it looks like a typo of a name that the log has
/// seen.
pub(super) fn typo_warning(
    store: &Reader,
    requester: &Agent,
    name: &Agent,
) -> Result<Option<String>> {
    if name.is_everyone() || name == requester || store.has_seen(name)? {
        return Ok(None);
    }
    let known = store
        .agents_for_hint()?
        .into_iter()
        .map(|known| known.agent)
        .filter(|agent| agent != requester);
    let nearest = name.nearest(known);
    Ok(nearest
        .map(|near| format!("no agent called '{name}' has been seen here. Did you mean '{near}'?")))
}

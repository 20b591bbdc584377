//! A task as callers see it: its projection, joined with the text that the projection points to.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{criteria::CriterionRecord, progress::Progress};
use crate::{
    domain::{
        Agent, CommitId, Event, EventId, Fence, Kind, Name, NextStep, PREVIOUS, Patch, State, Step,
        Task, TaskHistory, TaskId, TaskOutline, TaskStep, Timestamp, WordStep,
        error::{Error, Result},
        findings::KeptFindings,
        growth_with_previous, handoff_text,
        needs::{self, Previous},
        tags::Grouping,
        text::posix_word,
        text_budget::TextBudget,
    },
    engine::store::Reader,
};

/// A task.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TaskRecord {
    pub id: TaskId,
    pub number: u64,
    pub state: State,
    pub kind: Kind,
    /// Its place in a chain, if it has one.
    pub step: Option<Step>,
    pub project: Name,
    /// The requester.
    pub from_agent: Agent,
    /// The first addressee: a name, or `*` or null for whoever claims it.
    pub to_agent: Option<Agent>,
    /// Every addressee. Whichever claims it first gets it.
    #[serde(default)]
    pub to_agents: Vec<Agent>,
    /// Who may judge the criteria that have no command, besides the requester. If there are none,
    /// anybody but the holder may.
    #[serde(default)]
    pub reviewers: Vec<Agent>,
    /// Who may apply, accept and send back a delivery in the requester's place.
    pub lander: Option<Agent>,
    pub holder: Option<Agent>,
    /// Claims since the request or the last retry, less those that were given back.
    pub attempt: u32,
    pub max_attempts: u32,
    /// The holder's fencing token.
    pub claim: Option<EventId>,
    /// How many claims were ever made on it.
    pub claims: u32,
    pub lease_expires_at: Option<Timestamp>,
    /// True from the lease's end until a write records the expiry.
    pub lease_expired: bool,
    /// The goal as it was given. In a chain step that has opened, `{previous}` is filled in.
    pub goal: String,
    /// Who wrote the result that replaced `{previous}` in the goal, if any did.
    pub previous_by: Option<Agent>,
    /// The definition of done.
    pub done: String,
    /// Present if its goal, its definition of done or a criterion has no text, because that was
    /// redacted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub redacted: bool,
    /// Present if a long text was cut or left out, to keep a reply of many tasks small. `task_get` has it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shortened: bool,
    pub branch: Option<Name>,
    /// Null for a task with no repository.
    pub base_commit: Option<CommitId>,
    pub priority: i32,
    #[serde(default)]
    pub tags: Vec<Name>,
    /// The plan that made it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Name>,
    /// Its name in that plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub needs: Vec<TaskId>,
    pub criteria: Vec<CriterionRecord>,
    /// The latest delivery's event.
    pub delivery: Option<EventId>,
    /// The agents whose work the latest delivery holds, its author first.
    #[serde(default)]
    pub contributors: Vec<Agent>,
    pub patch: Option<Patch>,
    /// Present if it was closed as `applied` on somebody's word, and batonlog did not merge the
    /// patch.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unchecked: bool,
    /// The holder's note on its latest delivery, question or failure.
    pub result: Option<String>,
    #[serde(flatten)]
    pub progress: Progress,
    pub superseded_by: Option<TaskId>,
    pub archived: bool,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// The last event that had an effect on it.
    pub seq: u64,
}

impl TaskRecord {
    pub fn of(store: &Reader, task: Task) -> Result<Self> {
        Self::within(store, task, &mut TextBudget::unlimited())
    }

    /// The record of one task among many. Its texts are shortened if they do not fit.
    pub fn within(store: &Reader, task: Task, budget: &mut TextBudget) -> Result<Self> {
        let findings = store.findings(&task)?;
        Self::with_findings(store, task, &findings, budget)
    }

    pub(super) fn with_findings(
        store: &Reader,
        task: Task,
        findings: &KeptFindings,
        budget: &mut TextBudget,
    ) -> Result<Self> {
        let mut text = store.task_text(&task);
        let mut so_far = store.work_so_far(&task)?;
        let mut goal = text.get(task.goal)?;
        let redacted = text.is_request_redacted(&task)?;
        let Grouping { tags, plan } = text.grouping(&task)?;
        let name = task.label.filter(|_| plan.is_some()).map(|name| text.get(name)).transpose()?;
        let (previous_by, is_unfilled) = fill_previous(store, &task, &mut goal, budget)?;
        let mut criteria =
            CriterionRecord::all(store, &task, findings, &so_far.contributors, &mut text)?;
        let mut done = text.get(task.done)?;
        let (result, is_result_cut) = store.result_within(&task, budget)?;
        let texts = criteria.iter_mut().flat_map(CriterionRecord::texts).chain([&mut done]);
        let shortened =
            texts.fold(is_unfilled || is_result_cut, |any, text| budget.fit(text) | any);
        Ok(Self {
            shortened,
            holder: task.holder().cloned(),
            claim: task.current_hold().map(|hold| hold.claim.clone()),
            lease_expires_at: task.lease().map(|lease| lease.ends_at(store.clock)),
            lease_expired: task.lease_expired(store.clock),
            unchecked: is_unchecked(store, &task)?,
            to_agents: task.addressees().cloned().collect(),
            contributors: std::mem::take(&mut so_far.contributors),
            progress: Progress::of(store, &task, so_far)?,
            goal,
            redacted,
            previous_by,
            criteria,
            done,
            result,
            id: task.id,
            number: task.number,
            state: task.state,
            kind: task.kind,
            step: task.step,
            project: task.project,
            from_agent: task.requester,
            to_agent: task.addressee,
            reviewers: task.reviewers,
            lander: task.lander,
            attempt: task.attempt,
            claims: task.claims,
            max_attempts: task.max_attempts,
            branch: task.branch,
            base_commit: task.base_commit,
            priority: task.priority,
            needs: task.needs,
            tags,
            plan,
            name,
            delivery: task.delivery,
            patch: task.patch,
            superseded_by: task.successor,
            archived: task.archived,
            created_at: task.created_at,
            updated_at: task.updated_at,
            seq: task.seq,
        })
    }

    /// The task that `event` belongs to, as it is now.
    pub fn after(store: &Reader, event: &Event) -> Result<Self> {
        Self::of(store, task_of(store, event)?)
    }

    /// Every addressee. An older hub sends only `to_agent`.
    pub fn addressees(&self) -> &[Agent] {
        if self.to_agents.is_empty() { self.to_agent.as_slice() } else { &self.to_agents }
    }

    /// The addressees, or none if the task is for whoever takes it.
    pub fn named_addressees(&self) -> &[Agent] {
        if self.to_agent.as_ref().is_some_and(Agent::is_everyone) { &[] } else { self.addressees() }
    }

    /// The line to paste into the addressee. If there are several, it leaves the name to its reader.
    pub fn handoff(&self, word: WordStep) -> String {
        let addressee = match self.named_addressees() {
            [only] => Some(only),
            _ => None,
        };
        // An id from a raw event may be unsafe in a shell or look like an option. The command then
        // uses the task's number.
        let is_plain =
            posix_word(&self.id) == *self.id && self.id.starts_with(char::is_alphanumeric);
        let name = if is_plain { self.id.to_string() } else { self.number.to_string() };
        handoff_text::line(&self.id, addressee, &word(addressee, &TaskStep::Claim.on(name)))
    }

    /// What `me` would do next with the task.
    pub fn next_step_for(&self, me: Option<&Agent>) -> NextStep {
        let outline = TaskOutline {
            number: self.number,
            state: self.state,
            is_archived: self.archived,
            requester: &self.from_agent,
            addressees: self.addressees(),
            reviewers: &self.reviewers,
            lander: self.lander.as_ref(),
            holder: self.holder.as_ref(),
            fence: Fence::for_onlooker(self.claim.as_deref(), self.claims),
            has_repository: self.base_commit.is_some(),
            has_patch: self.patch.is_some(),
            gaps: CriterionRecord::gaps(&self.criteria).collect(),
        };
        outline.next_step_for(me)
    }

    /// The size of the task's text, which counts towards a page's limit.
    pub fn size_bytes(&self) -> usize {
        self.criteria.iter().map(CriterionRecord::size_bytes).sum::<usize>()
            + self.goal.len()
            + self.done.len()
            + self.result.as_ref().map_or(0, String::len)
    }
}

/// Replaces each `{previous}` in the goal of a chain's step, if that fits in the budget. A `{previous}` inside
/// the inserted text is left as it is. Returns who wrote that text, and whether the goal is not whole.
fn fill_previous(
    store: &Reader,
    task: &Task,
    goal: &mut String,
    budget: &mut TextBudget,
) -> Result<(Option<Agent>, bool)> {
    if budget.fit(goal) {
        return Ok((None, true));
    }
    let source = if goal.contains(PREVIOUS) { needs::previous_of(store, task)? } else { None };
    let (seq, writer) = match source {
        None => return Ok((None, false)),
        Some(Previous::ChainInput { seq }) => (Some(seq), None),
        Some(Previous::ResultOf(before)) => (before.result_seq, before.holder().cloned()),
        Some(Previous::Nothing) => (None, None),
    };
    let event = seq.map(|seq| store.event_at(seq)).transpose()?;
    let size_bytes = event.as_ref().map_or(Ok(0), |event| store.text_bytes_of(event))?;
    match growth_with_previous(goal, size_bytes) {
        None => Ok((None, false)),
        Some(added_bytes) if !budget.take(added_bytes) => Ok((None, true)),
        Some(_) => {
            let previous = event.map(|event| store.text_of(event)).transpose()?;
            *goal = goal.replace(PREVIOUS, &previous.unwrap_or_default());
            Ok((writer, false))
        }
    }
}

/// The answer comes from the event that closed the task. The stored task cannot hold it, because an
/// older batonlog must be able to write the same row.
fn is_unchecked(store: &Reader, task: &Task) -> Result<bool> {
    if task.state != State::Applied {
        return Ok(false);
    }
    let closing = store.event_at(task.turn_seq)?;
    Ok(closing.is_unchecked_apply(&closing.parse_detail().unwrap_or_default()))
}

pub fn task_of(store: &Reader, event: &Event) -> Result<Task> {
    let number = event.parse_detail()?.task;
    store.task(number.ok_or_else(|| Error::damaged(format!("event {} names no task", event.seq)))?)
}

//! A task's state, as folded from its events. It points to the task's text, and never copies it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    clock::Clock,
    criteria::{self, Criterion, Requirement},
    effect::Effect,
    error::{Error, Result},
    kind::Kind,
    landing::Landing,
    lease::Lease,
    money::Usd,
    names::{Agent, ArtifactId, CommitId, EventId, Name, TaskId, excerpt},
    next_step::TaskStep,
    phrase::phrase,
    span::TextRef,
    string_enum::string_enum,
    time::Timestamp,
};

string_enum! {
    /// Where a task stands.
    State("a task state") {
        Waiting = "waiting",
        Open = "open",
        Claimed = "claimed",
        Ready = "ready",
        Blocked = "blocked",
        Failed = "failed",
        Applied = "applied",
        Completed = "completed",
        Cancelled = "cancelled",
        Superseded = "superseded",
    }
}

/// A task's place in a chain.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub chain: Name,
    /// Counted from 1.
    pub number: usize,
    /// The event that created the chain, whose body is the first step's input.
    pub chain_seq: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub number: u64,
    pub id: TaskId,
    pub state: State,
    pub kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<Step>,
    pub project: Name,
    pub stream: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<Name>,
    pub requester: Agent,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub addressee: Option<Agent>,
    /// The addressees after the first. Any of them may claim the task too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_addressees: Vec<Agent>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reviewers: Vec<Agent>,
    /// Who may apply, accept and send back a delivery in the requester's place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lander: Option<Agent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_commit: Option<CommitId>,
    /// The base commit that it was requested with, if it has been given another since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_base_commit: Option<CommitId>,
    pub priority: i32,
    pub max_attempts: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget_usd: Option<Usd>,

    /// Its tags, if an edit has replaced those of its request. The stored task cannot hold the request's,
    /// because they upgrade no log, and a batonlog that knows only format 1 must write the same row.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edited_tags: Option<Vec<Name>>,

    pub request_seq: u64,
    pub request_id: EventId,
    pub goal: TextRef,
    pub done: TextRef,
    /// A queue entry's type, a chain step's title, or a task's name in its plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<TextRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<TextRef>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<TaskId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub criteria: Vec<Criterion>,
    /// The event at which the task stopped waiting. Needs that were met later are not in its
    /// starting tree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opened_seq: Option<u64>,
    /// Claims since the request or the last retry, less those that were given back.
    pub attempt: u32,
    /// How often a lander has sent it back since the request, or since a person retried it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub round: u32,
    /// Whether it has failed because it could not be sent back again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_out_of_rounds: bool,
    /// Every claim that was ever made.
    pub claims: u32,
    /// The latest claim. It outlives its lease, so that late work can still be delivered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hold: Option<Hold>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery: Option<EventId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<Patch>,
    /// The reviewers, besides its author, whose kept work the latest delivery holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub contributing_reviewers: Vec<Agent>,
    /// The latest landing of the latest delivery.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landing: Option<Landing>,
    /// Whether the named reviewers have nothing left to judge in the latest delivery.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_review_settled: bool,
    /// The event whose body is the holder's latest delivery, question or failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result_seq: Option<u64>,
    /// The requester's last message, if there was one since the task last moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer_seq: Option<u64>,
    /// The commit that was made when the patch was applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<CommitId>,
    /// The merged tree that was checked when the patch was applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landed_tree: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predecessor: Option<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successor: Option<TaskId>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub archived: bool,
    /// The task's latest edit. Until there is one, all of its text is in its request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edited_seq: Option<u64>,
    /// The latest edit of its goal, definition of done or criteria. Earlier verdicts are stale.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restated_seq: Option<u64>,
    /// The latest edit of its criteria. Earlier findings may be about other criteria.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub criteria_seq: Option<u64>,
    /// The effect that put the task in its current state.
    pub moved_by: Effect,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub moved_by_force: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub moved_by_lander: bool,
    pub moved_at: Timestamp,
    /// The event that started the current turn.
    pub turn_seq: u64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// The last event that had an effect on the task.
    pub seq: u64,
    /// The task's last event of any kind, including plain messages.
    pub last_seq: u64,
}

/// A claim on a task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub agent: Agent,
    /// The fencing token.
    pub claim: EventId,
    pub lease: Option<Lease>,
    /// False once the claim was released or expired, or the task was offered again.
    pub current: bool,
    /// Whether the task's `attempt` includes this claim.
    pub counted: bool,
}

/// A delivered patch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Patch {
    pub artifact_id: ArtifactId,
    pub sha256: String,
    /// The git tree that the patch produces, if the starting tree was available to compute it.
    pub tree: Option<String>,
    /// The commit that the patch was made against. Present only if that is not the task's base
    /// commit, because the changes no longer apply there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_commit: Option<CommitId>,
}

/// Changes that the next attempt starts with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Kept {
    /// A diff against the task's starting tree.
    pub patch: Patch,
    /// The agents whose work it holds.
    pub contributors: Vec<Agent>,
}

impl State {
    /// Whether a task in this state meets the needs of others.
    pub fn is_done(self) -> bool {
        matches!(self, Self::Applied | Self::Completed)
    }

    pub fn is_final(self) -> bool {
        matches!(self, Self::Applied | Self::Completed | Self::Cancelled | Self::Superseded)
    }
}

impl Task {
    pub const DEFAULT_MAX_ATTEMPTS: u32 = 3;

    /// Whether a `ready` reply waits for the requester's review instead of completing the task.
    pub fn needs_review(&self) -> bool {
        self.kind.policy().needs_review || self.patch.is_some() || !self.criteria.is_empty()
    }

    /// Whether the task waits on a need that cannot currently be met.
    pub fn is_stalled(&self) -> bool {
        self.state == State::Waiting && self.moved_by == Effect::Stalled
    }

    pub fn current_hold(&self) -> Option<&Hold> {
        self.hold.as_ref().filter(|hold| hold.current)
    }

    /// Whether `claim` is the current claim, and its work is still wanted.
    pub fn is_held_under(&self, claim: &EventId) -> bool {
        let is_withdrawn = self.state.is_final() && !self.state.is_done();
        !is_withdrawn && self.current_hold().is_some_and(|hold| hold.claim == *claim)
    }

    pub fn holder(&self) -> Option<&Agent> {
        self.current_hold().map(|hold| &hold.agent)
    }

    /// Whether `agent` made the latest claim, current or not.
    pub fn last_held_by(&self, agent: &Agent) -> bool {
        self.hold.as_ref().is_some_and(|hold| hold.agent == *agent)
    }

    /// The lease that is running. Only a claimed task has one.
    pub fn lease(&self) -> Option<Lease> {
        self.current_hold().filter(|_| self.state == State::Claimed)?.lease
    }

    pub fn lease_expired(&self, clock: Clock) -> bool {
        self.lease().is_some_and(|lease| lease.remaining_ms(clock) <= 0)
    }

    /// A sort key that puts first the task to take next: highest priority, then lowest number.
    pub fn rank(&self) -> impl Ord + use<> {
        (std::cmp::Reverse(self.priority), self.number)
    }

    /// Its criteria, without the definition of done if that is one because it has reviewers.
    pub fn own_criteria(&self) -> &[Criterion] {
        match self.criteria.split_last() {
            Some((last, own)) if last.requirement.text == self.done => own,
            Some(_) | None => &self.criteria,
        }
    }

    pub(super) fn set_done_as_criterion(&mut self, is_criterion: bool) {
        let own = self.own_criteria().len();
        self.criteria.truncate(own + usize::from(is_criterion));
        if is_criterion && self.criteria.len() == own {
            self.criteria.push(Criterion::new(
                self.done.seq(),
                Requirement { text: self.done.span(), check: false },
            ));
        }
    }

    /// False if no criterion can have had a finding.
    pub fn was_judged(&self) -> bool {
        self.restated_seq.is_some()
            || self.criteria.iter().any(|it| it.verdict.is_some() || it.evidence.is_some())
    }

    /// The number of the criterion that a caller names, in any letter case.
    pub fn criterion_number(&self, name: &str) -> Result<usize> {
        let is_named = |number: &usize| criteria::id(*number).eq_ignore_ascii_case(name.trim());
        (1..=self.criteria.len()).find(is_named).ok_or_else(|| {
            let has = match self.criteria.len() {
                0 => "none".to_owned(),
                1 => "only AC1".to_owned(),
                count => format!("AC1 to AC{count}"),
            };
            Error::invalid(
                format!("task {} has no criterion {}: it has {has}", self.number, excerpt(name)),
                phrase!["See them with ", TaskStep::Get.on(self.number), "."],
            )
        })
    }
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

//! An event's `detail`: the data of its effect, which only the engine sets.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    artifact::Attached,
    comment::WrittenComment,
    criteria::{Finding, Requirement},
    kind::Kind,
    landing::Checking,
    lease::Lease,
    money::Usd,
    named_item::NamedItem,
    names::{Agent, CommitId, EventId, Name, TaskId},
    review::ReviewStep,
    setback::{Obstacle, SentBack},
    signing::signature::Signature,
    span::Span,
    task::{Kept, Patch, State, Step},
    task_field::TaskField,
    usage::Run,
};

/// The data of an effect: names, ids, numbers, digests and spans of the body, never free text.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Detail {
    /// The number of the task that the event belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<u64>,
    /// The task's state after the event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub done: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_attempts: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget_usd: Option<Usd>,
    /// The task's base commit from this event on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_commit: Option<CommitId>,
    /// Absent for a hand-off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<Step>,
    /// A queue entry's type, a chain step's title, or a task's name in its plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<Span>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<TaskId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub criteria: Vec<Requirement>,
    /// The addressee of a waiting task. It is kept here because the request is sent to nobody.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub addressee: Option<Agent>,
    /// All of a task's addressees, if it has several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub addressees: Vec<Agent>,
    /// Who may judge the task's criteria that have no command, besides its requester.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reviewers: Vec<Agent>,
    /// Who may apply, accept and send back a delivery in the requester's place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lander: Option<Agent>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Name>,
    /// The plan that made the task, or that was run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Name>,
    /// The `seq` of the last event before those that running the plan appended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan_after: Option<u64>,
    /// The fields that an edit changes. One that is listed here and has no value is now empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edited: Vec<TaskField>,
    /// Present if, after this edit, the definition of done is also the last criterion.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub done_is_criterion: bool,
    /// The event's recipients besides `to_agent`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_to: Vec<Agent>,
    /// The chain or saved result that the event creates, changes or removes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<NamedItem>,
    /// Present if the text was too long for the body, and is the first artifact instead.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub body_attached: bool,
    /// The task that this one replaces.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub supersedes: Option<TaskId>,
    /// The task that replaces this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successor: Option<TaskId>,
    /// The attempts used after the event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    /// How often the task has been sent back, after the event. Absent from a retry that resets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub round: Option<u32>,
    /// Why a lander did not land the delivery.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent_back: Option<SentBack>,
    /// The changes that the next attempt starts with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<Kept>,
    /// The agents, besides its writer, whose kept work the delivery holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub contributors: Vec<Agent>,
    /// Why the task waits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Obstacle>,
    /// The obstacle that the requester lets the delivery past.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waives: Option<Obstacle>,
    /// The checks that a lander has begun or ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checking: Option<Checking>,
    /// The comments on lines of the delivery.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub comments: Vec<WrittenComment>,
    /// The claim of a review, its renewal or its end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewStep>,
    /// The run of an agent that led to the event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<Run>,
    /// Present if the answer to this question offers the task again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reopens_on_answer: bool,
    /// Present if the event is that answer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub answers: bool,
    /// The claim that the event was written under. Absent when the event is itself the claim.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim: Option<EventId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease: Option<Lease>,
    /// The delivery that was judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery: Option<EventId>,
    /// The patch that was delivered or applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<Patch>,
    /// What was found for each criterion that was judged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// Present if the findings are the holder's own, which do not count for the gate.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub evidence: bool,
    /// Present if the tree that was judged is a merge, and not the delivered one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub merged: bool,
    /// Present if these findings leave the task's named reviewers nothing to judge.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub review_settled: bool,
    /// The git tree that was judged, or that was applied after a check or with a signature.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<String>,
    /// The commit that applying the patch made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<CommitId>,
    /// The commit that a lander moves the branch to, which has this task and the rest of its batch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked_commit: Option<CommitId>,
    /// That commit's tree, on which the lander ran the checks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked_tree: Option<String>,
    /// Present if the delivery would have waited for a person, and its requester let it through.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub let_through: bool,
    /// Present if `commit` is a merge that was made by hand.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub resolved: bool,
    /// Present if the writer only said that the patch was applied, and batonlog did not merge it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unchecked: bool,
    /// Present if the rules would have refused the event without `--force`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forced: bool,
    /// The `seq` of the first and of the last message that the writer has read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read: Option<[u64; 2]>,
    /// What a redaction erased.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub erased: Option<Erased>,
    /// The log's format from this event on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<u64>,
    /// Present if the event was imported from another tool. It keeps its original id and time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub imported: bool,
    /// How far the writer's clock was behind `created_at`, if that was more than a minute.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock_behind_ms: Option<i64>,
    /// Each of `artifact_ids`, with its digest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub artifacts: Vec<Attached>,
    /// The writer's signature of the statement that the event makes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<Signature>,
    /// The writer's idempotency key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<Name>,
    /// A salted digest of the arguments that the key was used with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments_sha256: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Erased {
    /// The event whose body, metadata and salt were erased.
    pub event: Option<EventId>,
    /// The digests of the artifacts whose bytes were erased.
    pub sha256: Vec<String>,
}

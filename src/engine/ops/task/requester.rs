//! The requester's verbs: judging a delivery, and deciding what becomes of a task.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{deliver::check_tree, record::TaskRecord};
use crate::{
    domain::{
        Command, CommitId, Draft, Event, EventId, Verb, closing_warnings,
        error::Result,
        signing::{intent::Intent, statement::StatementKind},
    },
    engine::{
        ops::{operation::WriteOp, recorder::Recorder},
        store::Reader,
    },
};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    pub task: String,
    pub note: Option<String>,
    /// Act in the requester's place. The event records it.
    #[serde(default)]
    pub force: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Judgement {
    #[serde(flatten)]
    pub decision: Decision,
    /// The delivery that was looked at. The judgement is refused if a newer one has arrived.
    pub delivery: Option<EventId>,
}

/// Record that a delivered patch was applied. The client changes the files.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Apply {
    #[serde(flatten)]
    pub decision: Decision,
    /// The delivery that was looked at. The apply is refused if a newer one has arrived.
    pub delivery: Option<EventId>,
    /// The commit that applying it made.
    pub commit: Option<CommitId>,
    /// The tree that lands, if that was checked or the apply is signed.
    pub tree: Option<String>,
    /// Whether the commit is a merge that was made by hand.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub resolved: bool,
}

/// Close a delivered task as completed, without applying anything.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Accept(pub Judgement);

/// Turn a delivery down. Its holder is told, and may deliver again.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Reject(pub Judgement);

/// Offer a ready, blocked or failed task again, with all its attempts.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Retry(pub Decision);

/// Withdraw a task. Its holder or addressee is told.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Cancel(pub Decision);

/// Hide a failed or finished task from lists and inboxes, until it moves again.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Archive(pub Decision);

impl Decision {
    fn run(&self, recorder: &mut Recorder, verb: Verb, delivery: Option<EventId>) -> Result<Event> {
        let command = Command { force: self.force, delivery, ..recorder.command(verb) };
        let task = recorder.store.find_task(&self.task)?;
        let draft = recorder.decide(&task, &command)?;
        recorder.warnings.extend(closing_warnings(recorder.store.reader(), &task, &draft)?);
        recorder.record(Draft { body: self.note.clone().unwrap_or_default(), ..draft })
    }
}

impl Apply {
    pub fn new(Judgement { decision, delivery }: Judgement) -> Self {
        Self { decision, delivery, commit: None, tree: None, resolved: false }
    }
}

impl Judgement {
    pub(super) fn run(&self, recorder: &mut Recorder, verb: Verb) -> Result<Event> {
        self.decision.run(recorder, verb, self.delivery.clone())
    }
}

macro_rules! requester_ops {
    ($($request:ty: $write:expr $(, signs $intent:expr)?;)+) => {$(


        impl WriteOp for $request {
            $(fn intent(&self) -> Option<Intent<'_>> {
                let intent: fn(&Self) -> Intent<'_> = $intent;
                Some(intent(self))
            })?

            fn write(&self, recorder: &mut Recorder) -> Result<Event> {
                let write: fn(&Self, &mut Recorder) -> Result<Event> = $write;
                write(self, recorder)
            }

            fn reply(&self, store: &Reader, event: Event) -> Result<TaskRecord> {
                TaskRecord::after(store, &event)
            }
        }
    )+};
}

requester_ops! {
    Apply: |op, recorder| {
        check_tree(op.tree.as_deref())?;
        let (commit, tree) = (op.commit.clone(), op.tree.clone());
        op.decision.run(recorder, Verb::Apply { commit, tree, is_resolved: op.resolved }, op.delivery.clone())
    }, signs |op| Intent {
        tree: op.tree.as_deref(),
        commit: op.commit.as_ref(),
        may_force: op.decision.force,
        ..Intent::of(&[StatementKind::Apply])
    };
    Accept: |op, recorder| op.0.run(recorder, Verb::Accept),
        signs |op| Intent { may_force: op.0.decision.force, ..Intent::of(&[StatementKind::Accept]) };
    Reject: |op, recorder| op.0.run(recorder, Verb::Reject);
    Retry: |op, recorder| op.0.run(recorder, Verb::Retry, None);
    Cancel: |op, recorder| op.0.run(recorder, Verb::Cancel, None);
    Archive: |op, recorder| op.0.run(recorder, Verb::Archive, None);
}

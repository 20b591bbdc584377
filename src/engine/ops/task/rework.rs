//! Offering a task again with its work in place.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    deliver::{Attachment, check_tree},
    progress::Files,
    record::TaskRecord,
};
use crate::{
    domain::{
        ArtifactKind, Attached, Command, CommitId, Content, Event, EventId, Name, Patch, Rebased,
        Timestamp, Verb,
        error::Result,
        request,
        setback::{SentBack, Trouble},
        start_tree,
        usage::Run,
    },
    engine::{
        ops::{operation::WriteOp, recorder::Recorder},
        store::Reader,
    },
};

/// Retry a task with its delivered changes in place, on its base commit or on a new one.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rework {
    pub task: String,
    pub note: Option<String>,
    /// The delivery that was moved to the new base. The request is refused if a newer one has arrived.
    pub delivery: Option<EventId>,
    pub rebased: Option<NewBase>,
    /// Act in the requester's place. The event records it.
    #[serde(default)]
    pub force: bool,
}

/// Send a delivery back as a lander does. If that would be one round too many, the task fails instead.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SendBack {
    pub task: String,
    pub delivery: Option<EventId>,
    #[serde(deserialize_with = "crate::engine::ops::known_fields::only")]
    pub why: SentBack,
    /// A paragraph that says why, and then anything else that the next brief should have.
    pub note: String,
    /// How often the task may be sent back.
    pub rounds: u32,
    pub rebased: Option<NewBase>,
    #[serde(default)]
    pub attachments: Vec<Attachment>,
}

/// Give a task and its attempt back, and keep the work so far.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Defer {
    pub task: String,
    pub claim: Option<EventId>,
    /// Absent if the vendor is not the cause, as when a budget has run out.
    pub trouble: Option<Trouble>,
    /// When this worker will take work again.
    pub until: Option<Timestamp>,
    /// A paragraph that says who is paused and why, and then anything else.
    pub note: String,
    /// The work so far, which the next attempt starts with.
    pub changes: Option<Changes>,
    #[serde(default, deserialize_with = "crate::engine::ops::known_fields::only")]
    pub run: Option<Run>,
    #[serde(default)]
    pub attachments: Vec<Attachment>,
}

/// Ask the requester a question, and stop working. The answer offers the task again, at the cost of no
/// attempt.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    pub task: String,
    pub claim: Option<EventId>,
    pub note: String,
    /// The work so far, which the next attempt starts with.
    pub changes: Option<Changes>,
    #[serde(default, deserialize_with = "crate::engine::ops::known_fields::only")]
    pub run: Option<Run>,
    #[serde(default)]
    pub attachments: Vec<Attachment>,
}

/// A new base commit, and a task's work on top of it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBase {
    pub base_commit: CommitId,
    /// Null if the work changes nothing there. A conflict is marked in its file, as git marks it.
    pub changes: Option<Changes>,
    /// The files that did not merge.
    #[serde(default)]
    pub unmerged: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Changes {
    /// A diff against the task's starting tree.
    pub patch: Content,
    /// The git tree that the patch gives.
    pub tree: Option<String>,
    /// The commit that the patch was made against, if that is not the task's base commit.
    pub base_commit: Option<CommitId>,
}

/// What these operations have in common.
struct Request<'a> {
    task: &'a str,
    command: Command,
    note: &'a str,
    /// The artifact of the changes to keep.
    patch: Option<Attached>,
    unmerged: &'a [String],
    run: Option<&'a Run>,
    attachments: &'a [Attachment],
}

impl WriteOp for Rework {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let (rebased, patch) = NewBase::store(self.rebased.as_ref(), recorder, &self.task)?;
        let (delivery, force) = (self.delivery.clone(), self.force);
        Request {
            task: &self.task,
            command: Command { delivery, force, ..recorder.command(Verb::Rework(rebased)) },
            note: self.note.as_deref().unwrap_or_default(),
            patch,
            unmerged: self.rebased.as_ref().map_or(&[], |it| &it.unmerged),
            run: None,
            attachments: &[],
        }
        .record(recorder)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<TaskRecord> {
        TaskRecord::after(store, &event)
    }
}

impl WriteOp for SendBack {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        request::check_not_blank("the note", "note", &self.note)?;
        let (rebased, patch) = NewBase::store(self.rebased.as_ref(), recorder, &self.task)?;
        let verb = Verb::SendBack { why: self.why.clone(), rounds: self.rounds, rebased };
        Request {
            task: &self.task,
            command: Command { delivery: self.delivery.clone(), ..recorder.command(verb) },
            note: &self.note,
            patch,
            unmerged: self.rebased.as_ref().map_or(&[], |it| &it.unmerged),
            run: None,
            attachments: &self.attachments,
        }
        .record(recorder)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<TaskRecord> {
        TaskRecord::after(store, &event)
    }
}

impl WriteOp for Defer {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let (changes, patch) = Changes::store(self.changes.as_ref(), recorder, &self.task)?.unzip();
        let verb = Verb::Defer { trouble: self.trouble, until: self.until, changes };
        Request {
            task: &self.task,
            command: Command { claim: self.claim.clone(), ..recorder.command(verb) },
            note: &self.note,
            patch,
            unmerged: &[],
            run: self.run.as_ref(),
            attachments: &self.attachments,
        }
        .record(recorder)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<TaskRecord> {
        TaskRecord::after(store, &event)
    }
}

impl WriteOp for Ask {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        request::check_not_blank("the question", "note", &self.note)?;
        let (changes, patch) = Changes::store(self.changes.as_ref(), recorder, &self.task)?.unzip();
        Request {
            task: &self.task,
            command: Command {
                claim: self.claim.clone(),
                ..recorder.command(Verb::Ask { changes })
            },
            note: &self.note,
            patch,
            unmerged: &[],
            run: self.run.as_ref(),
            attachments: &self.attachments,
        }
        .record(recorder)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<TaskRecord> {
        TaskRecord::after(store, &event)
    }
}

impl Request<'_> {
    fn record(self, recorder: &mut Recorder) -> Result<Event> {
        let mut draft = recorder.decide(&recorder.store.find_task(self.task)?, &self.command)?;
        (draft.body, draft.metadata) = (self.note.to_owned(), Files::metadata(self.unmerged));
        draft.detail.artifacts = Vec::from_iter(self.patch);
        draft.detail.artifacts.extend(Attachment::store_all(self.attachments, recorder.store)?);
        draft.detail.run = self.run.cloned();
        recorder.record(draft)
    }
}

impl NewBase {
    fn store(
        new: Option<&Self>,
        recorder: &mut Recorder,
        task: &str,
    ) -> Result<(Option<Rebased>, Option<Attached>)> {
        let Some(Self { base_commit, changes, .. }) = new else { return Ok((None, None)) };
        let (patch, artifact) = Changes::store(changes.as_ref(), recorder, task)?.unzip();
        let patch = patch.map(|patch| Patch { base_commit: None, ..patch });
        Ok((Some(Rebased { base_commit: base_commit.clone(), patch }), artifact))
    }
}

impl Changes {
    fn store(
        changes: Option<&Self>,
        recorder: &mut Recorder,
        task: &str,
    ) -> Result<Option<(Patch, Attached)>> {
        let Some(Self { patch, tree, base_commit }) = changes.filter(|it| !it.patch.0.is_empty())
        else {
            return Ok(None);
        };
        check_tree(tree.as_deref())?;
        let task = recorder.store.find_task(task)?;
        let name = Some(Name::trusted("kept.patch"));
        let artifact = recorder.store.put_artifact(ArtifactKind::Patch, name, &patch.0)?;
        let patch = Patch {
            artifact_id: artifact.id.clone(),
            sha256: artifact.sha256.clone(),
            tree: tree.clone(),
            base_commit: start_tree::base_of_delivery(&task, base_commit.as_ref())?,
        };
        Ok(Some((patch, artifact)))
    }
}

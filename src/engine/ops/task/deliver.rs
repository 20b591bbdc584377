//! Answering a task: with a patch, with a status, or with a plain message.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::TaskRecord;
use crate::{
    domain::{
        ArtifactKind, Attached, Command, CommitId, Content, Draft, Effect, Event, EventId, Fence,
        Name, NextStep, Outcome, Patch, TaskStep, Verb,
        error::{Code, Error, Result},
        limits,
        phrase::{option, phrase},
        request,
        signing::{intent::Intent, statement::StatementKind},
        start_tree,
        usage::Run,
    },
    engine::{
        ops::{operation::WriteOp, recorder::Recorder},
        store::{Reader, Writer},
    },
};

/// Deliver a patch.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Submit {
    pub task: String,
    /// The fencing token.
    pub claim: Option<EventId>,
    pub note: Option<String>,
    /// A diff against the task's starting tree.
    pub patch: Content,
    /// The git tree that the patch gives.
    pub tree: Option<String>,
    /// The commit that the patch was made against, if its changes no longer apply to the task's base
    /// commit. The first such delivery upgrades the log to format 2.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_commit: Option<CommitId>,
    #[serde(default)]
    pub attachments: Vec<Attachment>,
    /// The run of an agent that led to this.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "crate::engine::ops::known_fields::only")]
    pub run: Option<Run>,
}

/// Say that a task is ready, blocked or failed; or, with no status, send the other party a message.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reply {
    pub task: String,
    pub claim: Option<EventId>,
    pub status: Option<Outcome>,
    pub note: String,
    #[serde(default)]
    pub attachments: Vec<Attachment>,
    /// Send a plain message in the requester's place. The event records it.
    #[serde(default)]
    pub force: bool,
    /// The run of an agent that led to this.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "crate::engine::ops::known_fields::only")]
    pub run: Option<Run>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Attachment {
    pub name: Option<Name>,
    /// The default is `file`.
    pub kind: Option<ArtifactKind>,
    #[serde(flatten)]
    pub content: Content,
}

impl WriteOp for Submit {
    fn intent(&self) -> Option<Intent<'_>> {
        Some(Intent {
            patch: Some(&self.patch.0),
            tree: self.tree.as_deref(),
            ..Intent::of(&[StatementKind::Delivery])
        })
    }

    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        self.check()?;
        let task = recorder.store.find_task(&self.task)?;
        let artifact = recorder.store.put_artifact(ArtifactKind::Patch, None, &self.patch.0)?;
        let patch = Patch {
            artifact_id: artifact.id.clone(),
            sha256: artifact.sha256.clone(),
            tree: self.tree.clone(),
            base_commit: start_tree::base_of_delivery(&task, self.base_commit.as_ref())?,
        };
        let command = Command {
            claim: self.claim.clone(),
            ..recorder.command(Verb::Submit { patch: Some(patch) })
        };
        let mut draft = with_note_and_artifact(
            recorder.decide(&task, &command)?,
            self.note.as_deref(),
            artifact,
        );
        draft.detail.artifacts.extend(Attachment::store_all(&self.attachments, recorder.store)?);
        draft.detail.run = self.run.clone();
        recorder.record(draft)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<TaskRecord> {
        TaskRecord::after(store, &event)
    }

    fn salvage(&self, recorder: &mut Recorder, refusal: Error) -> Result<Error> {
        keep_refused_patch(recorder, &self.task, &self.patch, self.note.as_deref(), refusal)
    }
}

impl Submit {
    fn check(&self) -> Result<()> {
        if self.patch.0.is_empty() {
            let hint = phrase![
                "To answer without a patch, use ",
                TaskStep::ReplyReady(Fence::None).on_unnamed_task(),
                "."
            ];
            return Err(Error::new(Code::EmptyPatch, "the patch is empty", hint));
        }
        check_tree(self.tree.as_deref())
    }
}

/// Stores a refused patch as an artifact and names it in the error, because it may be the only copy
/// of somebody's work.
pub fn keep_refused_patch(
    recorder: &mut Recorder,
    task: &str,
    patch: &Content,
    note: Option<&str>,
    mut refusal: Error,
) -> Result<Error> {
    if patch.0.is_empty() {
        return Ok(refusal);
    }
    let task = recorder.store.find_task(task)?;
    let artifact = recorder.store.put_artifact(ArtifactKind::Patch, None, &patch.0)?;
    let id = artifact.id.clone();
    let draft = Draft {
        stream: task.stream,
        correlation_id: Some(task.id),
        ..Draft::of_log(Effect::Stored, "artifacts", recorder.agent.clone())
    };
    recorder.record(with_note_and_artifact(draft, note, artifact))?;
    refusal.message = refusal.message.then(format!(". Your patch is kept as {id}"));
    refusal.hint = phrase![
        refusal.hint,
        " ",
        NextStep::GetArtifact { id: id.to_string() },
        " prints the patch."
    ];
    Ok(refusal.with("artifact_id", id))
}

fn with_note_and_artifact(mut draft: Draft, note: Option<&str>, artifact: Attached) -> Draft {
    draft.body = note.unwrap_or_default().to_owned();
    draft.detail.artifacts.push(artifact);
    draft
}

impl WriteOp for Reply {
    fn intent(&self) -> Option<Intent<'_>> {
        (self.status == Some(Outcome::Ready)).then(|| Intent::of(&[StatementKind::Delivery]))
    }

    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        request::check_not_blank("the note", "note", &self.note)?;
        if self.run.is_some() && self.status.is_none() {
            return Err(Error::invalid(
                "a plain reply records no run",
                "Use usage_record for that.",
            ));
        }
        if self.force && self.status.is_some() {
            let hint = phrase![
                "Leave out ",
                option("status"),
                " to answer in the requester's place, or ",
                option("force"),
                " to report as the holder."
            ];
            return Err(Error::invalid("only a plain reply can be forced", hint));
        }
        let verb = self.status.map_or(Verb::Message, Verb::Report);
        let command =
            Command { claim: self.claim.clone(), force: self.force, ..recorder.command(verb) };
        let mut draft = recorder.decide(&recorder.store.find_task(&self.task)?, &command)?;
        draft.body.clone_from(&self.note);
        draft.detail.run = self.run.clone();
        draft.detail.artifacts = Attachment::store_all(&self.attachments, recorder.store)?;
        recorder.record(draft)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<TaskRecord> {
        TaskRecord::after(store, &event)
    }
}

impl Attachment {
    pub fn store_all(attachments: &[Self], store: &mut Writer) -> Result<Vec<Attached>> {
        limits::check_count("attachments", attachments.len(), limits::LIST_ITEMS)?;
        attachments
            .iter()
            .map(|file| {
                store.put_artifact(
                    file.kind.unwrap_or(ArtifactKind::File),
                    file.name.clone(),
                    &file.content.0,
                )
            })
            .collect()
    }
}

pub fn check_tree(tree: Option<&str>) -> Result<()> {
    if tree.is_some_and(|id| {
        !(matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
    }) {
        return Err(Error::invalid(
            "the tree is not a git object id",
            "Give its 40 or 64 hexadecimal digits.",
        ));
    }
    Ok(())
}

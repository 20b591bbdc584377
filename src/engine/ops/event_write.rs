//! Appending raw events. One that names a task goes through the task's rules.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    artifact,
    operation::WriteOp,
    recorder::Recorder,
    task::{check_still_held, keep_refused_patch},
};
use crate::{
    domain::{
        Agent, ArtifactId, ArtifactKind, Attached, Command, CommitId, Content, Detail, Draft,
        Effect, Event, EventId, EventType, JsonObject, Name, RawEvent, RawMeaning, Status, TaskId,
        adopt_raw_request, closing_warnings,
        error::{Error, Result},
        interpret, limits,
        signing::{intent::Intent, statement::StatementKind},
    },
    engine::store::{Artifact, Reader},
};

/// Append any event.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Append {
    #[serde(rename = "type")]
    pub kind: EventType,
    pub stream: Name,
    pub room: Name,
    pub topic: Option<Name>,
    pub to_agent: Option<Agent>,
    pub correlation_id: Option<TaskId>,
    pub branch: Option<Name>,
    pub base_commit: Option<CommitId>,
    pub status: Option<Status>,
    pub body: Option<String>,
    pub metadata: Option<JsonObject>,
    #[serde(default)]
    pub artifact_ids: Vec<ArtifactId>,
    /// The fencing token, if the event is a holder's verb.
    pub claim: Option<EventId>,
    /// The delivery that was looked at, if the event is a judgement.
    pub delivery: Option<EventId>,
    #[serde(default)]
    pub force: bool,
}

/// Answer an event with an `event.ack` to its writer.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ack {
    pub event_id: EventId,
    pub status: Option<Status>,
    /// The default is the answered event's.
    pub topic: Option<Name>,
    pub body: Option<String>,
    pub claim: Option<EventId>,
    #[serde(default)]
    pub force: bool,
}

/// Store a patch, and append the event that carries it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AppendPatch {
    pub event: Append,
    pub patch: Content,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PatchSent {
    pub artifact: Artifact,
    pub event: Event,
}

impl WriteOp for Append {
    fn intent(&self) -> Option<Intent<'_>> {
        Some(raw_intent())
    }

    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        self.append(recorder, None)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<Event> {
        unless_claim_lost(store, event).map(Event::with_checksum)
    }
}

impl WriteOp for AppendPatch {
    fn intent(&self) -> Option<Intent<'_>> {
        Some(raw_intent())
    }

    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let patch = artifact::store(recorder, ArtifactKind::Patch, &self.patch)?;
        self.event.append(recorder, Some(patch))
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<PatchSent> {
        Ok(PatchSent { artifact: artifact::first_of(store, &event)?, event })
    }

    fn salvage(&self, recorder: &mut Recorder, refusal: Error) -> Result<Error> {
        let Some(task) = &self.event.correlation_id else { return Ok(refusal) };
        keep_refused_patch(recorder, task, &self.patch, self.event.body.as_deref(), refusal)
    }
}

impl Append {
    fn append(&self, recorder: &mut Recorder, patch: Option<Attached>) -> Result<Event> {
        limits::check_count("artifacts", self.artifact_ids.len(), limits::LIST_ITEMS)?;
        if let Some(recipient) = &self.to_agent {
            recipient.check_can_receive()?;
        }
        let mut detail = Detail { artifacts: patch.into_iter().collect(), ..Detail::default() };
        for id in &self.artifact_ids {
            if detail.artifacts.iter().all(|artifact| artifact.id != *id) {
                detail.artifacts.push(recorder.store.artifact(id)?.0.attached);
            }
        }
        let draft = Draft {
            topic: self.topic.clone(),
            to_agent: self.to_agent.clone(),
            correlation_id: self.correlation_id.clone(),
            branch: self.branch.clone(),
            base_commit: self.base_commit.clone(),
            status: self.status,
            body: self.body.clone().unwrap_or_default(),
            metadata: JsonObject::checked(self.metadata.as_ref())?,
            detail,
            ..Draft::new(&self.kind, self.stream.clone(), &self.room, recorder.agent.clone())
        };
        let authority = Authority {
            claim: self.claim.clone(),
            delivery: self.delivery.clone(),
            force: self.force,
        };
        let draft = apply_rules(recorder, draft, authority)?;
        let is_copied = self.to_agent.as_ref().is_some_and(|it| draft.detail.also_to.contains(it));
        if self.to_agent.is_some() && draft.to_agent != self.to_agent && !is_copied {
            let recipient = draft.to_agent.as_deref().unwrap_or("nobody");
            recorder
                .warnings
                .push(format!("the task decides the recipient, so the event went to {recipient}"));
        }
        recorder.record(draft)
    }
}

impl WriteOp for Ack {
    fn intent(&self) -> Option<Intent<'_>> {
        Some(raw_intent())
    }

    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let target = recorder.store.event_at(recorder.store.seq_of(&self.event_id)?)?;
        // An ack of a delivery applies to that delivery, so it is refused if a newer one has
        // arrived.
        let delivery =
            (target.known_effect() == Some(Effect::Delivered)).then(|| target.id.clone());
        let draft = Draft {
            topic: self.topic.clone().or(target.topic),
            to_agent: (!target.from_agent.is_engine()).then_some(target.from_agent),
            correlation_id: Some(
                target.correlation_id.unwrap_or_else(|| TaskId::trusted(&*target.id)),
            ),
            status: self.status,
            body: self.body.clone().unwrap_or_default(),
            metadata: JsonObject::of(&serde_json::json!({"ack_of": target.id})),
            ..Draft::new(EventType::ACK, target.stream, &target.room, recorder.agent.clone())
        };
        let draft = apply_rules(
            recorder,
            draft,
            Authority { claim: self.claim.clone(), delivery, force: self.force },
        )?;
        recorder.record(draft)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<Event> {
        unless_claim_lost(store, event)
    }
}

/// The claim, the delivery and the `force` flag that a raw event's writer passes to the rules.
#[derive(Default)]
pub struct Authority {
    pub claim: Option<EventId>,
    pub delivery: Option<EventId>,
    pub force: bool,
}

/// Runs the rules on a raw event. They set its effect, detail and recipient, and the other fields
/// stay as the writer gave them.
pub fn apply_rules(
    recorder: &mut Recorder,
    draft: Draft,
    Authority { claim, delivery, force }: Authority,
) -> Result<Draft> {
    let task = draft
        .correlation_id
        .as_ref()
        .map(|id| recorder.store.task_with_id(id))
        .transpose()?
        .flatten();
    let raw = RawEvent {
        kind: &draft.kind,
        status: draft.status,
        writer: &draft.from_agent,
        has_correlation_id: draft.correlation_id.is_some(),
        artifacts: &draft.detail.artifacts,
    };
    match (interpret(&raw, task.as_ref())?, task) {
        (RawMeaning::Request, _) => {
            Ok(adopt_raw_request(recorder.store.next_task_number()?, draft))
        }
        (RawMeaning::Verb(verb), Some(task)) => {
            let command = Command {
                actor: draft.from_agent.clone(),
                claim,
                delivery,
                force,
                ..recorder.command(verb)
            };
            let ruled = recorder.decide(&task, &command)?;
            recorder.warnings.extend(closing_warnings(recorder.store.reader(), &task, &ruled)?);
            if ruled.detail.unchecked {
                recorder.warnings.push(format!(
                    "task {} is marked as unchecked, because batonlog did not merge its patch",
                    task.number
                ));
            }
            let detail = Detail { artifacts: draft.detail.artifacts, ..ruled.detail };
            Ok(Draft { to_agent: ruled.to_agent, effect: ruled.effect, detail, ..draft })
        }
        (RawMeaning::Plain(Some(reason)), _) => {
            recorder.warnings.push(format!("stored as a plain message: {reason}"));
            Ok(draft)
        }
        (RawMeaning::Plain(None), _) | (RawMeaning::Verb(_), None) => Ok(draft),
    }
}

fn unless_claim_lost(store: &Reader, event: Event) -> Result<Event> {
    if event.known_effect() == Some(Effect::Claimed) {
        check_still_held(store, &event)?;
    }
    Ok(event)
}

/// The task's rules decide what a raw event does, so its writer cannot know which statement it makes.
fn raw_intent() -> Intent<'static> {
    Intent {
        names_stored_patch: true,
        ..Intent::of(&[
            StatementKind::Request,
            StatementKind::Delivery,
            StatementKind::Apply,
            StatementKind::Accept,
        ])
    }
}

//! Who may erase what, and the event that records it.

use super::{
    artifact::Attached,
    detail::Erased,
    effect::Effect,
    error::{Code, Error, Result},
    event::{Draft, Event},
    names::Agent,
    phrase::{option, override_advice, phrase},
};

/// An agent's request to erase an event's content, some artifacts, or both.
pub struct RedactionRequest<'a> {
    pub actor: &'a Agent,
    /// Erase what other agents wrote too.
    pub force: bool,
    pub note: &'a str,
}

impl Erased {
    /// Lists what can still be erased: `event`, unless it is already redacted, and the `stored`
    /// artifacts. Empty artifacts are skipped, because they hold no secret and all share one
    /// digest.
    pub fn of<'a>(event: Option<&Event>, stored: impl Iterator<Item = &'a Attached>) -> Self {
        let mut sha256: Vec<String> = Vec::new();
        for artifact in stored.filter(|artifact| artifact.size_bytes > 0) {
            if !sha256.contains(&artifact.sha256) {
                sha256.push(artifact.sha256.clone());
            }
        }
        Self { event: event.filter(|event| !event.redacted).map(|event| event.id.clone()), sha256 }
    }
}

impl RedactionRequest<'_> {
    /// The event that records the redaction, or the refusal. Without `force`, an agent may erase
    /// only what it wrote itself.
    ///
    /// `target` is the event to redact, or the event that attached the artifact to redact.
    /// `affected` are all the events that would lose content.
    pub fn decide(&self, target: &Event, erased: Erased, affected: &[Event]) -> Result<Draft> {
        let by_another = affected.iter().find(|event| event.from_agent != *self.actor);
        if let (Some(Event { from_agent, id, .. }), false) = (by_another, self.force) {
            let message = format!(
                "that would erase what {from_agent} wrote in event {id}; you are {}",
                self.actor
            );
            let hint = override_advice(phrase![
                "Ask its writer, or add ",
                option("force"),
                ", which the log records."
            ]);
            return Err(Error::new(Code::WrongAgent, message, hint));
        }
        let mut draft = Draft {
            stream: target.stream.clone(),
            correlation_id: target.correlation_id.clone(),
            body: self.note.to_owned(),
            ..Draft::of_log(Effect::Redacted, "redactions", self.actor.clone())
        };
        (draft.detail.forced, draft.detail.erased) = (by_another.is_some(), Some(erased));
        Ok(draft)
    }
}

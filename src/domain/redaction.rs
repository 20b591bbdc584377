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

/// An agent's wish to erase an event's content, some artifacts, or both.
pub struct RedactionRequest<'a> {
    pub actor: &'a Agent,
    /// Erase what other agents wrote too.
    pub force: bool,
    pub note: &'a str,
}

impl Erased {
    /// What there is left to erase of `event`, if one is named, and of the artifacts whose bytes
    /// are still stored. Empty artifacts are spared: they hide nothing, and many share their bytes.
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
    /// The event that records the redaction, or the refusal. An agent may erase only its own words,
    /// unless it forces.
    ///
    /// `target` is the event that was named, or that attached the artifact that was named.
    /// `affected` are all the events that would lose content.
    pub fn decide(&self, target: &Event, erased: Erased, affected: &[Event]) -> Result<Draft> {
        let others = affected.iter().find(|event| event.from_agent != *self.actor);
        if let (Some(Event { from_agent, id, .. }), false) = (others, self.force) {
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
        (draft.detail.forced, draft.detail.erased) = (others.is_some(), Some(erased));
        Ok(draft)
    }
}

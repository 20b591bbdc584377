//! Whose words go into the brief of a task, and into the prompt of an agent that batonlog launches.

use std::collections::HashSet;

use super::{effect::Effect, event::Event, event_type::EventType, names::Agent};

/// The types of the events that may be notes.
pub fn note_types() -> Vec<EventType> {
    let traits = Effect::ALL.iter().map(|effect| effect.traits()).filter(|it| it.is_in_brief);
    let mut types: Vec<_> = traits.flat_map(|it| it.event_types).collect();
    types.sort_unstable();
    types.dedup();
    types.into_iter().map(|name| EventType::trusted(*name)).collect()
}

/// Whether an event of one of the `note_types` belongs in a brief.
pub fn is_note(event: &Event) -> bool {
    event.known_effect().is_none_or(|effect| effect.traits().is_in_brief)
        && !(event.body.is_empty() && event.artifact_ids.is_empty())
}

/// The agents whose notes a launched agent is given.
///
/// The machine's owner chooses whose tasks to run, but anybody can send a message about a task.
/// Messages from uninvolved agents must therefore stay out of the prompt.
pub struct TrustedWriters<'a>(HashSet<&'a Agent>);

impl<'a> TrustedWriters<'a> {
    /// `actors` are the agents whose notes had an effect on the task, such as its earlier holders.
    pub fn new(
        requester: &'a Agent,
        launched: &'a Agent,
        actors: impl Iterator<Item = &'a Agent>,
    ) -> Self {
        Self(actors.chain([requester, launched]).collect())
    }

    /// Whether a note by `writer` may go into the prompt. A forced note is trusted, because it was
    /// written in the requester's place.
    pub fn admit(&self, writer: &Agent, is_forced: bool) -> bool {
        is_forced || self.0.contains(writer)
    }
}

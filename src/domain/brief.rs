//! Whose words go into the brief of a task, and into the prompt of an agent that batonlog launches.

use super::{effect::Effect, event::Event, event_type::EventType, names::Agent, task::Task};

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

/// How many of the latest notes that sent a delivery back are always in a brief. A rejection and the
/// retry after it are two.
pub const PINNED_NOTES: usize = 2;

/// Whether an event of this effect sends a delivery back, so that its note says what to change.
pub fn is_rework(effect: Effect) -> bool {
    matches!(effect, Effect::Rejected | Effect::Retried)
}

/// The agents whose words a brief may hold.
///
/// The owner of a machine chooses whose tasks an agent runs there, but anybody can send a message
/// about a task or judge it. What other agents wrote must therefore stay out of the brief.
pub struct BriefWriters(Vec<Agent>);

impl BriefWriters {
    /// `holders` are the agents that have held the task. The engine writes the note of an expiry.
    pub fn new(task: &Task, holders: Vec<Agent>) -> Self {
        Self(task.judges().cloned().chain(holders).chain([Agent::engine()]).collect())
    }

    /// Adds a judge, for the reply that shows it its own findings.
    pub fn with(mut self, judge: &Agent) -> Self {
        self.0.push(judge.clone());
        self
    }

    pub fn names(&self) -> &[Agent] {
        &self.0
    }

    pub fn admit(&self, writer: &Agent) -> bool {
        self.0.contains(writer)
    }

    /// A forced note is admitted too, because it was written in the requester's place.
    pub fn admit_note(&self, writer: &Agent, is_forced: bool) -> bool {
        is_forced || self.admit(writer)
    }
}

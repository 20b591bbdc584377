//! Whose turn it is. An inbox is derived from task state, so reading it consumes nothing.

use super::{Agent, Effect, State, Task, words};

words! {
    /// What a task in an inbox asks of its reader.
    Action("an inbox action") {
        /// It is open, and for you.
        Claim = "claim",
        /// You hold it.
        Work = "work",
        /// It was delivered to you.
        Review = "review",
        /// Its holder is blocked, and has asked you something.
        Answer = "answer",
        /// It failed: retry, cancel or archive it.
        Decide = "decide",
    }
}

impl Effect {
    /// The effects whose events count among an inbox's messages, beside the plain ones.
    pub const NOTICES: [Self; 5] =
        [Self::Rejected, Self::Cancelled, Self::Superseded, Self::Released, Self::Expired];

    /// Whether it offers a task to the event's recipient.
    pub fn offers(self) -> bool {
        matches!(self, Self::Requested | Self::Opened | Self::Retried)
    }
}

impl Task {
    /// The one inbox that holds this task, if any does. A broadcast is in the inbox `*`.
    pub fn turn(&self) -> Option<(&Agent, Action)> {
        match self.state {
            _ if self.archived => None,
            State::Open => Some((self.addressee.as_ref()?, Action::Claim)),
            State::Claimed => Some((self.holder()?, Action::Work)),
            State::Ready => Some((&self.requester, Action::Review)),
            State::Blocked => Some((&self.requester, Action::Answer)),
            State::Failed if self.moved_by != Effect::Rejected => {
                Some((&self.requester, Action::Decide))
            }
            _ => None,
        }
    }

    /// Whether somebody who waits on this task has something to learn or to do.
    ///
    /// Its holder waits for the requester's answer. Everybody else waits for the holder's.
    pub fn ends_wait_of(&self, agent: &Agent) -> bool {
        let awaits_requester = self.holder() == Some(agent) && self.requester != *agent;
        match self.state {
            State::Waiting | State::Claimed => false,
            State::Open => self.last_held_by(agent) && self.requester != *agent,
            State::Ready => !awaits_requester,
            State::Blocked => !awaits_requester || self.answer_seq.is_some(),
            _ => true,
        }
    }
}

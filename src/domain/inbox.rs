//! Whose turn it is. An inbox is derived from task state, so reading it consumes nothing.

use super::{
    detail::Detail,
    effect::{Effect, InInbox},
    event::Event,
    names::Agent,
    string_enum::string_enum,
    task::{State, Task},
};

string_enum! {
    /// What a task in an inbox asks of its reader.
    Action("an inbox action") {
        /// The task is open, and you may claim it.
        Claim = "claim",
        /// You hold the task.
        Work = "work",
        /// The task has a delivery for you to review.
        Review = "review",
        /// The holder is blocked, and has asked you something.
        Answer = "answer",
        /// The task failed, or waits on a need that cannot be met. Retry or cancel it.
        Decide = "decide",
    }
}

impl Task {
    /// The first inbox that holds this task, if any does. A broadcast is in the inbox `*`.
    pub fn turn(&self) -> Option<(&Agent, Action)> {
        match self.state {
            _ if self.archived || self.kind.policy().is_queued => None,
            State::Waiting if self.is_stalled() => Some((&self.requester, Action::Decide)),
            State::Open => Some((self.claimants().next()?, Action::Claim)),
            State::Claimed => Some((self.holder()?, Action::Work)),
            State::Ready => Some((&self.requester, Action::Review)),
            State::Blocked => Some((&self.requester, Action::Answer)),
            State::Failed if !self.was_rejected_by_requester() => {
                Some((&self.requester, Action::Decide))
            }
            State::Waiting | State::Failed => None,
            State::Applied | State::Completed | State::Cancelled | State::Superseded => None,
        }
    }

    /// The other agents whose inboxes hold this task, with the same action as in `turn`.
    pub fn other_turns(&self) -> Vec<&Agent> {
        let Some((first, action)) = self.turn() else { return Vec::new() };
        let mut others: Vec<_> = match action {
            Action::Claim => self.claimants().collect(),
            Action::Review => self.awaited_reviewers().chain(&self.lander).collect(),
            Action::Work | Action::Answer | Action::Decide => Vec::new(),
        };
        others.retain(|agent| *agent != first);
        others
    }

    pub fn was_rejected_by_requester(&self) -> bool {
        let is_by_another = self.moved_by_force || self.moved_by_lander || self.is_out_of_rounds;
        self.moved_by == Effect::Rejected && !is_by_another
    }

    /// Whether `agent`, which began to wait on this task at the event `since_seq`, can stop
    /// waiting.
    ///
    /// The holder waits for the requester's answer. Everybody else waits for the holder's answer,
    /// or for the claim to be released or expire.
    pub fn ends_wait_of(&self, agent: &Agent, since_seq: u64) -> bool {
        let is_worker = self.last_held_by(agent) && self.requester != *agent;
        let holder_left = self.moved_by.loses_holder();
        match self.state {
            State::Waiting => self.is_stalled(),
            State::Claimed => false,
            State::Open => is_worker || (holder_left && self.turn_seq > since_seq),
            State::Ready => !is_worker || self.answer_seq > Some(since_seq),
            State::Blocked => !is_worker || self.answer_seq.is_some(),
            State::Failed
            | State::Applied
            | State::Completed
            | State::Cancelled
            | State::Superseded => true,
        }
    }
}

impl State {
    /// Whether an agent that has seen a task in this state must wait for a later event, although
    /// `Task::ends_wait_of` is true. A question is news only once to anybody but the holder.
    pub fn is_news_only_once(self, is_holder: bool) -> bool {
        self == Self::Blocked && !is_holder
    }
}

impl Event {
    /// The agents whose inboxes list this event as an unread message.
    pub fn message_for<'a>(&'a self, detail: &'a Detail) -> impl Iterator<Item = &'a Agent> {
        let is_notice =
            self.known_effect().is_some_and(|effect| effect.traits().inbox == InInbox::Notice);
        let is_message = self.effect.is_none() || is_notice;
        let recipients = self.to_agent.iter().chain(&detail.also_to);
        recipients.filter(move |agent| is_message && !agent.is_everyone())
    }
}

//! The queue's way of closing an entry.

use super::guards::Case;
use crate::domain::{
    detail::Effect,
    error::Result,
    event::Draft,
    task::{Kind, State},
};

impl Case<'_> {
    /// Anyone may cancel an entry, and complete or fail it once it is picked up. Failed is final.
    pub(super) fn settle(&self, state: State) -> Result<Draft> {
        let task = self.task;
        let (verb, effect) = match state {
            State::Completed => ("complete", Effect::Delivered),
            State::Failed => ("fail", Effect::Failed),
            _ => ("cancel", Effect::Cancelled),
        };
        let unsettled = task.state != State::Failed && !task.state.is_final();
        self.require_state(verb, task.kind == Kind::QueueEntry && unsettled)?;
        match task.current_hold() {
            _ if effect == Effect::Cancelled => Ok(self.event(effect, State::Cancelled)),
            // What was delivered, a patch above all, stays the entry's result.
            Some(_) if (task.state, state) == (State::Ready, State::Completed) => {
                Ok(self.event(Effect::Accepted, state))
            }
            Some(hold) => Ok(self.event_under(hold, effect, state)),
            None => Err(self.wrong_state(verb)),
        }
    }
}

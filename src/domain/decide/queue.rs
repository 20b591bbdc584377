//! Closing a queue entry.

use super::guards::Case;
use crate::domain::{
    effect::Effect,
    error::{Error, Result},
    event::Draft,
    task::State,
};

impl Case<'_> {
    /// Anyone may cancel an entry, and may complete or fail one that has been picked up. A failed
    /// entry cannot be closed again.
    pub(super) fn settle(&self, state: State) -> Result<Draft> {
        let task = self.task;
        let (verb, effect) = match state {
            State::Completed => ("complete", Effect::Delivered),
            State::Failed => ("fail", Effect::Failed),
            State::Cancelled => ("cancel", Effect::Cancelled),
            State::Waiting
            | State::Open
            | State::Claimed
            | State::Ready
            | State::Blocked
            | State::Applied
            | State::Superseded => {
                return Err(Error::invalid(
                    format!("an entry cannot be closed as {state}"),
                    "Use completed, failed or cancelled.",
                ));
            }
        };
        let unsettled = task.state != State::Failed && !task.state.is_final();
        self.require_state(verb, task.kind.policy().anyone_may_close && unsettled)?;
        match task.current_hold() {
            _ if effect == Effect::Cancelled => Ok(self.event(effect, State::Cancelled)),
            // Accept the existing delivery, so that it and any patch stay the entry's result.
            Some(_) if (task.state, state) == (State::Ready, State::Completed) => {
                Ok(self.event(Effect::Accepted, state))
            }
            Some(hold) => Ok(self.event_under(hold, effect, state)),
            None => Err(self.wrong_state(verb)),
        }
    }
}

//! The status of one claim, worked out from the task's later events.

use super::{
    effect::{Effect, OnClaim},
    error::Result,
    event::Event,
    names::EventId,
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ClaimStatus {
    Held,
    /// The lease ran out, but nobody has claimed the task since, so the holder can still renew it.
    Lapsed,
    /// The holder has delivered or asked a question.
    Answered,
    /// The holder has failed or released the task.
    GaveUp,
    /// The holder should stop: another claim replaced this one, or the task was retried or
    /// withdrawn.
    Lost(Effect),
}

impl ClaimStatus {
    pub fn after(self, claim: &EventId, event: &Event) -> Result<Self> {
        let Some(effect) = event.known_effect() else { return Ok(self) };
        let is_ours = event.parse_detail()?.claim.as_ref() == Some(claim);
        Ok(match (effect.traits().claim, is_ours) {
            (OnClaim::Renewed, true) => Self::Held,
            (OnClaim::Lapsed, true) => Self::Lapsed,
            (OnClaim::Answered, true) => Self::Answered,
            (OnClaim::Failed | OnClaim::GivenBack, true) => Self::GaveUp,
            _ if self.is_lost() => self,
            (OnClaim::Taken | OnClaim::Answered | OnClaim::Failed, _) => {
                Self::Lost(Effect::Claimed)
            }
            (OnClaim::Revoked | OnClaim::Unwanted, _) => Self::Lost(effect),
            (OnClaim::Untouched | OnClaim::Renewed | OnClaim::Lapsed | OnClaim::GivenBack, _) => {
                self
            }
        })
    }

    pub fn is_lost(self) -> bool {
        matches!(self, Self::Lost(_))
    }

    /// Whether the holder has yet to answer under this claim.
    pub fn is_owed(self) -> bool {
        matches!(self, Self::Held | Self::Lapsed)
    }
}

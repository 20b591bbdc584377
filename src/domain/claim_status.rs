//! What has become of one claim, read from its task's events since.

use super::{
    effect::{Effect, OnClaim},
    error::Result,
    event::Event,
    names::EventId,
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ClaimStatus {
    Held,
    /// Its lease ran out, and nobody has taken the task since, so it can be renewed.
    Lapsed,
    /// Its holder has delivered, asked, failed or let go.
    Answered(Effect),
    /// Work under it is no longer wanted.
    Lost(Effect),
}

impl ClaimStatus {
    pub fn after(self, claim: &EventId, event: &Event) -> Result<Self> {
        let Some(effect) = event.known_effect() else { return Ok(self) };
        let is_ours = event.parse_detail()?.claim.as_ref() == Some(claim);
        Ok(match (effect.traits().claim, is_ours) {
            (OnClaim::Renewed, true) => Self::Held,
            (OnClaim::Lapsed, true) => Self::Lapsed,
            (OnClaim::Answered | OnClaim::GivenBack, true) => Self::Answered(effect),
            _ if self.is_lost() => self,
            (OnClaim::Taken | OnClaim::Answered, _) => Self::Lost(Effect::Claimed),
            (OnClaim::Revoked | OnClaim::Unwanted, _) => Self::Lost(effect),
            (OnClaim::Untouched | OnClaim::Renewed | OnClaim::Lapsed | OnClaim::GivenBack, _) => {
                self
            }
        })
    }

    pub fn is_lost(self) -> bool {
        matches!(self, Self::Lost(_))
    }

    /// Whether its holder still owes an answer.
    pub fn is_owed(self) -> bool {
        matches!(self, Self::Held | Self::Lapsed)
    }
}

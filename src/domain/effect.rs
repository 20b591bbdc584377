//! What an event did, and the one table of what each effect means.

use super::{event_type::EventType, format, string_enum::string_enum};

string_enum! {
    /// What an event did.
    Effect("an effect") {
        Requested = "requested",
        Opened = "opened",
        Stalled = "stalled",
        Resumed = "resumed",
        Claimed = "claimed",
        Renewed = "renewed",
        Released = "released",
        Expired = "expired",
        Delivered = "delivered",
        Blocked = "blocked",
        Failed = "failed",
        Judged = "judged",
        Landing = "landing",
        LandingReleased = "landing_released",
        Applied = "applied",
        Accepted = "accepted",
        Rejected = "rejected",
        Retried = "retried",
        Cancelled = "cancelled",
        Superseded = "superseded",
        Archived = "archived",
        Edited = "edited",
        Reoffered = "reoffered",
        Stored = "stored",
        Read = "read",
        Chained = "chained",
        Saved = "saved",
        Removed = "removed",
        Redacted = "redacted",
        Upgraded = "upgraded",
    }
}

/// What an effect means wherever the log is read or written. See `Effect::traits`.
#[derive(Debug, Clone, Copy)]
pub struct EffectTraits {
    /// The event types that batonlog writes for this effect, the usual one first. A raw event keeps
    /// the type that its writer gave it.
    pub event_types: &'static [&'static str],
    /// False for an effect on the log itself, which names no task.
    pub is_on_task: bool,
    pub recipient: Recipient,
    pub claim: OnClaim,
    pub turn: OnTurn,
    pub inbox: InInbox,
    /// Whether the event's text is among the notes of its task's brief.
    pub is_in_brief: bool,
    /// The first format that has this effect.
    pub format: u64,
}

/// Whom the event is sent to.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Recipient {
    Nobody,
    Requester,
    /// The requester if the task's state changes, and otherwise nobody.
    RequesterIfMoved,
    /// The requester, the lander, and the reviewers who may judge what was delivered.
    Judges,
    /// Every addressee.
    Addressee,
    Holder,
    /// The holder, or else the addressees. Nobody is told of a task that has never opened.
    Worker,
    /// The requester, or the worker if the requester wrote the event. The lander is told too.
    OtherParty,
}

/// What becomes of the task's claim.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum OnClaim {
    Untouched,
    /// The event is a new claim.
    Taken,
    /// The claim that the event names is current again.
    Renewed,
    /// The holder has answered under the claim. An answer that names no claim counts as a new
    /// claim.
    Answered,
    /// Like `Answered`, but the answer is that the holder could not do the task.
    Failed,
    /// The holder has released the claim.
    GivenBack,
    /// The claim's lease has run out. The holder may still renew it.
    Lapsed,
    /// The claim has ended, because the task is offered again.
    Revoked,
    /// The claim stays on record, but the work is no longer wanted.
    Unwanted,
}

/// Whether the event makes it somebody's turn.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum OnTurn {
    /// The event becomes the reason for the task's state, starts a new turn and unarchives the
    /// task.
    Moves,
    /// The turn and the reason for the state are kept. If the state changes, this acts as `Moves`.
    Stays,
    /// The event starts a new turn, but the reason for the state is kept. If the state changes,
    /// this acts as `Moves`.
    Reminds,
}

/// How the event itself appears in its recipient's inbox. The task appears there whenever it is
/// that agent's turn.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum InInbox {
    Hidden,
    /// The event offers the task.
    Offer,
    /// The event is listed as an unread message.
    Notice,
}

impl Effect {
    #[rustfmt::skip]
    pub fn traits(self) -> EffectTraits {
        use self::{EventType as T, InInbox::*, OnClaim as Claim, OnTurn::*, Recipient::*};
        match self {
            //                       event types             recipient         claim             turn     inbox   in brief
            Self::Requested  => task(&[T::REQUEST],          Addressee,        Claim::Untouched, Moves,   Offer,  false),
            Self::Opened     => task(&[T::REPLY],            Addressee,        Claim::Untouched, Reminds, Offer,  false),
            Self::Stalled    => task(&[T::REPLY],            Requester,        Claim::Untouched, Moves,   Hidden, false),
            Self::Resumed    => task(&[T::REPLY],            Nobody,           Claim::Untouched, Moves,   Hidden, false),
            Self::Claimed    => task(&[T::ACK],              Requester,        Claim::Taken,     Moves,   Hidden, true),
            Self::Renewed    => task(&[T::LEASE],            RequesterIfMoved, Claim::Renewed,   Stays,   Hidden, false),
            Self::Released   => task(&[T::REPLY],            Requester,        Claim::GivenBack, Moves,   Notice, true),
            Self::Expired    => task(&[T::REPLY],            Requester,        Claim::Lapsed,    Moves,   Notice, true),
            Self::Delivered  => task(&[T::REPLY, T::PATCH],  Judges,           Claim::Answered,  Moves,   Hidden, true),
            Self::Blocked    => task(&[T::REPLY],            Requester,        Claim::Answered,  Moves,   Hidden, true),
            Self::Failed     => task(&[T::REPLY],            Requester,        Claim::Failed,    Moves,   Hidden, true),
            Self::Judged     => task(&[T::VERDICT],          OtherParty,       Claim::Untouched, Stays,   Hidden, false),
            Self::Landing    => task(&[T::LANDING],          Nobody,           Claim::Untouched, Stays,   Hidden, false).since_format(2),
            Self::LandingReleased => task(&[T::LANDING],     Nobody,           Claim::Untouched, Reminds, Hidden, false).since_format(2),
            Self::Applied    => task(&[T::ACK],              Worker,           Claim::Untouched, Moves,   Hidden, true),
            Self::Accepted   => task(&[T::ACK],              Worker,           Claim::Untouched, Moves,   Hidden, true),
            Self::Rejected   => task(&[T::REPLY],            Worker,           Claim::Untouched, Moves,   Notice, true),
            Self::Retried    => task(&[T::REPLY],            Addressee,        Claim::Revoked,   Moves,   Offer,  true),
            Self::Cancelled  => task(&[T::REPLY],            Worker,           Claim::Unwanted,  Moves,   Notice, true),
            Self::Superseded => task(&[T::REPLY],            Worker,           Claim::Unwanted,  Moves,   Notice, true),
            Self::Archived   => task(&[T::ARCHIVED],         Nobody,           Claim::Untouched, Stays,   Hidden, false),
            Self::Edited     => task(&["task.edited"],       Holder,           Claim::Untouched, Stays,   Notice, true).since_format(2),
            Self::Reoffered  => task(&[T::REPLY],            Addressee,        Claim::Revoked,   Moves,   Offer,  false).since_format(2),
            Self::Stored     => log(&[T::ARTIFACT_PUT]),
            Self::Read       => log(&[T::INBOX_READ]),
            Self::Chained    => log(&[T::CHAIN_CREATED]),
            Self::Saved      => log(&[T::RESULT_SAVED]),
            Self::Removed    => log(&[T::CHAIN_REMOVED, T::RESULT_REMOVED]),
            Self::Redacted   => log(&[T::REDACTED]),
            Self::Upgraded   => log(&[T::UPGRADED]).since_format(2),
        }
    }

    /// The usual type of an event with this effect.
    pub fn event_type(self) -> &'static str {
        self.traits().event_types[0]
    }

    /// Whether this effect offers a task to the event's recipient.
    pub fn offers(self) -> bool {
        self.traits().inbox == InInbox::Offer
    }

    /// Whether the claim ended with no answer, by a release or an expiry.
    pub fn loses_holder(self) -> bool {
        matches!(self.traits().claim, OnClaim::GivenBack | OnClaim::Lapsed)
    }
}

fn task(
    event_types: &'static [&'static str],
    recipient: Recipient,
    claim: OnClaim,
    turn: OnTurn,
    inbox: InInbox,
    is_in_brief: bool,
) -> EffectTraits {
    EffectTraits {
        event_types,
        is_on_task: true,
        recipient,
        claim,
        turn,
        inbox,
        is_in_brief,
        format: format::FIRST,
    }
}

fn log(event_types: &'static [&'static str]) -> EffectTraits {
    let quiet = task(
        event_types,
        Recipient::Nobody,
        OnClaim::Untouched,
        OnTurn::Stays,
        InInbox::Hidden,
        false,
    );
    EffectTraits { is_on_task: false, ..quiet }
}

impl EffectTraits {
    fn since_format(self, format: u64) -> Self {
        Self { format, ..self }
    }
}

//! The kinds of task, and the one table of what each allows.

use super::string_enum::string_enum;

string_enum! {
    /// How a task was made. There is one task model, and these differ only in their options.
    Kind("a kind of task") {
        HandOff = "hand_off",
        /// Is in no inbox, needs no review, and has a lease only if the claim asks for one.
        QueueEntry = "queue_entry",
        /// Needs no review, and gets the previous step's result in its goal.
        ChainStep = "chain_step",
    }
}

/// What differs between kinds of task. Rules test these fields, and never the kind itself.
#[derive(Debug, Clone, Copy)]
pub struct Policy {
    /// Whether the task is picked up from the queue. It is then in no inbox, and its events go to
    /// nobody.
    pub is_queued: bool,
    /// Whether a claim that asks for no lease gets the default one.
    pub has_default_lease: bool,
    /// Whether the task can be answered with no current claim: before the first claim, or after one
    /// has ended.
    pub takes_unclaimed_work: bool,
    /// Whether a result in words waits for the requester's review. A task with a patch or criteria
    /// always waits.
    pub needs_review: bool,
    /// Whether any agent, and not only the requester, may cancel, complete or fail the task.
    pub anyone_may_close: bool,
}

impl Kind {
    pub fn policy(self) -> Policy {
        match self {
            Self::HandOff => Policy {
                is_queued: false,
                has_default_lease: true,
                takes_unclaimed_work: true,
                needs_review: true,
                anyone_may_close: false,
            },
            Self::QueueEntry => Policy {
                is_queued: true,
                has_default_lease: false,
                takes_unclaimed_work: false,
                needs_review: false,
                anyone_may_close: true,
            },
            Self::ChainStep => Policy {
                is_queued: false,
                has_default_lease: true,
                takes_unclaimed_work: true,
                needs_review: false,
                anyone_may_close: false,
            },
        }
    }
}

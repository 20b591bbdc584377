//! The rules: whether an agent may use a verb on a task, and the event that records it.

mod choices;
mod command;
mod create;
mod criteria_gate;
mod dispatch;
mod edit;
mod guards;
mod landing;
mod obstacle;
mod queue;
mod requester;
mod review;
mod rework;
mod verdict;
mod worker;

pub use self::{
    choices::{Choices, Prompt},
    command::{
        Command, CriterionResult, Findings, NewLanding, Outcome, Rebased, ReviewClaim, Verb,
        release_counts,
    },
    create::{Creation, RequestText, TaskRequest, adopt_raw_request, check_chain},
    criteria_gate::closing_warnings,
    dispatch::decide,
    verdict::verdict_warnings,
};

//! Ids, events, tasks and every rule. Nothing here reads a clock, draws random numbers or does I/O.

// A new effect, state or kind must make the compiler name every match that it affects.
#![deny(clippy::wildcard_enum_match_arm)]

mod access;
pub mod advice;
mod artifact;
pub mod attention;
pub mod audit;
pub mod brief;
pub mod budget;
mod claim_status;
mod clock;
pub mod comment;
mod credentials;
pub mod criteria;
mod decide;
mod detail;
mod diagnosis;
mod diagnosis_facts;
mod diagnosis_text;
pub mod drafts;
pub mod edit;
pub mod effect;
pub mod engine_events;
pub mod error;
mod event;
mod event_type;
mod evolve;
pub mod export;
mod filter;
pub mod findings;
pub mod format;
pub mod glance;
pub mod handoff_text;
pub mod hash;
mod inbox;
mod json;
mod kind;
pub mod landing;
mod lease;
pub mod limits;
pub mod merge_queue;
pub mod milestones;
mod money;
mod named_item;
mod names;
pub mod needs;
pub mod news;
mod next_step;
mod offer;
pub mod outlook;
pub mod parties;
pub mod pause;
pub mod phrase;
pub mod plan;
pub mod plan_order;
pub mod question;
mod raw_event;
mod redaction;
mod relative_time;
pub mod request;
pub mod review;
pub mod review_answer;
pub mod search;
mod secrets;
pub mod setback;
pub mod signing;
mod span;
mod standing;
pub mod start_tree;
pub mod string_enum;
pub mod tags;
mod task;
pub mod task_field;
mod task_history;
mod task_lookup;
mod task_numbers;
mod task_outline;
pub mod text;
pub mod text_budget;
mod time;
pub mod upgrade;
pub mod usage;
pub mod work_so_far;

#[cfg(test)]
mod tests;

#[cfg(test)]
pub use self::span::Span;
pub(crate) use self::string_enum::string_enum;
pub use self::{
    access::{Grant, Role},
    artifact::{ArtifactDigest, ArtifactKind, Attached, Content},
    claim_status::ClaimStatus,
    clock::{Clock, lag_warning, offset_warning},
    credentials::Credentials,
    decide::{
        Choices, Command, Creation, CriterionResult, Findings, NewLanding, Outcome, Prompt,
        Rebased, RequestText, ReviewClaim, TaskRequest, Verb, adopt_raw_request, check_chain,
        closing_warnings, decide, release_counts, verdict_warnings,
    },
    detail::{Detail, Erased},
    diagnosis::{Circumstances, Diagnosis, WordStep, diagnose},
    diagnosis_facts::{Reason, Timing, urgency},
    effect::Effect,
    event::{Draft, Event, Seal, Status},
    event_type::EventType,
    evolve::evolve,
    filter::Filter,
    inbox::Action,
    json::{JsonObject, if_understood},
    kind::Kind,
    lease::checked_lease,
    money::Usd,
    named_item::{
        ItemId, ItemKind, NamedItem, PREVIOUS, ResultStatus, Saved, growth_with_previous,
    },
    names::{Agent, ArtifactId, CommitId, EventId, Name, TaskId, excerpt},
    next_step::{Fence, NextStep, TaskStep},
    offer::OfferedTo,
    raw_event::{RawEvent, RawMeaning, interpret},
    redaction::RedactionRequest,
    span::TextRef,
    standing::Judged,
    string_enum::{StringEnum, parse_versioned},
    task::{Kept, Patch, State, Step, Task},
    task_history::TaskHistory,
    task_lookup::TaskLookup,
    task_numbers::TaskNumbers,
    task_outline::TaskOutline,
    time::{Moment, Timestamp, parse_duration_ms, short_duration},
};

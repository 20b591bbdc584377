//! Ids, events, tasks and their rules. Pure: no clock, randomness or I/O.

mod access;
mod artifact;
pub mod audit;
pub mod criteria;
mod decide;
mod detail;
mod diagnosis;
mod entry;
mod event;
mod evolve;
pub mod export;
mod filter;
pub mod foreign;
pub mod hash;
mod inbox;
mod interpret;
mod json;
mod lease;
pub mod limits;
mod names;
pub mod paste;
pub mod request;
pub mod ruling;
mod task;
mod tenure;
mod time;
mod words;

#[cfg(test)]
mod tests;

pub use access::{Grant, Role};
pub use artifact::{ArtifactKind, Attached, Content};
pub use decide::{Command, Outcome, Verb, decide};
pub use detail::{Detail, Effect, Erased, Span};
pub use diagnosis::{Diagnosis, diagnose, may_be_stuck, urgency};
pub use entry::{Entry, EntryId, EntryKind, PREVIOUS, ResultStatus, Saved, with_previous};
pub use event::{Draft, Event, EventType, Seal, Status};
pub use evolve::evolve;
pub use filter::Filter;
pub use inbox::Action;
pub use interpret::{Raw, Reading, interpret};
pub use json::JsonObject;
pub use lease::{Clock, Lease};
pub use names::{Agent, ArtifactId, CommitId, EventId, Name, TaskId, excerpt};
pub use paste::shell_word;
pub use task::{Hold, Kind, Patch, State, Step, Task};
pub use tenure::Tenure;
pub use time::{Moment, Timestamp, parse_duration_ms, short_duration};
pub use words::Word;
pub(crate) use words::words;

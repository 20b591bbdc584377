//! One typed request and reply for each verb, in one table.
//!
//! Requests carry content, never local paths, so any of them can be sent to another machine
//! unchanged.

pub mod agents;
mod answer;
pub mod artifact;
pub mod board;
mod caller;
pub mod chain;
mod error_reply;
pub mod event_read;
pub mod event_write;
pub mod inbox;
mod known_fields;
pub mod land;
pub mod log;
mod operation;
pub mod outlook;
mod pipeline_thread;
pub mod queue;
mod recorder;
pub mod redact;
pub mod replay;
pub mod result;
pub mod review;
mod schema;
pub mod summary;
mod table;
pub mod task;
pub mod token;
pub mod transfer;
pub mod usage;
pub mod verify;

pub use self::table::visit_all;
pub use self::{
    answer::Answer,
    caller::{Caller, Mode, SignedRequest},
    error_reply::{ErrorReply, Phrases},
    operation::{AdminOp, Op, ReadOp, Visitor, WriteOp},
    recorder::{Recorder, record_expiries},
    schema::schemas,
};

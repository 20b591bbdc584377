//! Every query of the log, written once for all databases.

mod agents;
mod append;
mod artifacts;
mod comments;
mod dependencies;
mod diagnoses;
mod event_query;
mod event_times;
mod events;
mod head;
mod head_replay;
mod history;
mod keys;
mod listings;
mod named_items;
mod outcomes;
mod projections;
mod read_only;
mod reader;
mod rebuild;
mod redactions;
mod runs;
mod search;
mod sql;
mod statements;
mod task_events;
mod task_scan;
mod task_text;
mod tasks;
mod tokens;
mod writer;

pub use self::{
    append::random_hex,
    artifacts::{Artifact, is_large_read},
    event_query::{EventQuery, Order},
    head_replay::HeadReplay,
    keys::KeyUse,
    named_items::ItemQuery,
    projections::Projector,
    reader::{Progress, Reader},
    rebuild::Shadow,
    runs::RecordedRun,
    sql::Page,
    task_scan::TaskRow,
    task_text::TaskText,
    tasks::{OfferQuery, TaskQuery},
    tokens::Token,
    writer::Writer,
};
pub use super::db::clock_offset_ms;

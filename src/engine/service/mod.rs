//! The one write path, consistent reads, and waiting for the log to change.

mod arguments;
mod bulk;
mod changes;
mod group_commit;
mod hub_queries;
#[cfg(test)]
mod tests;
mod transactions;

pub use self::{
    arguments::Arguments, changes::Changes, group_commit::GroupCommit, transactions::Service,
};
pub use super::{
    db::{Unscrubbed, clock_offset_ms, machine_time},
    store::{Progress, is_large_read},
};

//! The one write path, consistent reads, and waiting for the log to change.

mod bulk;
mod changes;
mod group_commit;
mod hub_queries;
#[cfg(test)]
mod tests;
mod transactions;

pub use self::{changes::Changes, group_commit::GroupCommit, transactions::Service};
pub use super::store::Progress;

//! What every database offers to the store.

use crate::domain::{Agent, Timestamp, error::Result};
use std::{ops::ControlFlow, time::Duration};

pub(super) const HEARTBEAT: Duration = Duration::from_secs(5);

/// A waiter that is suspended keeps its seat, and stops counting after this long.
pub(super) const SILENCE: Duration = Duration::from_secs(25);

/// A connection to one log. Queries number their parameters `?1`, `?2`…
pub trait Db {
    /// Starts a transaction that sees one moment of the log.
    fn begin_read(&self) -> Result<()>;

    /// Waits for the log's one write lock, and starts a transaction.
    fn begin_write(&self) -> Result<()>;

    /// Makes the transaction durable, lets go of the lock, and then wakes those who wait.
    fn commit(&self, reached: &Mark) -> Result<()>;

    /// A commit that can be seen may yet be lost, if its writer died before it was durable. This
    /// makes them all durable, or returns false if only another commit can.
    fn reaffirm(&self) -> Result<bool>;

    /// How far the log was known to have come before this connection was made, if that is kept
    /// apart from the log. A log that ends earlier has lost events.
    fn acknowledged(&self) -> Option<&Mark>;

    /// Ends the transaction, and forgets what it wrote.
    fn rollback(&self);

    /// A database may hold it back, and report its failure from a later call or from the commit.
    fn execute(&self, sql: &str, params: &[Value]) -> Result<()>;

    /// Calls `each` with every row until it breaks. It may run other queries.
    fn query(&self, sql: &str, params: &[Value], each: &mut EachRow) -> Result<()>;

    /// The same, for a query that may have more rows than fit in memory.
    fn scan(&self, sql: &str, params: &[Value], each: &mut EachRow) -> Result<()> {
        self.query(sql, params, each)
    }

    /// The words after a table's name that make a query use the named index, or the primary key,
    /// for a database that has no statistics to choose by.
    fn using_index(&self, index: Option<&str>) -> String;

    /// Readies the connection for work on the whole log. Call it outside a transaction.
    fn expect_bulk(&self) -> Result<()>;

    /// The version that `reset_projections` last recorded, or 0.
    fn projection_version(&self) -> Result<u64>;

    /// Replaces the projections by empty tables of this version, and records the version. The
    /// indexes that only queries need may be missing until `index_projections`.
    fn reset_projections(&self, version: u64) -> Result<()>;

    /// Adds those indexes, which is quicker once the rows are there.
    fn index_projections(&self) -> Result<()>;

    /// Until this read transaction ends, the projections' names stand for empty, private tables.
    /// Returns what to write before a name to reach the stored table.
    fn shadow_projections(&self, version: u64) -> Result<String>;

    /// Removes every trace of erased content from the database's files.
    fn scrub(&self) -> Result<()>;

    fn now(&self) -> Timestamp;

    /// Starts listening for commits. Call it before the first query, or one can slip between.
    fn subscribe(&self) -> Box<dyn Subscription + '_>;

    fn presence_guard(&self) -> Box<dyn PresenceGuard + '_>;

    /// The agents that wait on this log or ever have; only `agent`, if it is given.
    fn presence(&self, agent: Option<&Agent>) -> Vec<Presence>;
}

pub type EachRow<'a> = dyn FnMut(&dyn Row) -> Result<ControlFlow<()>> + 'a;

pub trait Row {
    fn value(&self, column: usize) -> Result<Value<'_>>;
}

/// A parameter or a column.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value<'a> {
    Null,
    Int(i64),
    Text(&'a str),
    Bytes(&'a [u8]),
}

pub trait Subscription {
    /// Returns when a commit may have happened, and by `longest` at the latest.
    ///
    /// A wake-up is only a hint: it comes at every poll too, so the caller looks at the log.
    fn wait(&mut self, longest: Duration) -> Result<()>;
}

/// Marks agents as listening, until they leave or this is dropped. Use it between transactions.
/// It never fails: who cannot write to the store can still wait on it, unseen.
pub trait PresenceGuard {
    fn take(&mut self, agent: &Agent);

    fn leave(&mut self, agent: &Agent);

    /// Call it at least every second or two.
    fn show_life(&mut self);
}

/// A log, and a number of events that it has.
#[derive(Debug, Clone, Default)]
pub struct Mark {
    pub log_id: String,
    pub seq: u64,
}

#[derive(Debug, Clone)]
pub struct Presence {
    pub agent: Agent,
    pub listening: bool,
    pub seen_at: Timestamp,
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl From<u64> for Value<'_> {
    fn from(number: u64) -> Self {
        Self::Int(i64::try_from(number).unwrap_or(i64::MAX))
    }
}

impl From<Timestamp> for Value<'_> {
    fn from(time: Timestamp) -> Self {
        Self::Int(time.ms())
    }
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

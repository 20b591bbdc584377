//! The interface that each database implements for the store.

use crate::domain::{Agent, Name, Timestamp, error::Result};
use std::{
    ops::ControlFlow,
    time::{Duration, Instant},
};

/// How often a waiter records that it is still running.
pub(super) const HEARTBEAT: Duration = Duration::from_secs(5);

/// A waiter with no heartbeat for this long no longer counts as listening. It may be suspended, in
/// which case it still holds its lock or connection.
pub(super) const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(25);

/// A connection to one log. Queries number their parameters `?1`, `?2`…
pub trait Db {
    /// Starts a transaction that sees a consistent snapshot of the log.
    fn begin_read(&self) -> Result<()>;

    /// Waits for the log's one write lock, and starts a transaction.
    fn begin_write(&self) -> Result<()>;

    /// Makes the transaction durable, releases the write lock, and then wakes the waiters.
    fn commit(&self, reached: &KnownLength) -> Result<()>;

    /// Makes every visible commit durable. A commit can be visible and still be lost, if its writer
    /// died before flushing it. Returns false if this database can do that only by committing
    /// again.
    fn make_durable(&self) -> Result<bool>;

    /// The last event that was known to be committed before this connection was opened, if the
    /// database keeps that outside the log. A log that ends earlier has lost events.
    fn acknowledged(&self) -> Option<&KnownLength>;

    /// Ends the transaction, and discards its writes.
    fn rollback(&self);

    /// Runs a statement that returns no rows. A database may queue it, and report its failure from
    /// a later call or from the commit.
    fn execute(&self, sql: &str, params: &[Value]) -> Result<()>;

    /// Calls `each` with every row, until it returns `Break`. `each` may run other queries.
    fn query(&self, sql: &str, params: &[Value], each: &mut EachRow) -> Result<()>;

    /// Like `query`, for a result that may be too large for memory.
    fn scan(&self, sql: &str, params: &[Value], each: &mut EachRow) -> Result<()> {
        self.query(sql, params, each)
    }

    /// The SQL to put after a table's name so that a query uses the named index, or for `None` the
    /// primary key. Only a database that has no statistics to plan with needs this.
    fn using_index(&self, index: Option<&str>) -> String;

    /// Prepares the connection for work on the whole log. Call it outside a transaction.
    fn expect_bulk(&self) -> Result<()>;

    /// Prepares the connection to write for as long as the process runs. Call it outside a transaction.
    fn expect_steady_writes(&self) -> Result<()> {
        Ok(())
    }

    /// The indexes of those agents' keys that no write has used. A database for which one query costs no
    /// less than many may return none.
    fn unused_keys(&self, _keys: &[(Agent, Name)]) -> Result<Vec<usize>> {
        Ok(Vec::new())
    }

    /// The version that `reset_projections` last recorded, or 0.
    fn projection_version(&self) -> Result<u64>;

    /// Replaces the projections by empty tables of this version, and records the version. The
    /// indexes that only queries need may be missing until `index_projections`.
    fn reset_projections(&self, version: u64) -> Result<()>;

    /// Creates the indexes that `reset_projections` left out. That is quicker once the rows are
    /// there.
    fn index_projections(&self) -> Result<()>;

    /// Drops the index of correlation ids, or makes it again. Those ids come in no order, so a large import
    /// would keep rewriting its pages. A database for which dropping it would block readers does nothing.
    fn set_correlation_index(&self, _is_wanted: bool) -> Result<()> {
        Ok(())
    }

    /// Hides each projection behind an empty temporary table of the same name, until this read
    /// transaction ends. Returns the prefix to put before a name to reach the stored table.
    fn shadow_projections(&self, version: u64) -> Result<String>;

    /// The index of words that is kept beside the log, if this database has a place for one and it
    /// can be opened.
    fn word_index(&self) -> Option<Box<dyn WordIndex>> {
        None
    }

    /// Names each index or trigger that is missing or has been changed. This reads no rows.
    fn definition_flaws(&self) -> Result<Vec<String>>;

    /// Starts comparing every index with its table. The database may do that on another core, while the
    /// caller goes on with its transaction.
    fn check_contents(&self) -> ContentCheck;

    /// Makes every index and trigger again.
    fn mend_structure(&self) -> Result<()>;

    /// Passes the bytes with this digest to `each`, in chunks. Returns false if there are none.
    fn read_blob(&self, sha256: &str, each: &mut EachChunk) -> Result<bool>;

    fn insert_blob(&self, sha256: &str, content: &[u8]) -> Result<()>;

    /// Records that the files hold content which the log erased, up to the event `seq`. The mark is
    /// durable by the time that this transaction is, and stays until `scrub` succeeds.
    fn mark_unscrubbed(&self, seq: u64) -> Result<()>;

    /// Whether that mark is there. The answer may date from the start of the last transaction.
    fn unscrubbed(&self) -> Option<Unscrubbed>;

    /// Removes every trace of erased content from the database's files, and then the mark.
    fn scrub(&self) -> Result<()>;

    /// Until this is called again, waiting for the write lock or for a server fails at `deadline`.
    fn set_deadline(&self, deadline: Option<Instant>);

    fn now(&self) -> Timestamp;

    /// Starts listening for commits. Call it before the first query, or a commit between the two
    /// could be missed.
    fn subscribe(&self) -> Box<dyn Subscription + '_>;

    fn presence_guard(&self) -> Box<dyn PresenceGuard + '_>;

    /// Up to `most` of the agents that are waiting on this log, or ever have. If `agent` is given, only
    /// that one.
    fn presence(&self, agent: Option<&Agent>, most: usize) -> Vec<Presence>;
}

pub type EachRow<'a> = dyn FnMut(&dyn Row) -> Result<ControlFlow<()>> + 'a;

pub type EachChunk<'a> = dyn FnMut(&[u8]) -> Result<()> + 'a;

/// Waits for the check to end, and returns the flaws that it found.
pub type ContentCheck = Box<dyn FnOnce() -> Result<Vec<String>>>;

/// Why erased content is still in the database's files.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Unscrubbed {
    /// No attempt has failed, so any writer may clear the files.
    Abandoned,
    /// An attempt has failed, or may be under way. Repeating it with every write would slow them all.
    Pending,
}

pub(super) fn flaw_in_index(name: &str) -> String {
    format!("the index {name} is missing or has been changed")
}

pub(super) fn flaw_in_trigger(name: &str) -> String {
    format!("the trigger {name}, which keeps the log append-only, is missing or has been changed")
}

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

/// The words of each task. It is only a cache: searches keep it up to date, no write touches it, and
/// `Db::scrub` deletes it. Dropping it discards a change that was not committed.
pub trait WordIndex {
    /// What `commit` last recorded, or `None` if the index is empty.
    fn mark(&self) -> Result<Option<IndexMark>>;

    /// Begins a change. It fails if another process is making a long one.
    fn begin(&self) -> Result<()>;

    /// Replaces a task's words, which are separated by spaces.
    fn put(&self, task: u64, words: &str) -> Result<()>;

    fn commit(&self, mark: &IndexMark) -> Result<()>;

    /// The tasks in which each of `prefixes` begins a word, newest first.
    fn find(&self, prefixes: &[String]) -> Result<Vec<u64>>;

    /// Deletes the index, with every trace of its words.
    fn delete(self: Box<Self>);
}

/// The log as it was when an index was last brought up to date.
#[derive(Debug, PartialEq)]
pub struct IndexMark {
    pub seq: u64,
    pub hash: String,
    /// The event of the latest redaction, or 0.
    pub redaction_seq: u64,
}

pub trait Subscription {
    /// Returns when a commit may have happened, and by `longest` at the latest.
    ///
    /// A wake-up is only a hint. This also returns at every poll interval, so the caller must check
    /// the log.
    fn wait(&mut self, longest: Duration) -> Result<()>;
}

/// Marks agents as listening, until they leave or this is dropped. Use it between transactions. It
/// never fails: an agent that cannot write to the store can still wait, but is not listed.
pub trait PresenceGuard {
    /// Marks `agent` as listening.
    fn take(&mut self, agent: &Agent);

    fn leave(&mut self, agent: &Agent);

    /// Records a heartbeat if one is due. Call it at least every second or two.
    fn heartbeat(&mut self);
}

/// A position in a log: the log's id, and the sequence number of an event.
#[derive(Debug, Clone, Default)]
pub struct KnownLength {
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

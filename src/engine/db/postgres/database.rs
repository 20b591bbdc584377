//! Opening and creating a log in PostgreSQL, and beginning a transaction on it.

use std::{
    cell::{Cell, RefCell},
    time::Instant,
};

use super::{
    connection::Connection,
    schema,
    url::{self, PostgresUrl},
};
use crate::{
    domain::{
        Timestamp,
        error::{Code, Error, Result},
        format, hash,
    },
    engine::db::{
        clock::shifted,
        interface::{Db, Row, Value},
    },
};

/// The server's time in milliseconds. Clients' clocks differ, so all of them use the server's.
pub(super) const NOW_MS: &str = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint";

/// The settings that every transaction needs. Sequential scans are off, because every query has an index,
/// and a plan that was made for a small table must still use it once the table is large. The timeouts and
/// keepalives stop a client that has vanished or stalled from keeping the write lock.
const SETTINGS: [&str; 7] = [
    "enable_seqscan = off",
    "jit = off",
    "lock_timeout = '120s'",
    "idle_in_transaction_session_timeout = '30s'",
    "tcp_keepalives_idle = 10",
    "tcp_keepalives_interval = 5",
    "tcp_keepalives_count = 2",
];

/// The event of an unfinished redaction, or null. `scrub.rs` describes the sequence.
const UNSCRUBBED_SEQ: &str =
    "(SELECT seqstart FROM pg_sequence WHERE seqrelid = to_regclass('unscrubbed'))";

pub(super) const LOCK: &str = "SELECT FROM log FOR UPDATE";

pub struct Postgres {
    pub(super) url: PostgresUrl,
    pub(super) connection: RefCell<Connection>,
    pub(super) now: Cell<Timestamp>,
    /// The redaction that was unfinished when the last transaction began, if any.
    pub(super) unscrubbed_seq: Cell<Option<u64>>,
    pub(super) is_listening: Cell<bool>,
    pub(super) is_shadowed: Cell<bool>,
    /// Whether a transaction may idle for as long as it likes.
    pub(super) is_bulk: Cell<bool>,
    /// How many nested scans are in progress.
    pub(super) scans: Cell<usize>,
}

impl Postgres {
    /// Opens the log at `url`, if there is one. It creates nothing.
    pub fn open(url: &PostgresUrl, deadline: Option<Instant>) -> Result<Option<Self>> {
        let mut connection = connect(url, false, deadline)?;
        Ok(has_log(&mut connection, url)?.then(|| Self {
            url: url.clone(),
            connection: RefCell::new(connection),
            now: Cell::default(),
            unscrubbed_seq: Cell::new(None),
            is_listening: Cell::new(false),
            is_shadowed: Cell::new(false),
            is_bulk: Cell::new(false),
            scans: Cell::new(0),
        }))
    }

    /// Creates a log at `url` unless another process just did, and says whether it did.
    pub fn create(url: &PostgresUrl, deadline: Option<Instant>) -> Result<bool> {
        // Every early return closes the connection, which ends this transaction.
        let mut connection = connect(url, false, deadline)?;
        connection.script(&beginning(&connection, url, "READ COMMITTED"))?;
        let lock = "SELECT pg_advisory_xact_lock(hashtext('batonlog ' || $1))";
        connection.query_once(lock, &url.schema)?;
        if has_log(&mut connection, url)? {
            return Ok(false);
        }
        let facts =
            "SELECT current_setting('server_encoding'), coalesce(current_schema(), '')::text";
        let facts = connection.script_rows(facts)?.remove(0);
        if !matches!(facts.get(0), Some("UTF8" | "SQL_ASCII")) {
            let message = format!("the database of {} cannot hold all text", url.shown);
            return Err(Error::invalid(message, "Use one that was created with ENCODING 'UTF8'."));
        }
        // Create the schema only if it is missing. Even with IF NOT EXISTS, that needs a privilege
        // that a schema's owner may lack.
        if facts.get(1) != Some(&url.schema) {
            connection.script(&format!("CREATE SCHEMA {}", url.quoted_schema()))?;
        }
        connection.script(&schema::whole()).map_err(|error| match error.code {
            Code::Damaged => foreign(url),
            _ => error,
        })?;
        let id = format!("log_{}", ulid::Ulid::generate());
        let head = [
            Value::Text(&id),
            Value::Int(format::FIRST.cast_signed()),
            Value::Text(&hash::genesis(&id)),
        ];
        connection.execute(
            "INSERT INTO log (id, format, effects, seq, hash, written_at, ordered_after) \
         VALUES (?1, ?2, '', 0, ?3, 0, 0)",
            &head,
        )?;
        connection.commit().map(|()| true)
    }

    /// Begins a transaction, and runs `first` in it. A lost connection is replaced here, because between
    /// transactions that loses no work.
    pub(super) fn begin(&self, isolation: &str, first: &str) -> Result<()> {
        let begin = |connection: &mut Connection| {
            // Only waiting for the write lock may take long, so any other start has a time limit.
            (connection.failure, connection.limit) =
                (None, (first != LOCK).then_some(url::SILENCE_LIMIT));
            let mut script = beginning(connection, &self.url, isolation);
            if self.is_bulk.get() {
                script.push_str("SET LOCAL idle_in_transaction_session_timeout = 0;");
            }
            let facts = format!("{script}{first}; SELECT {NOW_MS}, {UNSCRUBBED_SEQ}");
            let facts = connection.script_rows(&facts)?.pop().expect("a query of values has a row");
            connection.limit = None;
            let now = facts.get(0).and_then(|ms| Timestamp::from_ms(ms.parse().ok()?));
            self.now.set(shifted(now.unwrap_or_default()));
            self.unscrubbed_seq.set(facts.get(1).and_then(|seq| seq.parse().ok()));
            Ok(())
        };
        let mut begun = begin(&mut self.connection.borrow_mut());
        // A server that has become a standby refuses writes, and another may be the primary now.
        if begun
            .as_ref()
            .is_err_and(|error: &Error| matches!(error.code, Code::Unreachable | Code::ReadOnly))
        {
            let deadline = self.connection.borrow().deadline;
            begun = connect(&self.url, self.is_listening.get(), deadline).and_then(|connection| {
                self.connection.replace(connection);
                begin(&mut self.connection.borrow_mut())
            });
        }
        begun.inspect_err(|_| self.rollback())
    }

    pub(super) fn script(&self, sql: &str) -> Result<()> {
        self.connection.borrow_mut().script(sql)
    }
}

fn connect(url: &PostgresUrl, listens: bool, deadline: Option<Instant>) -> Result<Connection> {
    let mut connection = Connection::connect(url, deadline)?;
    if connection.has_own_session {
        connection.script(&settings(false))?;
    }
    if listens {
        listen(&mut connection, url);
    }
    Ok(connection)
}

/// A standby refuses `LISTEN`, and a pooler would leave it with somebody else's session. Waiters then
/// rely on polling.
pub(super) fn listen(connection: &mut Connection, url: &PostgresUrl) {
    if connection.has_own_session {
        let _ = connection.script(&format!("LISTEN {}", url.quoted_schema()));
    }
}

/// The statements that begin a transaction. Each transaction names its own schema, so that no write can
/// reach another log, whichever session it runs in.
fn beginning(connection: &Connection, url: &PostgresUrl, isolation: &str) -> String {
    let settings = if connection.has_own_session { String::new() } else { settings(true) };
    let schema = url.quoted_schema();
    format!("BEGIN ISOLATION LEVEL {isolation}; SET LOCAL search_path = {schema}; {settings}")
}

/// The statements that apply `SETTINGS`, for one transaction or for the session. They also make commits
/// synchronous, whatever the server's default is or becomes.
fn settings(is_local: bool) -> String {
    let scope = if is_local { "LOCAL" } else { "SESSION" };
    let set: String = SETTINGS.iter().map(|setting| format!("SET {scope} {setting};")).collect();
    let synchronous = "replace(current_setting('synchronous_commit'), 'off', 'on')";
    format!("{set} SELECT set_config('synchronous_commit', {synchronous}, {is_local});")
}

fn has_log(connection: &mut Connection, url: &PostgresUrl) -> Result<bool> {
    let barred =
        "SELECT FROM pg_namespace WHERE nspname = $1 AND NOT has_schema_privilege(oid, 'USAGE')";
    if !connection.query_once(barred, &url.schema)?.is_empty() {
        let message = format!("the role may not use the schema of {}", url.shown);
        return Err(Error::new(
            Code::Forbidden,
            message,
            "Have its owner GRANT USAGE on it, and rights on its tables.",
        ));
    }
    let query = "SELECT count(*) FROM pg_tables WHERE schemaname = $1 AND tablename IN ('log', 'events', 'blobs')";
    match connection.query_once(query, &url.schema)?.remove(0).value(0)? {
        Value::Int(0) => Ok(false),
        Value::Int(3) => Ok(true),
        _ => Err(foreign(url)),
    }
}

fn foreign(url: &PostgresUrl) -> Error {
    let message = format!("the schema of {} holds tables that are not a batonlog log", url.shown);
    Error::new(Code::ForeignStore, message, "Give the log a schema of its own, with ?schema=NAME.")
}

//! Opening and creating a log in PostgreSQL, and beginning a transaction on it.

use std::cell::{Cell, RefCell};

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

/// The settings of each connection. Sequential scans are off, because every query has an index, and
/// a plan that was made for a small table must still use it once the table is large. Commits are
/// synchronous, whatever the server's default is or becomes. The timeouts and keepalives stop a
/// client that has vanished or stalled from keeping the write lock.
const SETTINGS: &str = "SET enable_seqscan = off; SET jit = off; SET lock_timeout = '120s'; \
    SET client_min_messages = warning; SET idle_in_transaction_session_timeout = '30s'; \
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 2; \
    SELECT set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false)";

pub(super) const LOCK: &str = "SELECT FROM log FOR UPDATE";

pub struct Postgres {
    pub(super) url: PostgresUrl,
    pub(super) connection: RefCell<Connection>,
    pub(super) now: Cell<Timestamp>,
    pub(super) is_listening: Cell<bool>,
    pub(super) is_shadowed: Cell<bool>,
    /// How many nested scans are in progress.
    pub(super) scans: Cell<usize>,
}

impl Postgres {
    /// Opens the log at `url`, if there is one. It creates nothing.
    pub fn open(url: &PostgresUrl) -> Result<Option<Self>> {
        let mut connection = connect(url, false)?;
        Ok(has_log(&mut connection, url)?.then(|| Self {
            url: url.clone(),
            connection: RefCell::new(connection),
            now: Cell::default(),
            is_listening: Cell::new(false),
            is_shadowed: Cell::new(false),
            scans: Cell::new(0),
        }))
    }

    /// Creates a log at `url` unless another process just did, and says whether it did.
    pub fn create(url: &PostgresUrl) -> Result<bool> {
        let mut connection = connect(url, false)?;
        // The advisory lock is held until this connection closes.
        connection.query(
            "SELECT pg_advisory_lock(hashtext('batonlog ' || ?1))",
            &[Value::Text(&url.schema)],
        )?;
        if has_log(&mut connection, url)? {
            return Ok(false);
        }
        let facts =
            "SELECT current_setting('server_encoding'), coalesce(current_schema(), '')::text";
        let facts = connection.query(facts, &[])?.remove(0);
        if !matches!(facts.value(0)?, Value::Text("UTF8" | "SQL_ASCII")) {
            let message = format!("the database of {} cannot hold all text", url.shown);
            return Err(Error::invalid(message, "Use one that was created with ENCODING 'UTF8'."));
        }
        connection.script("BEGIN")?;
        // Create the schema only if it is missing. Even with IF NOT EXISTS, that needs a privilege
        // that a schema's owner may lack.
        if facts.value(1)? != Value::Text(&url.schema) {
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
        connection.script("COMMIT").map(|()| true)
    }

    /// Begins a transaction with `statements`. A lost connection is replaced here, because between
    /// transactions that loses no work.
    pub(super) fn begin(&self, statements: &[&str]) -> Result<()> {
        let begin = |connection: &mut Connection| {
            // Only waiting for the write lock may take long, so any other start has a time limit.
            (connection.failure, connection.limit) =
                (None, (!statements.contains(&LOCK)).then_some(url::SILENCE_LIMIT));
            statements.iter().try_for_each(|sql| connection.execute(sql, &[]))?;
            let now = connection.query(&format!("SELECT {NOW_MS}"), &[])?.remove(0);
            connection.limit = None;
            if let Value::Int(ms) = now.value(0)? {
                self.now.set(shifted(Timestamp::from_ms(ms).unwrap_or_default()));
            }
            Ok(())
        };
        let mut begun = begin(&mut self.connection.borrow_mut());
        // A server that has become a standby refuses writes, and another may be the primary now.
        if begun
            .as_ref()
            .is_err_and(|error: &Error| matches!(error.code, Code::Unreachable | Code::ReadOnly))
        {
            begun = connect(&self.url, self.is_listening.get()).and_then(|connection| {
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

fn connect(url: &PostgresUrl, listens: bool) -> Result<Connection> {
    let (mut connection, schema) = (Connection::connect(url)?, url.quoted_schema());
    connection.script(&format!("SET search_path = {schema}; {SETTINGS}"))?;
    // A standby refuses LISTEN. Waiters then rely on polling.
    if listens {
        let _ = connection.script(&format!("LISTEN {schema}"));
    }
    Ok(connection)
}

fn has_log(connection: &mut Connection, url: &PostgresUrl) -> Result<bool> {
    let barred = "SELECT FROM pg_namespace WHERE nspname = ?1::text AND NOT has_schema_privilege(oid, 'USAGE')";
    if !connection.query(barred, &[Value::Text(&url.schema)])?.is_empty() {
        let message = format!("the role may not use the schema of {}", url.shown);
        return Err(Error::new(
            Code::Forbidden,
            message,
            "Have its owner GRANT USAGE on it, and rights on its tables.",
        ));
    }
    let query = "SELECT count(*) FROM pg_tables WHERE schemaname = ?1::text AND tablename IN ('log', 'events', 'blobs')";
    match connection.query(query, &[Value::Text(&url.schema)])?.remove(0).value(0)? {
        Value::Int(0) => Ok(false),
        Value::Int(3) => Ok(true),
        _ => Err(foreign(url)),
    }
}

fn foreign(url: &PostgresUrl) -> Error {
    let message = format!("the schema of {} holds tables that are not a batonlog log", url.shown);
    Error::new(Code::ForeignStore, message, "Give the log a schema of its own, with ?schema=NAME.")
}

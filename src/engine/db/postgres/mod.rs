//! A log in one schema of a PostgreSQL database. The lock on its head row is the write lock.

mod connection;
mod explain;
mod schema;
mod tls;
mod url;
mod waiting;

use std::{
    cell::{Cell, RefCell},
    thread,
    time::{Duration, Instant},
};

use self::connection::Connection;
pub use self::url::PostgresUrl;
use super::{
    Db, EachRow, FORMAT, Mark, Presence, PresenceGuard, Row, Subscription, Value,
    schema::projection_names, shifted,
};
use crate::domain::{
    Agent, Timestamp,
    error::{Code, Error, Result},
    hash,
};

/// Machines' clocks differ, so all go by the server's.
const NOW_MS: &str = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint";
/// Every query has an index, and one that was planned for a small table must still use it once
/// the table is large. A commit must be durable, whatever the server's default is or becomes.
/// A client that has vanished or stalled must not keep the write lock.
const SETTINGS: &str = "SET enable_seqscan = off; SET jit = off; SET lock_timeout = '120s'; \
    SET client_min_messages = warning; SET idle_in_transaction_session_timeout = '30s'; \
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 2; \
    SELECT set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false)";
const LOCK: &str = "SELECT FROM log FOR UPDATE";
/// What makes a rewrite keep the rows that were there before transaction `?1`: an older snapshot of
/// this database or of a standby, and an older transaction that has written to any database.
const OLDER: &str = "SELECT FROM (\
      SELECT backend_xmin FROM pg_stat_activity \
        WHERE pid <> pg_backend_pid() AND coalesce(datname = current_database(), true) \
      UNION ALL SELECT backend_xid FROM pg_stat_activity \
      UNION ALL SELECT transaction FROM pg_prepared_xacts \
      UNION ALL SELECT xmin FROM pg_replication_slots\
    ) held (id) WHERE age(id) > age(?1::text::xid)";
const OLD_SNAPSHOTS_LIMIT: Duration = Duration::from_secs(30);
const SCANNED_ROWS: usize = 128;

pub struct Postgres {
    url: PostgresUrl,
    connection: RefCell<Connection>,
    now: Cell<Timestamp>,
    is_listening: Cell<bool>,
    is_shadowed: Cell<bool>,
    /// How many scans are under way, one inside the other.
    scans: Cell<usize>,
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
        // It lasts until this connection ends.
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
        // Even with IF NOT EXISTS, this needs a right that the owner of a schema may lack.
        if facts.value(1)? != Value::Text(&url.schema) {
            connection.script(&format!("CREATE SCHEMA {}", url.quoted_schema()))?;
        }
        connection.script(&schema::whole()).map_err(|error| match error.code {
            Code::Damaged => foreign(url),
            _ => error,
        })?;
        let id = format!("log_{}", ulid::Ulid::generate());
        let head =
            [Value::Text(&id), Value::Int(FORMAT.cast_signed()), Value::Text(&hash::genesis(&id))];
        connection.execute("INSERT INTO log VALUES (?1, ?2, '', 0, ?3, 0, 0)", &head)?;
        connection.script("COMMIT").map(|()| true)
    }

    /// Between transactions nothing is lost with a connection, so here one that has gone is replaced.
    fn begin(&self, statements: &[&str]) -> Result<()> {
        let begin = |connection: &mut Connection| {
            // Only the lock may take long.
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

    fn script(&self, sql: &str) -> Result<()> {
        self.connection.borrow_mut().script(sql)
    }
}

impl Db for Postgres {
    fn begin_read(&self) -> Result<()> {
        self.begin(&["BEGIN ISOLATION LEVEL REPEATABLE READ"])
    }

    fn begin_write(&self) -> Result<()> {
        self.begin(&["BEGIN ISOLATION LEVEL READ COMMITTED", LOCK])
    }

    fn commit(&self, _: &Mark) -> Result<()> {
        let commit = |connection: &mut Connection| {
            connection.failure.clone().map_or(Ok(()), Err)?;
            connection.execute("SELECT pg_notify(?1, '')", &[Value::Text(&self.url.schema)])?;
            connection.take_warning();
            // Its only warning is that it stopped waiting for a synchronous standby.
            let unconfirmed = |said| {
                Error::new(
                    Code::Unreachable,
                    format!("the commit to {} was not confirmed: {said}", self.url.shown),
                    "",
                )
            };
            let committed = connection
                .query("COMMIT", &[])
                .and_then(|_| connection.take_warning().map(unconfirmed).map_or(Ok(()), Err));
            committed.map_err(|error| {
                if error.code == Code::Unreachable { error.perhaps_written(None) } else { error }
            })
        };
        let committed = commit(&mut self.connection.borrow_mut());
        committed.inspect_err(|_| self.rollback())
    }

    /// A standby may not have confirmed the commits that were read, and a new one waits for that.
    fn reaffirm(&self) -> Result<bool> {
        Ok(false)
    }

    fn acknowledged(&self) -> Option<&Mark> {
        None
    }

    fn rollback(&self) {
        let mut connection = self.connection.borrow_mut();
        connection.drop_held();
        // If this fails, the connection has gone and has taken the transaction with it.
        connection.limit = Some(url::SILENCE_LIMIT);
        let _ = connection.script("ROLLBACK");
        connection.limit = None;
        self.scans.set(0);
        if self.is_shadowed.replace(false) {
            connection.forget_prepared();
        }
    }

    fn execute(&self, sql: &str, params: &[Value]) -> Result<()> {
        self.connection.borrow_mut().execute(sql, params)
    }

    fn query(&self, sql: &str, params: &[Value], each: &mut EachRow) -> Result<()> {
        let rows = self.connection.borrow_mut().query(sql, params)?;
        for row in &rows {
            if each(row)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn scan(&self, sql: &str, params: &[Value], each: &mut EachRow) -> Result<()> {
        let depth = self.scans.replace(self.scans.get() + 1);
        // A prepared FETCH keeps the columns of its first cursor, so each query has a name of its own.
        let cursor = format!("scan_{depth}_{}", &hash::sha256(sql.as_bytes())[..16]);
        let mut scan = || {
            self.execute(&format!("DECLARE {cursor} NO SCROLL CURSOR FOR {sql}"), params)?;
            // Its rows may go to a reader that takes its time.
            self.script("SET LOCAL idle_in_transaction_session_timeout = 0")?;
            loop {
                let rows = self
                    .connection
                    .borrow_mut()
                    .query(&format!("FETCH {SCANNED_ROWS} FROM {cursor}"), &[])?;
                for row in &rows {
                    if each(row)?.is_break() {
                        return Ok(());
                    }
                }
                if rows.len() < SCANNED_ROWS {
                    return Ok(());
                }
            }
        };
        let scanned: Result<()> = scan();
        self.scans.set(depth);
        scanned.and(self.execute(&format!("CLOSE {cursor}"), &[]))
    }

    fn using_index(&self, _: Option<&str>) -> String {
        String::new()
    }

    fn expect_bulk(&self) -> Result<()> {
        self.script("SET idle_in_transaction_session_timeout = 0")
    }

    /// Readers that began earlier would see a table that was dropped or truncated as empty.
    fn reset_projections(&self) -> Result<()> {
        let emptied: String =
            projection_names().map(|name| format!("DELETE FROM {name};")).collect();
        self.script(&(schema::projections("TABLE IF NOT EXISTS") + &emptied))
    }

    fn index_projections(&self) -> Result<()> {
        self.script(schema::PROJECTION_INDEXES)
    }

    fn shadow_projections(&self) -> Result<String> {
        self.is_shadowed.set(true);
        self.script(&schema::projections("TEMP TABLE")).map_err(|error| match error.code {
            Code::ReadOnly => Error { hint: "This needs temporary tables: use the primary, as a role with the TEMP privilege.".into(), ..error },
            _ => error,
        })?;
        self.connection.borrow_mut().forget_prepared();
        Ok(format!("{}.", self.url.quoted_schema()))
    }

    /// A rewrite keeps the rows that an older snapshot can see, and only warns if it may not run.
    fn scrub(&self) -> Result<()> {
        let (mut connection, started) = (self.connection.borrow_mut(), Instant::now());
        let now = connection
            .query("SELECT pg_snapshot_xmax(pg_current_snapshot())::xid::text", &[])?
            .remove(0);
        while !connection.query(OLDER, &[now.value(0)?])?.is_empty() {
            if started.elapsed() > OLD_SNAPSHOTS_LIMIT {
                return Err(Error::new(
                    Code::Storage,
                    "an older transaction or replication slot on the server still holds it",
                    "Let that end.",
                ));
            }
            thread::sleep(Duration::from_millis(20));
        }
        connection.take_warning();
        connection.script("VACUUM FULL events, blobs")?;
        connection.take_warning().map_or(Ok(()), |said| {
            Err(Error::new(Code::ReadOnly, said, "Connect as the role that owns the tables."))
        })
    }

    fn now(&self) -> Timestamp {
        self.now.get()
    }

    fn subscribe(&self) -> Box<dyn Subscription + '_> {
        self.is_listening.set(true);
        // If this fails, the next connection listens, and the poll finds what comes before it.
        let _ = self.script(&format!("LISTEN {}", self.url.quoted_schema()));
        Box::new(waiting::Listener(self))
    }

    fn presence_guard(&self) -> Box<dyn PresenceGuard + '_> {
        Box::new(waiting::Rows { db: self, agents: Vec::new(), shown_at: Instant::now() })
    }

    fn presence(&self, agent: Option<&Agent>) -> Vec<Presence> {
        waiting::presence(self, agent).unwrap_or_default()
    }
}

fn connect(url: &PostgresUrl, listens: bool) -> Result<Connection> {
    let (mut connection, schema) = (Connection::connect(url)?, url.quoted_schema());
    connection.script(&format!("SET search_path = {schema}; {SETTINGS}"))?;
    // A standby cannot listen, and is polled.
    let _ = listens.then(|| connection.script(&format!("LISTEN {schema}")));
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

//! A log in one schema of a PostgreSQL database. The lock on its head row is the write lock.

mod explain;
mod link;
mod schema;
mod tls;
mod url;
mod waiting;

use std::{
    cell::{Cell, RefCell},
    time::Instant,
};

pub use url::PostgresUrl;

use self::link::Link;
use super::{
    Db, EachRow, FORMAT, Mark, Presence, Row, Seats, Subscription, Value, schema::projection_names,
};
use crate::{
    domain::{Agent, Timestamp, hash},
    error::{Code, Error, Result},
};

/// Machines' clocks differ, so all go by the server's.
const NOW_MS: &str = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint";
/// Every query has an index, and one that was planned for a small table must still use it once
/// the table is large. A commit must be durable, whatever the server's default.
const SETTINGS: &str = "SET enable_seqscan = off; SET jit = off; SET lock_timeout = '120s'; \
    SET client_min_messages = warning; \
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";
const SCANNED_ROWS: usize = 128;

pub struct Postgres {
    url: PostgresUrl,
    link: RefCell<Link>,
    now: Cell<Timestamp>,
    is_listening: Cell<bool>,
    is_shadowed: Cell<bool>,
    /// How many scans are under way, one inside the other.
    scans: Cell<usize>,
}

impl Postgres {
    /// Opens the log at `url`, if there is one. It creates nothing.
    pub fn open(url: &PostgresUrl) -> Result<Option<Self>> {
        let mut link = connect(url, false)?;
        Ok(has_log(&mut link, url)?.then(|| Self {
            url: url.clone(),
            link: RefCell::new(link),
            now: Cell::default(),
            is_listening: Cell::new(false),
            is_shadowed: Cell::new(false),
            scans: Cell::new(0),
        }))
    }

    /// Creates a log at `url` unless another process just did, and says whether it did.
    pub fn create(url: &PostgresUrl) -> Result<bool> {
        let mut link = connect(url, false)?;
        // It lasts until this connection ends.
        link.query(
            "SELECT pg_advisory_lock(hashtext('batonlog ' || ?1))",
            &[Value::Text(&url.schema)],
        )?;
        if has_log(&mut link, url)? {
            return Ok(false);
        }
        let facts =
            "SELECT current_setting('server_encoding'), coalesce(current_schema(), '')::text";
        let facts = link.query(facts, &[])?.remove(0);
        if !matches!(facts.value(0)?, Value::Text("UTF8" | "SQL_ASCII")) {
            let message = format!("the database of {} cannot hold all text", url.shown);
            return Err(Error::invalid(message, "Use one that was created with ENCODING 'UTF8'."));
        }
        link.script("BEGIN")?;
        // Even with IF NOT EXISTS, this needs a right that the owner of a schema may lack.
        if facts.value(1)? != Value::Text(&url.schema) {
            link.script(&format!("CREATE SCHEMA {}", url.quoted_schema()))?;
        }
        link.script(&schema::whole()).map_err(|error| match error.code {
            Code::Damaged => foreign(url),
            _ => error,
        })?;
        let id = format!("log_{}", ulid::Ulid::generate());
        let head =
            [Value::Text(&id), Value::Int(FORMAT.cast_signed()), Value::Text(&hash::genesis(&id))];
        link.execute("INSERT INTO log VALUES (?1, ?2, '', 0, ?3, 0)", &head)?;
        link.script("COMMIT").map(|()| true)
    }

    /// Between transactions nothing is lost with a connection, so here one that has gone is replaced.
    fn begin(&self, statements: &[&str]) -> Result<()> {
        let begin = |link: &mut Link| {
            link.failure = None;
            statements.iter().try_for_each(|sql| link.execute(sql, &[]))?;
            let now = link.query(&format!("SELECT {NOW_MS}"), &[])?.remove(0);
            if let Value::Int(ms) = now.value(0)? {
                self.now.set(super::shifted(Timestamp::from_ms(ms).unwrap_or_default()));
            }
            Ok(())
        };
        let mut begun = begin(&mut self.link.borrow_mut());
        // A server that has become a standby refuses writes, and another may be the primary now.
        if begun
            .as_ref()
            .is_err_and(|error: &Error| matches!(error.code, Code::Unreachable | Code::ReadOnly))
        {
            begun = connect(&self.url, self.is_listening.get()).and_then(|link| {
                self.link.replace(link);
                begin(&mut self.link.borrow_mut())
            });
        }
        begun.inspect_err(|_| self.rollback())
    }

    fn script(&self, sql: &str) -> Result<()> {
        self.link.borrow_mut().script(sql)
    }
}

impl Db for Postgres {
    fn begin_read(&self) -> Result<()> {
        self.begin(&["BEGIN ISOLATION LEVEL REPEATABLE READ"])
    }

    fn begin_write(&self) -> Result<()> {
        self.begin(&["BEGIN ISOLATION LEVEL READ COMMITTED", "SELECT FROM log FOR UPDATE"])
    }

    fn commit(&self, _: &Mark) -> Result<()> {
        let commit = |link: &mut Link| {
            link.failure.clone().map_or(Ok(()), Err)?;
            link.execute("SELECT pg_notify(?1, '')", &[Value::Text(&self.url.schema)])?;
            link.query("COMMIT", &[]).map(drop).map_err(|error| match error.code {
                Code::Unreachable => error.perhaps_written(None),
                _ => error,
            })
        };
        let committed = commit(&mut self.link.borrow_mut());
        committed.inspect_err(|_| self.rollback())
    }

    fn acknowledged(&self) -> Option<&Mark> {
        None
    }

    fn rollback(&self) {
        let mut link = self.link.borrow_mut();
        link.drop_held();
        // If this fails, the connection has gone and has taken the transaction with it.
        let _ = link.script("ROLLBACK");
        self.scans.set(0);
        if self.is_shadowed.replace(false) {
            link.forget_prepared();
        }
    }

    fn execute(&self, sql: &str, params: &[Value]) -> Result<()> {
        self.link.borrow_mut().execute(sql, params)
    }

    fn query(&self, sql: &str, params: &[Value], each: &mut EachRow) -> Result<()> {
        let rows = self.link.borrow_mut().query(sql, params)?;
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
            self.link.borrow_mut().script("")?;
            loop {
                let rows = self
                    .link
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
        Ok(())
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
        self.script(&schema::projections("TEMP TABLE"))?;
        self.link.borrow_mut().forget_prepared();
        Ok(format!("{}.", self.url.quoted_schema()))
    }

    fn scrub(&self) -> Result<()> {
        self.script("VACUUM FULL events, blobs")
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

    fn seats(&self) -> Box<dyn Seats + '_> {
        Box::new(waiting::Rows { db: self, agents: Vec::new(), shown_at: Instant::now() })
    }

    fn presence(&self, agent: Option<&Agent>) -> Vec<Presence> {
        waiting::presence(self, agent).unwrap_or_default()
    }
}

fn connect(url: &PostgresUrl, listens: bool) -> Result<Link> {
    let (mut link, schema) = (Link::connect(url)?, url.quoted_schema());
    let listen = if listens { format!("LISTEN {schema}") } else { String::new() };
    link.script(&format!("SET search_path = {schema}; {SETTINGS}; {listen}")).map(|()| link)
}

fn has_log(link: &mut Link, url: &PostgresUrl) -> Result<bool> {
    let query = "SELECT count(*) FROM pg_tables WHERE schemaname = ?1::text AND tablename IN ('log', 'events', 'blobs')";
    match link.query(query, &[Value::Text(&url.schema)])?.remove(0).value(0)? {
        Value::Int(0) => Ok(false),
        Value::Int(3) => Ok(true),
        _ => Err(foreign(url)),
    }
}

fn foreign(url: &PostgresUrl) -> Error {
    let message = format!("the schema of {} holds tables that are not a batonlog log", url.shown);
    Error::new(Code::ForeignStore, message, "Give the log a schema of its own, with ?schema=NAME.")
}

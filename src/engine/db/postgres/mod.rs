//! A log in one schema of a PostgreSQL database. The write lock is the row lock on the only row of
//! the table `log`.

mod connection;
mod database;
mod explain;
mod schema;
mod tls;
mod url;
mod waiting;

use std::{
    thread,
    time::{Duration, Instant},
};

use self::{connection::Connection, database::LOCK};
pub use self::{database::Postgres, url::PostgresUrl};
use super::{
    interface::{Db, EachRow, KnownLength, Presence, PresenceGuard, Row, Subscription, Value},
    projection_tables,
};
use crate::domain::{
    Agent, Timestamp,
    error::{Code, Error, Result},
    hash,
};

/// Finds anything that would make `VACUUM FULL` keep row versions from before transaction `?1`.
/// That is an older snapshot in this database or on a standby, or an older transaction that has
/// written to any database.
const OLDER_SNAPSHOTS: &str = "SELECT FROM (\
      SELECT backend_xmin FROM pg_stat_activity \
        WHERE pid <> pg_backend_pid() AND coalesce(datname = current_database(), true) \
      UNION ALL SELECT backend_xid FROM pg_stat_activity \
      UNION ALL SELECT transaction FROM pg_prepared_xacts \
      UNION ALL SELECT xmin FROM pg_replication_slots\
    ) held (id) WHERE age(id) > age(?1::text::xid)";
const OLD_SNAPSHOTS_LIMIT: Duration = Duration::from_secs(30);
const SCANNED_ROWS: usize = 128;

impl Db for Postgres {
    fn begin_read(&self) -> Result<()> {
        self.begin(&["BEGIN ISOLATION LEVEL REPEATABLE READ"])
    }

    fn begin_write(&self) -> Result<()> {
        self.begin(&["BEGIN ISOLATION LEVEL READ COMMITTED", LOCK])
    }

    fn commit(&self, _: &KnownLength) -> Result<()> {
        let commit = |connection: &mut Connection| {
            if let Some(failure) = &connection.failure {
                return Err(failure.clone());
            }
            connection.execute("SELECT pg_notify(?1, '')", &[Value::Text(&self.url.schema)])?;
            connection.take_warning();
            // The only warning that COMMIT gives is that it stopped waiting for a synchronous
            // standby.
            let unconfirmed = |warning| {
                Error::new(
                    Code::Unreachable,
                    format!("the commit to {} was not confirmed: {warning}", self.url.shown),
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

    /// A standby may not have confirmed the commits that were read. Only a new commit waits for
    /// that confirmation.
    fn make_durable(&self) -> Result<bool> {
        Ok(false)
    }

    fn acknowledged(&self) -> Option<&KnownLength> {
        None
    }

    fn rollback(&self) {
        let mut connection = self.connection.borrow_mut();
        connection.drop_queued();
        // If this fails, the connection is lost, which also ends the transaction.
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
            // The rows may go to a slow reader, so the transaction must be allowed to idle.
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

    /// The version is the start value of the sequence `projection_version`. A format-1 log has no such
    /// sequence, and this query, unlike one of a table, can ask for something that is not there. A
    /// new column of `log` would deadlock with the writers that wait for its row.
    fn projection_version(&self) -> Result<u64> {
        let query = "SELECT (SELECT seqstart FROM pg_sequence WHERE seqrelid = to_regclass('projection_version'))";
        let row = self.connection.borrow_mut().query(query, &[])?.remove(0);
        Ok(match row.value(0)? {
            Value::Int(version) => version.unsigned_abs(),
            _ => 0,
        })
    }

    /// This deletes the rows, because a reader that began earlier would see a dropped or truncated
    /// table as empty.
    fn reset_projections(&self, version: u64) -> Result<()> {
        let mut script = schema::projections("TABLE IF NOT EXISTS", version);
        // Altering a table blocks its readers until the commit, so it is done only if needed.
        if version > self.projection_version()?.max(projection_tables::FIRST_VERSION) {
            script.push_str(&schema::migration(version));
        }
        let tables = projection_tables::tables(version);
        script.extend(tables.iter().map(|table| format!("DELETE FROM {};", table.name)));
        self.script(&script)
    }

    fn index_projections(&self) -> Result<()> {
        self.script(schema::PROJECTION_INDEXES)
    }

    fn shadow_projections(&self, version: u64) -> Result<String> {
        self.is_shadowed.set(true);
        self.script(&schema::projections("TEMP TABLE", version)).map_err(|error| match error.code {
            Code::ReadOnly => Error { hint: "This needs temporary tables: use the primary, as a role with the TEMP privilege.".into(), ..error },
            _ => error,
        })?;
        self.connection.borrow_mut().forget_prepared();
        Ok(format!("{}.", self.url.quoted_schema()))
    }

    /// `VACUUM FULL` keeps the rows that an older snapshot can see, so this first waits for those
    /// snapshots to end. A role that may not vacuum gets only a warning, which is made an error
    /// here.
    fn scrub(&self) -> Result<()> {
        let (mut connection, started) = (self.connection.borrow_mut(), Instant::now());
        let now = connection
            .query("SELECT pg_snapshot_xmax(pg_current_snapshot())::xid::text", &[])?
            .remove(0);
        while !connection.query(OLDER_SNAPSHOTS, &[now.value(0)?])?.is_empty() {
            if started.elapsed() > OLD_SNAPSHOTS_LIMIT {
                return Err(Error::new(
                    Code::Storage,
                    "an older transaction or replication slot on the server still holds it",
                    "Wait for that to end.",
                ));
            }
            thread::sleep(Duration::from_millis(20));
        }
        connection.take_warning();
        connection.script("VACUUM FULL events, blobs")?;
        connection.take_warning().map_or(Ok(()), |warning| {
            Err(Error::new(Code::ReadOnly, warning, "Connect as the role that owns the tables."))
        })
    }

    fn now(&self) -> Timestamp {
        self.now.get()
    }

    fn subscribe(&self) -> Box<dyn Subscription + '_> {
        self.is_listening.set(true);
        // If this fails, the next connection listens instead, and polling finds the commits made
        // until then.
        let _ = self.script(&format!("LISTEN {}", self.url.quoted_schema()));
        Box::new(waiting::Listener(self))
    }

    fn presence_guard(&self) -> Box<dyn PresenceGuard + '_> {
        Box::new(waiting::Rows { db: self, agents: Vec::new(), heartbeat_at: Instant::now() })
    }

    fn presence(&self, agent: Option<&Agent>) -> Vec<Presence> {
        waiting::presence(self, agent).unwrap_or_default()
    }
}

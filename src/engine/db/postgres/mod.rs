//! A log in one schema of a PostgreSQL database. The write lock is the row lock on the only row of
//! the table `log`.

mod connection;
mod database;
mod explain;
mod gathered_rows;
mod pooler;
mod schema;
mod scrub;
mod structure;
mod tls;
mod url;
mod url_options;
mod waiting;

use std::time::Instant;

use self::{connection::Connection, database::LOCK};
pub use self::{database::Postgres, url::PostgresUrl};
use super::{
    interface::{
        ContentCheck, Db, EachChunk, EachRow, KnownLength, Presence, PresenceGuard, Row,
        Subscription, Unscrubbed, Value,
    },
    projection_tables,
};
use crate::domain::{
    Agent, Name, Timestamp,
    error::{Code, Error, Result},
    hash,
};

const BLOB_CHUNK_BYTES: u64 = 8 << 20;
/// A row can hold a megabyte, and a hub runs several scans at once.
const SCANNED_ROWS: usize = 32;

impl Db for Postgres {
    fn begin_read(&self) -> Result<()> {
        self.begin("REPEATABLE READ", "")
    }

    fn begin_write(&self) -> Result<()> {
        self.begin("READ COMMITTED", LOCK)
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
                .commit()
                .and_then(|()| connection.take_warning().map(unconfirmed).map_or(Ok(()), Err));
            committed.map_err(|error| {
                if error.code == Code::Unreachable { error.perhaps_written(None) } else { error }
            })
        };
        let committed = commit(&mut self.connection.borrow_mut());
        committed.inspect(|()| waiting::wake_this_process()).inspect_err(|_| self.rollback())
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
        connection.rollback();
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
        self.is_bulk.set(true);
        Ok(())
    }

    fn unused_keys(&self, keys: &[(Agent, Name)]) -> Result<Vec<usize>> {
        // Names hold no control characters, so a line break can separate them.
        let query = "SELECT place - 1 FROM unnest(string_to_array(?1, chr(10)), string_to_array(?2, chr(10))) \
                     WITH ORDINALITY AS wanted (name, text, place) \
                     WHERE (SELECT seq FROM keys WHERE agent = name AND key = text) IS NULL";
        let (agents, keys): (Vec<&str>, Vec<&str>) =
            keys.iter().map(|(agent, key)| (&**agent, &**key)).unzip();
        let lists = [agents.join("\n"), keys.join("\n")];
        let rows = self
            .connection
            .borrow_mut()
            .query(query, &lists.each_ref().map(|it| Value::Text(it)))?;
        Ok(rows.iter().map(|row| row.get::<_, i64>(0) as usize).collect())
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

    fn definition_flaws(&self) -> Result<Vec<String>> {
        structure::definition_flaws(self)
    }

    fn check_contents(&self) -> ContentCheck {
        let flaws = structure::content_flaws(self);
        Box::new(|| flaws)
    }

    fn mend_structure(&self) -> Result<()> {
        structure::mend(self)
    }

    /// The server unpacks a compressed value from its start for each chunk, so the chunks are large.
    fn read_blob(&self, sha256: &str, each: &mut EachChunk) -> Result<bool> {
        let query = format!(
            "SELECT substring(content FROM ?2::bigint::int FOR {BLOB_CHUNK_BYTES}) FROM blobs WHERE sha256 = ?1"
        );
        let mut start = 1;
        loop {
            let rows =
                self.connection.borrow_mut().query(&query, &[sha256.into(), start.into()])?;
            let Some(Value::Bytes(chunk)) = rows.first().map(|row| row.value(0)).transpose()?
            else {
                return Ok(false);
            };
            each(chunk)?;
            if (chunk.len() as u64) < BLOB_CHUNK_BYTES {
                return Ok(true);
            }
            start += BLOB_CHUNK_BYTES;
        }
    }

    fn insert_blob(&self, sha256: &str, content: &[u8]) -> Result<()> {
        let insert = "INSERT INTO blobs (sha256, content) VALUES (?1, ?2)";
        self.execute(insert, &[sha256.into(), Value::Bytes(content)])
    }

    fn mark_unscrubbed(&self, seq: u64) -> Result<()> {
        scrub::mark(self, seq)
    }

    /// Another client's rewrite takes no lock that could be seen here, so none counts as abandoned.
    fn unscrubbed(&self) -> Option<Unscrubbed> {
        self.unscrubbed_seq.get().map(|_| Unscrubbed::Pending)
    }

    fn scrub(&self) -> Result<()> {
        scrub::scrub(self)
    }

    fn set_deadline(&self, deadline: Option<Instant>) {
        self.connection.borrow_mut().deadline = deadline;
    }

    fn now(&self) -> Timestamp {
        self.now.get()
    }

    fn subscribe(&self) -> Box<dyn Subscription + '_> {
        self.is_listening.set(true);
        // If this fails, the next connection listens instead, and polling finds the commits made
        // until then.
        database::listen(&mut self.connection.borrow_mut(), &self.url);
        Box::new(waiting::Listener::new(self))
    }

    fn presence_guard(&self) -> Box<dyn PresenceGuard + '_> {
        Box::new(waiting::Rows::new(self))
    }

    fn presence(&self, agent: Option<&Agent>, most: usize) -> Vec<Presence> {
        waiting::presence(self, agent, most).unwrap_or_default()
    }
}

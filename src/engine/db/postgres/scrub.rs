//! Clearing erased content from the tables' files, and remembering that this is still to be done.
//!
//! The sequence `unscrubbed` exists from a redaction's commit until the tables have been rewritten. Its
//! start value is the redaction's event. Unlike a table, any role can ask for it even if it is not there.

use std::{
    thread,
    time::{Duration, Instant},
};

use super::database::{LOCK, Postgres};
use crate::{
    domain::error::{Code, Error, Result},
    engine::db::interface::Db,
};

/// Finds anything that would make `VACUUM FULL` keep row versions from before transaction `$1`.
/// That is an older snapshot in this database or on a standby, or an older transaction that has
/// written to any database.
const OLDER_SNAPSHOTS: &str = "SELECT FROM (\
      SELECT backend_xmin FROM pg_stat_activity \
        WHERE pid <> pg_backend_pid() AND coalesce(datname = current_database(), true) \
      UNION ALL SELECT backend_xid FROM pg_stat_activity \
      UNION ALL SELECT transaction FROM pg_prepared_xacts \
      UNION ALL SELECT xmin FROM pg_replication_slots\
    ) held (id) WHERE age(id) > age($1::xid)";
const OLD_SNAPSHOTS_LIMIT: Duration = Duration::from_secs(30);

/// A role that may not leave the mark still erases the content. It may not rewrite the tables either, so
/// it is told at once that the redaction is unfinished.
pub fn mark(db: &Postgres, seq: u64) -> Result<()> {
    db.script(&format!(
        "DO $$ BEGIN DROP SEQUENCE IF EXISTS unscrubbed; CREATE SEQUENCE unscrubbed START {seq}; \
         EXCEPTION WHEN insufficient_privilege THEN NULL; END $$"
    ))
}

pub fn scrub(db: &Postgres) -> Result<()> {
    db.begin_read()?;
    db.rollback();
    let covered = db.unscrubbed_seq.get();
    rewrite_tables(db)?;
    db.begin("READ COMMITTED", LOCK)?;
    // A redaction that came meanwhile keeps its mark.
    let unmark = match db.unscrubbed_seq.get() == covered {
        true => db.script("DROP SEQUENCE IF EXISTS unscrubbed"),
        false => Ok(()),
    };
    unmark.and_then(|()| db.connection.borrow_mut().commit()).inspect_err(|_| db.rollback())
}

/// `VACUUM FULL` keeps the rows that an older snapshot can see, so this first waits for those snapshots
/// to end. A role that may not vacuum gets only a warning, which is made an error here.
fn rewrite_tables(db: &Postgres) -> Result<()> {
    let (mut connection, started) = (db.connection.borrow_mut(), Instant::now());
    let now = connection.script_rows("SELECT pg_snapshot_xmax(pg_current_snapshot())::xid")?;
    let now = now.first().and_then(|row| row.get(0)).unwrap_or_default();
    while !connection.query_once(OLDER_SNAPSHOTS, now)?.is_empty() {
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
    connection.limit = None;
    let schema = db.url.quoted_schema();
    connection.script(&format!("VACUUM FULL {schema}.events, {schema}.blobs"))?;
    connection.take_warning().map_or(Ok(()), |warning| {
        Err(Error::new(Code::ReadOnly, warning, "Connect as the role that owns the tables."))
    })
}

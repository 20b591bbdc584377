//! The tables of a log in PostgreSQL: the shared tables translated to its types, and its own
//! indexes and triggers.

use crate::engine::db::{projection_tables, schema::TABLES};

/// What PostgreSQL needs beyond the shared tables. Statistics are off for content, because they would
/// keep samples of it after a redaction. `log` has no key, so it needs a replica identity to be updated
/// in a database that publishes its changes.
const LOG: &str = "
ALTER TABLE events ALTER body SET STATISTICS 0, ALTER metadata SET STATISTICS 0, ALTER salt SET STATISTICS 0;
ALTER TABLE blobs ALTER content SET STATISTICS 0;
ALTER TABLE log REPLICA IDENTITY FULL;

CREATE TABLE presence (agent TEXT, pid INTEGER, seen_at BIGINT NOT NULL, PRIMARY KEY (agent, pid));
";

/// One index on each line. The unique ones come with their tables, and are listed so that they can be
/// made again. Each of the others ends in `seq`, which SQLite adds implicitly.
pub const LOG_INDEXES: &str = "
CREATE UNIQUE INDEX IF NOT EXISTS events_pkey ON events (seq);
CREATE UNIQUE INDEX IF NOT EXISTS events_id_key ON events (id);
CREATE UNIQUE INDEX IF NOT EXISTS blobs_pkey ON blobs (sha256);
CREATE INDEX IF NOT EXISTS events_by_correlation_id ON events (correlation_id, seq) WHERE correlation_id IS NOT NULL;
CREATE INDEX IF NOT EXISTS events_by_to_agent ON events (to_agent, seq) WHERE to_agent IS NOT NULL;
CREATE INDEX IF NOT EXISTS events_by_from_agent ON events (from_agent, seq);
CREATE INDEX IF NOT EXISTS events_by_topic ON events (topic, seq) WHERE topic IS NOT NULL;
CREATE INDEX IF NOT EXISTS events_by_stream ON events (stream, seq);
CREATE INDEX IF NOT EXISTS events_by_type ON events (type, seq);
CREATE INDEX IF NOT EXISTS events_by_room ON events (room, seq);
CREATE INDEX IF NOT EXISTS events_by_status ON events (status, seq) WHERE status IS NOT NULL;
";

/// The body of the function `only_erase`, which keeps the log append-only.
pub const ONLY_ERASE: &str = "
DECLARE erased events;
BEGIN
  IF TG_TABLE_NAME = 'events' AND TG_OP = 'UPDATE' THEN
    erased := OLD; erased.body := ''; erased.metadata := '{}'; erased.salt := NULL;
    IF NEW IS NOT DISTINCT FROM erased AND OLD.id IN (SELECT target FROM redactions) THEN RETURN NEW; END IF;
  ELSIF TG_TABLE_NAME = 'blobs' AND TG_OP = 'DELETE' THEN
    IF OLD.sha256 IN (SELECT target FROM redactions) THEN RETURN OLD; END IF;
  END IF;
  RAISE 'the log is append-only';
END ";

/// The triggers that call `only_erase`: each one's table, its name and when it fires.
pub const TRIGGERS: [[&str; 3]; 4] = [
    ["events", "rows_stay", "UPDATE OR DELETE ON events FOR EACH ROW"],
    ["blobs", "rows_stay", "UPDATE OR DELETE ON blobs FOR EACH ROW"],
    ["events", "table_stays", "TRUNCATE ON events"],
    ["blobs", "table_stays", "TRUNCATE ON blobs"],
];

pub const PROJECTION_INDEXES: &str = "
CREATE INDEX IF NOT EXISTS tasks_by_state ON tasks (state, number);
CREATE INDEX IF NOT EXISTS tasks_on_offer ON tasks (offer, priority DESC, number) WHERE offer IS NOT NULL;
CREATE INDEX IF NOT EXISTS tasks_in_queue ON tasks (project, number) WHERE kind = 'queue_entry' AND state = 'open';
CREATE INDEX IF NOT EXISTS tasks_in_inbox ON tasks (inbox, priority DESC, number) WHERE inbox IS NOT NULL;
CREATE INDEX IF NOT EXISTS tasks_by_deadline ON tasks (expires_at, number) WHERE expires_at IS NOT NULL;
";

/// Gives every role the rights on the newer tables that it has on `tasks`. Otherwise an upgrade
/// would lock out all but the tables' owner.
const COPY_GRANTS: &str = "
DO $$ DECLARE granted record; BEGIN
  FOR granted IN SELECT grantee, privilege_type FROM pg_class, aclexplode(relacl)
                 WHERE pg_class.oid = 'tasks'::regclass LOOP
    EXECUTE format('GRANT %s ON listings, copies TO %s', granted.privilege_type,
      CASE granted.grantee WHEN 0 THEN 'PUBLIC' ELSE granted.grantee::regrole::text END);
  END LOOP;
END $$;
";

pub fn whole() -> String {
    [
        &translated(TABLES),
        &projections("TABLE", projection_tables::FIRST_VERSION),
        PROJECTION_INDEXES,
        LOG,
        LOG_INDEXES,
        &guards(),
    ]
    .concat()
}

/// The statements that create the triggers, or replace them.
pub fn guards() -> String {
    let trigger = |[table, name, when]: [&str; 3]| {
        format!(
            "DROP TRIGGER IF EXISTS {name} ON {table}; \
             CREATE TRIGGER {name} BEFORE {when} EXECUTE FUNCTION only_erase();"
        )
    };
    format!(
        "CREATE OR REPLACE FUNCTION only_erase() RETURNS trigger LANGUAGE plpgsql \
         SET search_path FROM CURRENT AS $${ONLY_ERASE}$$; {}",
        TRIGGERS.map(trigger).concat()
    )
}

/// The statements that create the projections. `kind`, such as `TEMP TABLE`, goes between `CREATE`
/// and each table's name.
pub fn projections(kind: &str, version: u64) -> String {
    translated(&projection_tables::definitions(kind, version))
}

/// The statements that give `tasks` the columns of a later version, and record that version.
pub fn migration(version: u64) -> String {
    let added = projection_tables::task_columns(version)
        .filter(|column| column.since > projection_tables::FIRST_VERSION)
        .map(|it| {
            format!("ALTER TABLE tasks ADD COLUMN IF NOT EXISTS {} {};", it.name, it.sql_type)
        });
    let record = format!(
        "CREATE SEQUENCE IF NOT EXISTS projection_version; ALTER SEQUENCE projection_version START {version};"
    );
    let grants = if version >= projection_tables::PARTIES_VERSION { COPY_GRANTS } else { "" };
    translated(&added.collect::<String>()) + grants + &record
}

/// Translates SQLite's column types. Text is sorted by its bytes, as in SQLite. A body is stored as
/// bytes, since PostgreSQL's text cannot hold a NUL.
fn translated(tables: &str) -> String {
    [
        ("body TEXT", "body BLOB"),
        (" BLOB", " BYTEA"),
        (" INTEGER", " BIGINT"),
        (" TEXT", " TEXT COLLATE \"C\""),
        (" WITHOUT ROWID", ""),
    ]
    .iter()
    .fold(tables.to_owned(), |tables, (sqlite, postgres)| tables.replace(sqlite, postgres))
}

//! The tables of a log, in SQLite's dialect of SQL.

/// The tables that both databases have. `log`, `events` and `blobs` hold the log itself.
pub const TABLES: &str = "
CREATE TABLE log (
  id TEXT NOT NULL,
  format INTEGER NOT NULL,
  effects TEXT NOT NULL,
  seq INTEGER NOT NULL,
  hash TEXT NOT NULL,
  written_at INTEGER NOT NULL,
  ordered_after INTEGER NOT NULL
);

CREATE TABLE events (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  type TEXT NOT NULL,
  stream TEXT NOT NULL,
  room TEXT NOT NULL,
  topic TEXT,
  from_agent TEXT NOT NULL,
  to_agent TEXT,
  correlation_id TEXT,
  branch TEXT,
  base_commit TEXT,
  status TEXT,
  artifact_ids TEXT,
  created_at INTEGER NOT NULL,
  effect TEXT,
  detail TEXT NOT NULL,
  hash TEXT NOT NULL,
  content_sha256 TEXT NOT NULL,
  salt TEXT,
  metadata TEXT NOT NULL,
  body TEXT NOT NULL
);

CREATE TABLE blobs (sha256 TEXT PRIMARY KEY NOT NULL, content BLOB NOT NULL);

CREATE TABLE tokens (
  id TEXT PRIMARY KEY NOT NULL,
  sha256 TEXT NOT NULL UNIQUE,
  agent TEXT NOT NULL,
  role TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  revoked_at INTEGER
);
CREATE INDEX tokens_revoked ON tokens (id) WHERE revoked_at > 0;
";

pub const CORRELATION_INDEX: &str = "
CREATE INDEX events_by_correlation_id ON events (correlation_id) WHERE correlation_id IS NOT NULL;
";

/// SQLite's other indexes, and the triggers that keep the log append-only. Each index on `events`
/// implicitly ends in `seq`, because SQLite adds the row id.
pub const GUARDS: &str = "
CREATE INDEX events_by_to_agent ON events (to_agent) WHERE to_agent IS NOT NULL;
CREATE INDEX events_by_from_agent ON events (from_agent);
CREATE INDEX events_by_topic ON events (topic) WHERE topic IS NOT NULL;
CREATE INDEX events_by_stream ON events (stream);
CREATE INDEX events_by_type ON events (type);
CREATE INDEX events_by_room ON events (room);
CREATE INDEX events_by_status ON events (status) WHERE status IS NOT NULL;

CREATE TRIGGER events_stay BEFORE DELETE ON events
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TRIGGER envelopes_never_change BEFORE UPDATE OF seq, id, type, stream, room, topic, from_agent,
  to_agent, correlation_id, branch, base_commit, status, artifact_ids, created_at, effect, detail, hash,
  content_sha256 ON events
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TRIGGER content_is_only_erased BEFORE UPDATE ON events
WHEN (NEW.seq, NEW.body, NEW.metadata, NEW.salt) IS NOT (OLD.seq, '', '{}', NULL)
  OR OLD.id NOT IN (SELECT target FROM redactions)
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
-- INSERT OR REPLACE would delete a row without firing the trigger above.
CREATE TRIGGER events_go_last BEFORE INSERT ON events
WHEN NEW.seq IS NOT coalesce((SELECT max(seq) FROM events), 0) + 1
  OR EXISTS (SELECT 1 FROM events WHERE id = NEW.id)
BEGIN SELECT RAISE(FAIL, 'the log is append-only'); END;
CREATE TRIGGER blobs_stay BEFORE DELETE ON blobs
WHEN OLD.sha256 NOT IN (SELECT target FROM redactions)
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TRIGGER blobs_never_change BEFORE UPDATE ON blobs
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TRIGGER blobs_are_new BEFORE INSERT ON blobs
WHEN EXISTS (SELECT 1 FROM blobs WHERE sha256 = NEW.sha256 OR rowid = NEW.rowid)
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
";

pub const PROJECTION_INDEXES: &str = "
CREATE INDEX tasks_by_state ON tasks (state);
CREATE INDEX tasks_on_offer ON tasks (offer, priority DESC) WHERE offer IS NOT NULL;
CREATE INDEX tasks_in_queue ON tasks (project) WHERE kind = 'queue_entry' AND state = 'open';
CREATE INDEX tasks_in_inbox ON tasks (inbox, priority DESC) WHERE inbox IS NOT NULL;
CREATE INDEX tasks_by_deadline ON tasks (expires_at) WHERE expires_at IS NOT NULL;
";

/// `TABLES` with `ON CONFLICT FAIL` on every constraint. With the default, ABORT, an insert would
/// first copy every page that it touches. Constraints are checked before a row is written, so for a
/// single row FAIL has the same effect.
pub fn sqlite_tables() -> String {
    ["NOT NULL", "UNIQUE", "PRIMARY KEY"].iter().fold(TABLES.to_owned(), |tables, constraint| {
        tables.replace(constraint, &format!("{constraint} ON CONFLICT FAIL"))
    })
}

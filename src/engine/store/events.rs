//! Reading and inserting rows of `events`.

use std::{ops::ControlFlow, sync::LazyLock};

use super::{
    reader::Reader,
    sql::{self, Columns, Page, texts},
    writer::Writer,
};
use crate::{
    domain::{
        Agent, ArtifactId, CommitId, Event, EventId, EventType, JsonObject, Name, NextStep, Seal,
        TaskId,
        error::{Code, Error, Result},
        phrase::{option, phrase},
    },
    engine::db::{Row, Value},
};

const COLUMNS: &str = "seq, id, type, stream, room, topic, from_agent, to_agent, correlation_id, \
                       branch, base_commit, status, artifact_ids, created_at, effect, detail, \
                       hash, content_sha256, salt, metadata, body";

const PROGRESS_EVERY: u64 = 4096;

/// Ids hold no control characters, so a line break can separate them.
const ID_SEPARATOR: &str = "\n";

impl Reader<'_> {
    /// An event that a projection points to.
    pub fn event_at(&self, seq: u64) -> Result<Event> {
        let query = format!("SELECT {COLUMNS} FROM events WHERE seq = ?1");
        sql::one(self.db, &query, &[seq.into()], read_event)?.ok_or_else(|| missing(seq))
    }

    pub(super) fn body_at(&self, seq: u64) -> Result<String> {
        sql::one(self.db, "SELECT body FROM events WHERE seq = ?1", &[seq.into()], |row| {
            row.string(0)
        })?
        .ok_or_else(|| missing(seq))
    }

    pub(super) fn body_and_detail_at(&self, seq: u64) -> Result<(String, String)> {
        let query = "SELECT body, detail FROM events WHERE seq = ?1";
        sql::one(self.db, query, &[seq.into()], |row| Ok((row.string(0)?, row.string(1)?)))?
            .ok_or_else(|| missing(seq))
    }

    /// The `seq` of the event that a caller names.
    pub fn seq_of(&self, id: &EventId) -> Result<u64> {
        let query = "SELECT seq FROM events WHERE id = ?1";
        sql::one(self.db, query, &[Value::Text(id)], |row| row.number(0))?.ok_or_else(|| {
            Error::new(
                Code::NotFound,
                format!("event '{id}' is not in this log"),
                phrase![
                    "Check ",
                    option("store"),
                    ", and find event ids with ",
                    NextStep::ListNewestEvents,
                    "."
                ],
            )
        })
    }

    /// The `seq` of a cursor's event, or 0 if there is no cursor.
    pub fn seq_after(&self, cursor: Option<&EventId>) -> Result<u64> {
        cursor.map_or(Ok(0), |id| self.seq_of(id))
    }

    /// The id of the newest event.
    pub fn tip(&self) -> Result<Option<EventId>> {
        let query = "SELECT id FROM events ORDER BY seq DESC LIMIT 1";
        sql::one(self.db, query, &[], |row| row.text(0).map(EventId::trusted))
    }

    /// The messages and notices that `agent` has not marked as read, after the event `after`.
    pub fn unread(&self, agent: &Agent, after: u64, limit: usize) -> Result<Page<Event>> {
        let query = "SELECT seq FROM unread WHERE agent = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3";
        let params = [Value::Text(agent), after.into(), (limit as u64 + 1).into()];
        self.page_of_events(sql::all(self.db, query, &params, |row| row.number(0))?, limit)
    }

    /// Calls `each` for every row after the event `after`, in order. It gets the row's `seq`, and
    /// the event or the error from reading it.
    pub fn scan_events(
        &self,
        after: Option<u64>,
        each: impl FnMut(u64, Result<Event>) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        self.scan_columns(COLUMNS, after, each)
    }

    /// Like `scan_events` from the start, but reads only what a projection may depend on. The body,
    /// the metadata and the hashes are left empty.
    pub(super) fn scan_envelopes(
        &self,
        each: impl FnMut(u64, Result<Event>) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        self.scan_columns(&envelope_columns(), None, each)
    }

    fn scan_columns(
        &self,
        columns: &str,
        after: Option<u64>,
        mut each: impl FnMut(u64, Result<Event>) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let query = format!("SELECT {columns} FROM events WHERE seq > ?1 ORDER BY seq");
        self.db.scan(&query, &[after.map_or(Value::Int(i64::MIN), Value::from)], &mut |row| {
            let seq = row.number(0).unwrap_or(0);
            if let Some(progress) = self.progress
                && seq.is_multiple_of(PROGRESS_EVERY)
            {
                progress(seq, self.head.last.seq);
            }
            each(seq, read_event(row))
        })
    }

    /// Like `scan_envelopes`, for the events that have this correlation id.
    pub(super) fn scan_correlated(
        &self,
        id: &str,
        mut each: impl FnMut(Event) -> Result<()>,
    ) -> Result<()> {
        let columns = envelope_columns();
        let query = format!(
            "SELECT {columns} FROM events WHERE correlation_id = ?1 AND seq <= ?2 ORDER BY seq"
        );
        self.db.query(&query, &[id.into(), self.head.last.seq.into()], &mut |row| {
            each(read_event(row)?).map(ControlFlow::Continue)
        })
    }

    /// Who wrote the first event that has this correlation id.
    pub fn first_writer_of(&self, id: &TaskId) -> Result<Option<Agent>> {
        let query = "SELECT from_agent FROM events WHERE correlation_id = ?1 ORDER BY seq LIMIT 1";
        sql::one(self.db, query, &[Value::Text(id)], |row| row.text(0).map(Agent::trusted))
    }

    pub fn has_event(&self, id: &EventId) -> Result<bool> {
        Ok(sql::one(self.db, "SELECT seq FROM events WHERE id = ?1", &[Value::Text(id)], |_| {
            Ok(())
        })?
        .is_some())
    }

    pub(super) fn page_of_events(&self, seqs: Vec<u64>, limit: usize) -> Result<Page<Event>> {
        let mut page = Page::new(limit);
        for seq in seqs {
            let event = self.event_at(seq)?;
            let size_bytes = event.size_bytes();
            if page.offer(event, size_bytes).is_break() {
                break;
            }
        }
        Ok(page)
    }
}

fn envelope_columns() -> String {
    COLUMNS.replace("hash, content_sha256, salt, metadata, body", "'', '', '', '{}', ''")
}

fn read_event(row: &dyn Row) -> Result<Event> {
    let object = |column| {
        JsonObject::stored(row.string(column)?).ok_or_else(|| sql::wrong_type("a JSON object"))
    };

    let artifact_ids = row.maybe_text(12)?.into_iter().flat_map(|ids| ids.split(ID_SEPARATOR));
    let salt = row.maybe_text(18)?.map(str::to_owned);
    Ok(Event {
        seq: row.number(0)?,
        id: EventId::trusted(row.text(1)?),
        kind: EventType::trusted(row.text(2)?),
        stream: Name::trusted(row.text(3)?),
        room: Name::trusted(row.text(4)?),
        topic: row.maybe_text(5)?.map(Name::trusted),
        from_agent: Agent::trusted(row.text(6)?),
        to_agent: row.maybe_text(7)?.map(Agent::trusted),
        correlation_id: row.maybe_text(8)?.map(TaskId::trusted),
        branch: row.maybe_text(9)?.map(Name::trusted),
        base_commit: row.maybe_text(10)?.map(CommitId::trusted),
        status: row.maybe_text(11)?.map(str::to_owned),
        artifact_ids: artifact_ids.map(ArtifactId::trusted).collect(),
        created_at: row.time(13)?,
        effect: row.maybe_text(14)?.map(str::to_owned),
        detail: object(15)?,
        hash: row.string(16)?,
        redacted: salt.is_none(),
        checksum: None,
        seal: Seal { content_sha256: row.string(17)?, salt },
        metadata: object(19)?,
        body: row.string(20)?,
    })
}

fn missing(seq: u64) -> Error {
    Error::damaged(format!("event {seq} is missing"))
}

impl Writer<'_> {
    /// Refuses to append after a gap, or in the middle of the log.
    fn check_head_is_last(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.is_head_checked, true) {
            return Ok(());
        }
        let query = "SELECT seq FROM events ORDER BY seq DESC LIMIT 1";
        let last = sql::one(self.reader.db, query, &[], |row| row.number(0))?.unwrap_or(0);
        match self.head.last.seq {
            head if head == last => Ok(()),
            head => Err(Error::damaged(format!(
                "its events end at {last}, and its head row says {head}"
            ))),
        }
    }

    pub(super) fn insert_event(&mut self, event: &Event) -> Result<()> {
        static INSERT: LazyLock<String> =
            LazyLock::new(|| sql::insert("events", COLUMNS.split(", ")));
        self.check_head_is_last()?;
        self.writes += 1;
        self.is_changed = true;
        let artifact_ids = texts(&event.artifact_ids).collect::<Vec<_>>().join(ID_SEPARATOR);
        self.db.execute(
            &INSERT,
            &[
                event.seq.into(),
                Value::Text(&event.id),
                Value::Text(&event.kind),
                Value::Text(&event.stream),
                Value::Text(&event.room),
                event.topic.as_deref().into(),
                Value::Text(&event.from_agent),
                event.to_agent.as_deref().into(),
                event.correlation_id.as_deref().into(),
                event.branch.as_deref().into(),
                event.base_commit.as_deref().into(),
                event.status.as_deref().into(),
                (!artifact_ids.is_empty()).then_some(&*artifact_ids).into(),
                event.created_at.into(),
                event.effect.as_deref().into(),
                event.detail.text().into(),
                Value::Text(&event.hash),
                Value::Text(&event.seal.content_sha256),
                event.seal.salt.as_deref().into(),
                event.metadata.text().into(),
                Value::Text(&event.body),
            ],
        )
    }
}

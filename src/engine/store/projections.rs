//! Keeping the projections in step with the log, one event at a time.

use std::{collections::BTreeMap, ops::ControlFlow};

use super::{
    Store,
    sql::{self, Columns},
};
use crate::{
    domain::{
        Detail, Effect, Event, Task,
        error::{Code, Error, Result},
        evolve,
    },
    engine::db::Value,
};

/// How many tasks a pass over the log holds in memory, to write each once and not for every event.
const HELD_TASKS: usize = 8192;

/// Each projection: its table, its key, its other columns, and the event that a row comes from.
const TABLES: [[&str; 4]; 7] = [
    [
        "tasks",
        "number",
        "id state project requester addressee archived priority offer inbox turn_seq expires_at request_seq kind holder last_seq record",
        "request_seq",
    ],
    ["needs", "need task", "", "(SELECT request_seq FROM tasks WHERE number = task)"],
    ["entries", "seq", "kind id chain status", "seq"],
    ["artifacts", "id", "sha256 seq", "seq"],
    ["unread", "agent seq", "", "seq"],
    ["keys", "agent key", "seq", "seq"],
    ["redactions", "target", "seq", "seq"],
];

/// Folds events into the projections. The write path, `rebuild`, `import` and `verify` all use it.
#[derive(Default)]
pub struct Projector {
    tasks: BTreeMap<u64, Box<Task>>,
}

impl Projector {
    pub fn fold(&mut self, store: &Store, event: &Event, detail: &Detail) -> Result<()> {
        if let Some(number) = detail.task {
            let before = match self.tasks.remove(&number) {
                None => store.task_numbered(number)?,
                held => held.map(|task| *task),
            };
            // A closed task seldom has another event, so it is written while it is still at hand.
            match evolve(before, event, detail)? {
                task if task.state.is_final() => store.project_task(&task)?,
                task => drop(self.tasks.insert(number, Box::new(task))),
            }
        }
        if self.tasks.len() > HELD_TASKS {
            self.tasks.pop_first().iter().try_for_each(|(_, task)| store.project_task(task))?;
        }
        store.project_lookups(event, detail)
    }

    pub fn flush(self, store: &Store) -> Result<()> {
        self.tasks.values().try_for_each(|task| store.project_task(task))
    }
}

impl Store<'_> {
    /// Makes the projections again from the log alone.
    pub fn rebuild(&mut self) -> Result<()> {
        self.head.changed = true;
        self.db.reset_projections()?;
        self.project_until(u64::MAX).and_then(|()| self.db.index_projections())
    }

    /// Sends what is projected from here on to empty tables that end with this transaction, and
    /// returns a way to compare those with the stored ones: it names each that differs, and the
    /// first event that the difference comes from.
    pub fn shadow(&self) -> Result<impl Fn() -> Result<Vec<(&'static str, u64)>>> {
        let stored = self.db.shadow_projections()?;
        Ok(move || {
            let mut differences = Vec::new();
            for table in &TABLES {
                match self.first_difference(&stored, table) {
                    Ok(seq) => differences.extend(seq.map(|seq| (table[0], seq))),
                    // A table that cannot be read differs from the start, and may have ended the transaction.
                    Err(cause) if cause.code == Code::Damaged => {
                        differences.push((table[0], self.head.last.seq.min(1)));
                        break;
                    }
                    Err(fault) => return Err(fault),
                }
            }
            Ok(differences)
        })
    }

    pub(super) fn project_until(&self, last_seq: u64) -> Result<()> {
        let (mut projector, mut expected) = (Projector::default(), 1..);
        self.scan_envelopes(|seq, event| {
            if seq > last_seq {
                return Ok(ControlFlow::Break(()));
            }
            if let Some(missing) = expected.next().filter(|expected| *expected != seq) {
                return Err(Error::damaged(format!("event {missing} is missing")));
            }
            let event = event?;
            projector.fold(self, &event, &event.parse_detail()?).map(ControlFlow::Continue)
        })?;
        projector.flush(self)
    }

    fn first_difference(
        &self,
        stored: &str,
        [table, key, others, seq]: &[&str; 4],
    ) -> Result<Option<u64>> {
        let same = |columns: &str, operator: &str| -> Vec<String> {
            columns
                .split_whitespace()
                .map(|column| format!("b.{column} {operator} a.{column}"))
                .collect()
        };
        let first = |a: &str, b: &str, terms: Vec<String>| {
            let terms = terms.join(" AND ");
            let query = format!(
                "SELECT {seq} FROM {a}{table} a WHERE NOT EXISTS (SELECT 1 FROM {b}{table} b WHERE {terms}) LIMIT 1"
            );
            sql::one(self.db, &query, &[], |row| Ok(row.number(0).unwrap_or(self.head.last.seq)))
        };
        let count = |place: &str| {
            sql::one(self.db, &format!("SELECT count(*) FROM {place}{table}"), &[], |row| {
                row.number(0)
            })
        };
        match first("", stored, [same(key, "="), same(others, "IS NOT DISTINCT FROM")].concat())? {
            None if count("")? != count(stored)? => first(stored, "", same(key, "=")),
            found => Ok(found),
        }
    }

    fn project_task(&self, task: &Task) -> Result<()> {
        self.save_task(task).and_then(|()| self.project_needs(task))
    }

    fn project_lookups(&self, event: &Event, detail: &Detail) -> Result<()> {
        let (writer, seq) = (Value::Text(&event.from_agent), event.seq.into());
        for artifact in &detail.artifacts {
            let first_mention = "INSERT INTO artifacts VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
            self.db.execute(
                first_mention,
                &[Value::Text(&artifact.id), Value::Text(&artifact.sha256), seq],
            )?;
        }
        if let Some(entry) = &detail.entry {
            self.project_item(event, entry)?;
        }
        if let Some(erased) = &detail.erased {
            for target in erased.event.as_deref().into_iter().chain(sql::texts(&erased.sha256)) {
                let latest = "INSERT INTO redactions VALUES (?1, ?2) ON CONFLICT (target) DO UPDATE SET seq = ?2";
                self.db.execute(latest, &[target.into(), seq])?;
            }
        }
        if let Some(key) = &detail.key {
            self.db.execute(
                "INSERT INTO keys VALUES (?1, ?2, ?3)",
                &[writer, Value::Text(key), seq],
            )?;
        }
        let is_notice =
            event.known_effect().is_some_and(|effect| Effect::NOTICES.contains(&effect));
        if let Some(reader) = event.to_agent.as_ref().filter(|agent| !agent.is_everyone())
            && (event.effect.is_none() || is_notice)
        {
            self.db.execute("INSERT INTO unread VALUES (?1, ?2)", &[Value::Text(reader), seq])?;
        }
        if let Some([first, last]) = detail.read {
            self.db.execute(
                "DELETE FROM unread WHERE agent = ?1 AND seq BETWEEN ?2 AND ?3",
                &[writer, first.into(), last.into()],
            )?;
        }
        Ok(())
    }
}

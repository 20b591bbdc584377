//! Keeping the projections in step with the log, one event at a time.

use std::{collections::BTreeMap, sync::OnceLock};

use super::{listings, reader::Reader, sql, writer::Writer};
use crate::{
    domain::{
        Detail, Effect, Event, NamedItem, State, Task, error::Result, evolve, task_field::TaskField,
    },
    engine::db::{
        Db, Value,
        projection_tables::{NEWEST_VERSION, task_columns},
    },
};

/// How many tasks a pass over the log keeps in memory, so that it writes each task once and not
/// after every event.
const HELD_TASKS: usize = 8192;

/// The tables that a projector fills: the stored ones, or the temporary ones of `verify`.
pub struct Projections<'a> {
    pub(super) reader: &'a Reader<'a>,
    pub(super) db: &'a dyn Db,
}

/// Folds events into the projections. The write path, `rebuild`, `import` and `verify` all use it.
#[derive(Default)]
pub struct Projector {
    tasks: BTreeMap<u64, Box<Held>>,
}

struct Held {
    task: Task,
    /// Whether the table has a row for it already.
    has_row: bool,
}

impl Writer<'_> {
    pub fn projections(&self) -> Projections<'_> {
        Projections { reader: &self.reader, db: self.db }
    }
}

impl Projector {
    /// Returns the state that the event's task was in before it, if there was one.
    pub fn fold(
        &mut self,
        tables: &Projections,
        event: &Event,
        detail: &Detail,
    ) -> Result<Option<State>> {
        let mut state_before = None;
        if let Some(number) = detail.task {
            let (has_row, before) = match self.tasks.remove(&number) {
                Some(held) => (held.has_row, Some(held.task)),
                None => {
                    tables.reader.task_numbered(number).map(|found| (found.is_some(), found))?
                }
            };
            if let Some(task) =
                before.as_ref().filter(|_| detail.edited.contains(&TaskField::Needs))
            {
                tables.forget_needs(task)?;
            }
            state_before = before.as_ref().map(|task| task.state);
            // A closed task seldom has another event, so it is written at once.
            match (Held { task: evolve(before, event, detail)?, has_row }) {
                held if held.task.state.is_final() => tables.save_task(&held)?,
                held => drop(self.tasks.insert(number, Box::new(held))),
            }
        }
        if self.tasks.len() > HELD_TASKS
            && let Some((_, oldest)) = self.tasks.pop_first()
        {
            tables.save_task(&oldest)?;
        }
        tables.save_lookups(event, detail).map(|()| state_before)
    }

    /// Writes the tasks that are held in memory.
    pub fn flush(&mut self, tables: &Projections) -> Result<()> {
        std::mem::take(&mut self.tasks).values().try_for_each(|held| tables.save_task(held))
    }
}

impl Projections<'_> {
    fn save_task(&self, Held { task, has_row }: &Held) -> Result<()> {
        let version = self.reader.head.projection_version;
        let record = serde_json::to_string(task).expect("a task serialises");
        let row: Vec<_> = task_columns(version).map(|it| (it.value)(task, &record)).collect();
        let [insert, update] = task_statements(version);
        self.db.execute(if *has_row { update } else { insert }, &row)?;
        self.reader.remember_task(Some(task));
        if task.has_more_parties() || task.edited_seq.is_some() {
            listings::save(self.db, task)?;
        }

        let sql = "INSERT INTO needs (need, task) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
        task.needs
            .iter()
            .try_for_each(|need| self.db.execute(sql, &[Value::Text(need), task.number.into()]))
    }

    fn forget_needs(&self, task: &Task) -> Result<()> {
        let sql = "DELETE FROM needs WHERE need = ?1 AND task = ?2";
        task.needs
            .iter()
            .try_for_each(|need| self.db.execute(sql, &[Value::Text(need), task.number.into()]))
    }

    fn save_item(
        &self,
        event: &Event,
        NamedItem { kind, id, saved, .. }: &NamedItem,
    ) -> Result<()> {
        let (kind, id) = (kind.as_str().into(), Value::Text(id));
        self.db.execute("DELETE FROM entries WHERE kind = ?1 AND id = ?2", &[kind, id])?;
        if event.known_effect() == Some(Effect::Removed) {
            return Ok(());
        }
        let chain = saved.as_ref().and_then(|saved| saved.chain_id.as_deref());
        let status = saved.as_ref().map(|saved| saved.status.as_str());
        self.db.execute(
            "INSERT INTO entries (seq, kind, id, chain, status) VALUES (?1, ?2, ?3, ?4, ?5)",
            &[event.seq.into(), kind, id, chain.into(), status.into()],
        )
    }

    fn save_lookups(&self, event: &Event, detail: &Detail) -> Result<()> {
        let (writer, seq) = (Value::Text(&event.from_agent), event.seq.into());
        for artifact in &detail.artifacts {
            let first_mention = "INSERT INTO artifacts (id, sha256, seq) VALUES (?1, ?2, ?3) \
                                 ON CONFLICT DO NOTHING";
            self.db.execute(
                first_mention,
                &[Value::Text(&artifact.id), Value::Text(&artifact.sha256), seq],
            )?;
        }
        if let Some(item) = &detail.entry {
            self.save_item(event, item)?;
        }
        if let Some(erased) = &detail.erased {
            for target in erased.event.as_deref().into_iter().chain(sql::texts(&erased.sha256)) {
                let latest = "INSERT INTO redactions (target, seq) VALUES (?1, ?2) \
                              ON CONFLICT (target) DO UPDATE SET seq = ?2";
                self.db.execute(latest, &[target.into(), seq])?;
            }
        }
        if let Some(key) = &detail.key {
            let sql = "INSERT INTO keys (agent, key, seq) VALUES (?1, ?2, ?3)";
            self.db.execute(sql, &[writer, Value::Text(key), seq])?;
        }
        for recipient in &detail.also_to {
            let sql = "INSERT INTO copies (agent, seq) VALUES (?1, ?2)";
            self.db.execute(sql, &[Value::Text(recipient), seq])?;
        }
        for recipient in event.message_for(detail) {
            let sql = "INSERT INTO unread (agent, seq) VALUES (?1, ?2)";
            self.db.execute(sql, &[Value::Text(recipient), seq])?;
        }
        if let Some([first, last]) = detail.read {
            let sql = "DELETE FROM unread WHERE agent = ?1 AND seq BETWEEN ?2 AND ?3";
            self.db.execute(sql, &[writer, first.into(), last.into()])?;
        }
        Ok(())
    }
}

/// The statements that insert and update a task's whole row. They take the same parameters. One upsert
/// would do for both, but SQLite first copies every page that an upsert touches.
fn task_statements(version: u64) -> &'static [String; 2] {
    const VERSIONS: usize = NEWEST_VERSION as usize;
    static STATEMENTS: [OnceLock<[String; 2]>; VERSIONS] = [const { OnceLock::new() }; VERSIONS];
    STATEMENTS[version as usize - 1].get_or_init(|| {
        let names = || task_columns(version).map(|column| column.name);
        // Setting a column rewrites its indexes, so the two that identify the task are only compared.
        let (same, changes): (Vec<_>, Vec<_>) = (1..)
            .zip(names())
            .map(|(place, name)| format!("{name} = ?{place}"))
            .partition(|term| term.starts_with("number ") || term.starts_with("id "));
        let update =
            format!("UPDATE tasks SET {} WHERE {}", changes.join(", "), same.join(" AND "));
        [sql::insert("tasks", names()), update]
    })
}

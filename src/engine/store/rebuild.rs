//! Rebuilding the projections from the log, either to replace the stored ones or to check them.

use std::ops::ControlFlow;

use super::{
    head_replay::HeadReplay,
    projections::{Projections, Projector},
    reader::Reader,
    sql::{self, Columns},
    writer::Writer,
};
use crate::{
    domain::{
        Detail, Event,
        error::{Code, Error, Result},
    },
    engine::db::{
        ContentCheck,
        projection_tables::{self, Table},
    },
};

/// Empty tables that stand in for the projections until this transaction ends.
pub struct Shadow<'a> {
    pub tables: Projections<'a>,
    /// The prefix that makes a table's name refer to the stored table.
    stored: String,
}

impl Writer<'_> {
    /// Rebuilds all that follows from the events: the projections, the head row's account of the events,
    /// and any index or trigger that is not as it should be.
    pub fn rebuild_all(&mut self) -> Result<()> {
        let (contents, mut head) = (self.db.check_contents(), HeadReplay::new(&self.head));
        self.rebuild(|event, detail| head.add(event, detail))?;
        let mended = head.mend(&self.head, self.clock);
        // A wrong format gave the projections the wrong version.
        if std::mem::replace(&mut self.reader.head, mended).format != self.head.format {
            self.rebuild(|_, _| ())?;
        }
        self.reader.head.projection_version = projection_tables::version_for(self.head.format);
        if self.head_rows()? > 1 {
            let one_row = "INSERT INTO log VALUES (?1, 0, '', 0, '', 0, 0)";
            self.db.execute("DELETE FROM log", &[])?;
            self.db.execute(one_row, &[(&*self.head.log_id).into()])?;
        }
        // Making every index again takes as long as all the rest, so it is done only if needed.
        if !contents()?.is_empty() || !self.db.definition_flaws()?.is_empty() {
            self.db.mend_structure().map_err(beyond_mending)?;
        }
        Ok(())
    }

    /// Rebuilds the projections by replaying the log, at the version that the log's format calls for.
    fn rebuild(&mut self, mut each: impl FnMut(&Event, &Detail)) -> Result<()> {
        let version = projection_tables::version_for(self.head.format);
        (self.is_changed, self.reader.head.projection_version) = (true, version);
        self.db.reset_projections(version).map_err(beyond_mending)?;
        self.remember_task(None);
        let (tables, mut projector, mut expected) = (self.projections(), Projector::default(), 0);
        self.scan_envelopes(|seq, event| {
            expected += 1;
            if seq != expected {
                return Err(Error::damaged(format!("event {expected} is missing")));
            }
            let event = event?;
            let detail = event.understood_detail()?;
            each(&event, &detail);
            projector.fold(&tables, &event, &detail).map(|_| ControlFlow::Continue(()))
        })?;
        projector.flush(&tables)?;
        self.db.index_projections()
    }

    /// Rebuilds the projections if their version is behind.
    pub fn update_projections(&mut self) -> Result<()> {
        if self.head.projection_version < projection_tables::version_for(self.head.format) {
            self.rebuild(|_, _| ())?;
        }
        Ok(())
    }
}

impl Reader<'_> {
    /// Names each index or trigger that is missing or has been changed. This reads no rows.
    pub fn definition_flaws(&self) -> Result<Vec<String>> {
        self.db.definition_flaws()
    }

    /// Starts comparing every index with its table.
    pub fn check_contents(&self) -> ContentCheck {
        self.db.check_contents()
    }

    /// From here on, this transaction's queries see the shadow's tables and not the stored ones.
    pub fn shadow(&self) -> Result<Shadow<'_>> {
        let (db, stored) = self.db.shadow_projections(self.head.projection_version)?;
        Ok(Shadow { tables: Projections { reader: self, db }, stored })
    }
}

/// A table or an index whose pages are broken cannot even be dropped. The events may still be whole.
fn beyond_mending(error: Error) -> Error {
    let hint = "Its pages cannot be mended in place. If the log's events verify, export them, and import the \
                export into a new store. Otherwise restore a backup.";
    if error.code == Code::Damaged { Error { hint: hint.into(), ..error } } else { error }
}

impl Shadow<'_> {
    /// Each stored table that differs from its shadow, with the event at which it differs.
    pub fn differences(&self) -> Result<Vec<(&'static str, u64)>> {
        let (head, mut differences) = (&self.tables.reader.head, Vec::new());
        for table in projection_tables::tables(head.projection_version) {
            match self.first_difference(&table) {
                Ok(seq) => differences.extend(seq.map(|seq| (table.name, seq))),
                // An unreadable table is reported at the first event. The failed query may have
                // ended the transaction, so no more tables are compared.
                Err(cause) if cause.code == Code::Damaged => {
                    differences.push((table.name, head.last.seq.min(1)));
                    break;
                }
                Err(fault) => return Err(fault),
            }
        }
        Ok(differences)
    }

    fn first_difference(
        &self,
        Table { name, columns, key, origin, .. }: &Table,
    ) -> Result<Option<u64>> {
        let (reader, stored) = (self.tables.reader, &*self.stored);
        let same = |column: &str| {
            let operator = if key.contains(&column) { "=" } else { "IS NOT DISTINCT FROM" };
            format!("b.{column} {operator} a.{column}")
        };
        let first_missing = |from: &str, sought_in: &str, terms: Vec<String>| {
            let query = format!(
                "SELECT {origin} FROM {from}{name} a \
                 WHERE NOT EXISTS (SELECT 1 FROM {sought_in}{name} b WHERE {}) LIMIT 1",
                terms.join(" AND ")
            );
            sql::one(reader.db, &query, &[], |row| {
                Ok(row.number(0).unwrap_or(reader.head.last.seq))
            })
        };
        let count = |place: &str| {
            sql::one(reader.db, &format!("SELECT count(*) FROM {place}{name}"), &[], |row| {
                row.number(0)
            })
        };
        match first_missing("", stored, columns.iter().map(|(column, _)| same(column)).collect())? {
            None if count("")? != count(stored)? => {
                first_missing(stored, "", key.iter().copied().map(same).collect())
            }
            found => Ok(found),
        }
    }
}

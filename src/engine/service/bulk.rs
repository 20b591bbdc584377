//! Operations on the whole log. Each is one transaction, so other connections see all of it or
//! none.

use super::transactions::Service;
use crate::{
    domain::error::{Error, Result},
    engine::{
        ops::{
            Answer,
            transfer::{self, Covered, ExportReader, ForeignHistory, Imported, Sink},
        },
        store::{Reader, Writer},
    },
};

impl Service {
    pub fn export(&self, write: &mut Sink) -> Result<Covered> {
        self.snapshot(|store| transfer::export(store, write))
    }

    /// Imports an export of the same log. No expiries are recorded, because an event appended here
    /// would make this log diverge from the export.
    pub fn import(&self, reader: ExportReader) -> Result<Answer<Imported>> {
        let imported = self.in_bulk(|store| transfer::import(store, reader))?;
        // The import is already committed, so a failure to clear the files is only a warning.
        let scrub_error = imported.erased.then(|| self.scrub().err()).flatten();
        let warnings = scrub_error.map(|error| error.as_warning()).into_iter().collect();
        Ok(Answer { reply: imported, replayed: false, warnings })
    }

    pub fn import_foreign(&self, history: &dyn ForeignHistory) -> Result<Answer<Imported>> {
        let mut warnings = Vec::new();
        let reply =
            self.in_bulk(|store| transfer::import_foreign(store, history, &mut warnings))?;
        Ok(Answer { reply, replayed: false, warnings })
    }

    pub fn rebuild(&self) -> Result<Covered> {
        self.in_bulk(|store| store.rebuild().map(|()| covered(store)))
    }

    pub fn extent(&self) -> Result<Covered> {
        self.snapshot(|store| store.check_no_events_lost().map(|()| covered(store)))
    }

    pub(super) fn scrub(&self) -> Result<()> {
        self.db.scrub().map_err(|error| Error {
            hint: error
                .hint
                .clone()
                .then(" Then repeat the redaction, which only clears the files again."),
            ..error
                .about("the content is erased from the log, but may still be in the store's files")
        })
    }

    fn in_bulk<T>(&self, write: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        self.db.expect_bulk().and_then(|()| self.locked(|_| true, write))
    }
}

fn covered(store: &Reader) -> Covered {
    Covered { events: store.head().last.seq, head: store.head().last.clone() }
}

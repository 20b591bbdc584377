//! Operations on the whole log. Each is one transaction, so other connections see all of it or
//! none.

use super::transactions::Service;
use crate::{
    domain::error::{Error, Result},
    engine::{
        db::Unscrubbed,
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
    /// would make this log diverge from the export. If it erased content, the caller must call `scrub`.
    pub fn import(&self, reader: ExportReader) -> Result<Answer<Imported>> {
        self.in_bulk(|store| store.copying_in(|store| transfer::import(store, reader)))
            .map(Answer::from)
    }

    pub fn import_foreign(&self, history: &dyn ForeignHistory) -> Result<Answer<Imported>> {
        let mut warnings = Vec::new();
        let reply =
            self.in_bulk(|store| transfer::import_foreign(store, history, &mut warnings))?;
        Ok(Answer { reply, replayed: false, warnings })
    }

    pub fn rebuild(&self) -> Result<Covered> {
        self.db.expect_bulk()?;
        let rebuild = |store: &mut Writer| store.rebuild_all().map(|()| covered(store));
        self.locked_as(Writer::open_to_rebuild, |_| true, rebuild)
    }

    pub fn extent(&self) -> Result<Covered> {
        self.snapshot(|store| store.check_no_events_lost().map(|()| covered(store)))
    }

    /// Whether erased content may still be in the store's files, as of the last transaction.
    pub fn unscrubbed(&self) -> Option<Unscrubbed> {
        self.db.unscrubbed()
    }

    /// Clears erased content from the store's files.
    pub fn scrub(&self) -> Result<()> {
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

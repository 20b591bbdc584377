//! Importing an export of the same log: numbers, hashes and effects stay as they are.

use super::{Imported, Reader, reader::Item};
use crate::{
    domain::{Event, audit::Problem},
    error::{Code, Error, Result},
    store::{Projector, Store},
};

/// Adds what the log lacks. The caller's transaction must be rolled back if this fails.
pub fn import(store: &mut Store, mut reader: Reader) -> Result<Imported> {
    let had = store.head().last.seq;
    if store.head().log_id != reader.log_id {
        if had > 0 {
            return Err(unrelated(
                reader.line,
                &format!(
                    "the export is of {}, and this store holds {}",
                    reader.log_id,
                    store.head().log_id
                ),
            ));
        }
        store.adopt_id(&reader.log_id)?;
    }
    let (mut projector, mut skipped, mut erased) = (Projector::default(), 0, false);
    let mut is_new = false;
    while let Some(item) = reader.next_item()? {
        let line = reader.line;
        if let Some(problem) = reader.first_problem() {
            return Err(invalid(line, problem));
        }
        match item {
            Item::Event(event) if event.seq <= had => {
                skipped += 1;
                if store.event_at(event.seq)?.hash != event.hash {
                    return Err(unrelated(
                        line,
                        &format!("the export and this store differ from event {} on", event.seq),
                    ));
                }
            }
            Item::Event(event) => {
                is_new = true;
                erased |= copy_in(store, &event, &mut projector)
                    .map_err(|error| refuse(line, event.seq, error))?;
            }
            // The bytes of an older event may have been redacted here, and must not come back.
            Item::Bytes(content) if is_new => drop(
                store.put_blob(&content.0).map_err(|error| error.about(format!("line {line}")))?,
            ),
            Item::Bytes(_) | Item::Other => {}
        }
    }
    let last_line = reader.line;
    if let Some(problem) = reader.finish().problems.first() {
        return Err(invalid(last_line, problem));
    }
    projector.flush(store)?;
    let head = store.head().last.clone();
    Ok(Imported {
        imported: head.seq - had,
        skipped,
        head,
        refused: Vec::new(),
        erased: erased && had > 0,
    })
}

/// Says whether the event is a redaction.
fn copy_in(store: &mut Store, event: &Event, projector: &mut Projector) -> Result<bool> {
    if let (Some(effect), None) = (&event.effect, event.known_effect()) {
        return Err(Error::new(
            Code::NewerFormat,
            format!("it has the effect '{effect}', which this batonlog does not know"),
            "Upgrade batonlog.",
        ));
    }
    let detail = event.parse_detail()?;
    store.copy_in(event, &detail, projector).map(|()| detail.erased.is_some())
}

/// An event that hashes correctly and still does not fit is the export's fault, not the store's.
fn refuse(line: u64, seq: u64, error: Error) -> Error {
    match error.code {
        Code::Damaged => invalid(
            line,
            &Problem { seq, problem: error.message.replace("the store is damaged: ", "") },
        ),
        _ => error.about(format!("line {line}")),
    }
}

fn invalid(line: u64, Problem { seq, problem }: &Problem) -> Error {
    let message = format!("line {line}: event {seq}: {problem}; nothing was imported");
    Error::new(
        Code::InvalidExport,
        message,
        "Export the log again. Verifying the file lists all that is wrong with this one.",
    )
    .with("line", line)
}

fn unrelated(line: u64, why: &str) -> Error {
    let hint = "An import needs an empty log or an earlier part of the same one. Name a new directory with --store.";
    Error::new(Code::UnrelatedLog, format!("line {line}: {why}; nothing was imported"), hint)
        .with("line", line)
}

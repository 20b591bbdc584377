//! Importing an export of the same log: numbers, hashes and effects stay as they are.

mod strict_json;
mod validate_event;
mod validate_links;

use self::validate_links::LinkValidator;
use super::{
    reader::{ExportReader, Item},
    replies::Imported,
};
use crate::{
    domain::{
        audit::Problem,
        error::{Code, Error, Result},
        excerpt,
        phrase::{option, phrase},
    },
    engine::store::Writer,
};

const NOT_OURS: &str = "No batonlog writes that, though its hashes may be right. \
                        Export the log again, from a store that you trust.";

/// Appends the events that the log lacks. The caller must roll its transaction back if this fails.
pub fn import(store: &mut Writer, mut reader: ExportReader) -> Result<Imported> {
    let events_before = store.head().last.seq;
    if !validate_event::is_log_id(&reader.log_id) {
        let problem = format!("{} is not a log's id", excerpt(&reader.log_id));
        return Err(refusal(reader.line, &problem, NOT_OURS));
    }
    if store.head().log_id != reader.log_id {
        if events_before > 0 {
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
    let (mut validator, mut skipped, mut is_new) = (LinkValidator::new(store)?, 0, false);
    while let Some(item) = reader.next_item()? {
        let line = reader.line;
        if let Some(problem) = reader.first_problem() {
            return Err(failed_audit(line, problem));
        }
        match item {
            Item::Event(event, _) if event.seq <= events_before => {
                skipped += 1;
                if store.event_at(event.seq)?.hash != event.hash {
                    return Err(unrelated(
                        line,
                        &format!("the export and this store differ from event {} on", event.seq),
                    ));
                }
            }
            Item::Event(event, detail) => {
                is_new = true;
                detail
                    .and_then(|detail| validator.add_event(store, &event, detail))
                    .map_err(|error| invalid_event(line, event.seq, error))?;
            }
            // Store bytes only for new events. An older event's bytes may have been redacted in
            // this store, and must not come back.
            Item::Bytes(content) if is_new => {
                let seq = store.head().last.seq;
                validator
                    .add_bytes(store, &content)
                    .map_err(|error| invalid_event(line, seq, error))?;
            }
            Item::Bytes(_) | Item::Other => {}
        }
    }
    let last_line = reader.line;
    if let Some(problem) = reader.finish()?.problems.first() {
        return Err(failed_audit(last_line, problem));
    }
    let head = store.head().last.clone();
    validator.finish(store).map_err(|error| invalid_event(last_line, head.seq, error))?;
    // An export lacks what it erases, so only a log that had events before can hold any of that.
    store.needs_scrub &= events_before > 0;
    Ok(Imported {
        imported: head.seq - events_before,
        skipped,
        head,
        refused: Vec::new(),
        erased: store.needs_scrub,
    })
}

/// The error for an event whose hash is right but which fails validation. It blames the export, and
/// not the store.
fn invalid_event(line: u64, seq: u64, error: Error) -> Error {
    if error.code != Code::Damaged {
        return error.about(format!("line {line}")).with("line", line);
    }
    let problem = error.damage();
    refusal(line, &format!("event {seq}: {problem}"), NOT_OURS)
}

fn failed_audit(line: u64, Problem { seq, problem }: &Problem) -> Error {
    let hint = "Export the log again. Verifying the file lists all that is wrong with this one.";
    refusal(line, &format!("event {seq}: {problem}"), hint)
}

fn refusal(line: u64, problem: &str, hint: &str) -> Error {
    Error::new(Code::InvalidExport, format!("line {line}: {problem}; nothing was imported"), hint)
        .with("line", line)
}

fn unrelated(line: u64, why: &str) -> Error {
    let hint = phrase![
        "An import needs an empty log or an earlier part of the same one. Name a new \
         directory with ",
        option("store"),
        "."
    ];
    Error::new(Code::UnrelatedLog, format!("line {line}: {why}; nothing was imported"), hint)
        .with("line", line)
}

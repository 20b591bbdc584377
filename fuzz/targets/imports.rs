//! Importing batonlog's exports and MemPalace's rows.

use serde_json::{Value, json};

use super::log::{Log, assert_blames_input};
use crate::{
    compat::mempalace::row_mapper::{Row, RowMapper},
    domain::{
        error::Result,
        export::{EventLine, Line},
        hash,
    },
    engine::ops::transfer::{ExportReader, ForeignArtifact, ForeignEvent, ForeignHistory},
};

/// Imports the input as an export: first as it is, and then with its hashes recomputed.
pub fn export(input: &[u8]) -> bool {
    let verdict = ExportReader::open(Box::new(input), &[]).and_then(ExportReader::verify);
    let sealed = resealed(input);
    if !verdict.is_ok_and(|report| report.ok) {
        assert!(Log::imported(input).is_err(), "an export that does not verify was imported");
    }
    import(&sealed, 1, input.len() as u64 % 25).is_ok()
}

/// An export must either be refused, or leave a log that works like any other.
pub fn import(export: &[u8], task: u64, at: u64) -> Result<()> {
    let log = Log::imported(export).inspect_err(assert_blames_input)?;
    log.exercise(task, at);
    log.assert_sound();
    Ok(())
}

/// The export with the numbers and hashes that a forger would give it.
pub fn resealed(export: &[u8]) -> Vec<u8> {
    let (mut sealed, mut seq, mut previous) = (Vec::new(), 0, String::new());
    for line in export.split(|byte| *byte == b'\n') {
        match Line::parse(line) {
            Ok(Line::Header(header)) => {
                previous = hash::genesis(&header.log_id);
                sealed.extend(line);
            }
            Ok(Line::Event(mut event)) => {
                seq += 1;
                event.seq = seq;
                if let Some(salt) = &event.seal.salt {
                    event.seal.content_sha256 =
                        hash::content(salt, &event.body, event.metadata.text());
                }
                event.hash = event.chained_hash(&previous);
                previous.clone_from(&event.hash);
                serde_json::to_writer(&mut sealed, &EventLine::from(&*event)).unwrap();
            }
            Ok(Line::Trailer(_)) => {
                let trailer = json!({"record": "trailer", "head": {"seq": seq, "hash": previous}});
                sealed.extend(trailer.to_string().bytes());
            }
            Ok(Line::Artifact(_)) | Err(_) => sealed.extend(line),
        }
        sealed.push(b'\n');
    }
    sealed
}

/// Each line is a row, with `|` between its columns. A line that begins with `@` is an artifact.
pub fn mempalace(input: &[u8]) -> bool {
    let (log, rows) = (Log::empty(), Rows(String::from_utf8_lossy(input).into_owned()));
    let Ok(first) = log.0.import_foreign(&rows).inspect_err(assert_blames_input) else {
        assert_eq!(log.0.extent().unwrap().events, 0, "a refused import left events");
        return false;
    };
    assert_eq!(first.reply.imported + first.reply.skipped, rows.event_count().unwrap());
    for id in rows.artifact_ids().unwrap() {
        let renamed = format!("{}_{:.8}", id.trim(), hash::sha256(id.as_bytes()));
        let get = |id: &str| log.call("r", "artifact_get", json!({"artifact_id": id}));
        get(&renamed).or_else(|_| get(&id)).expect("no artifact is lost");
    }
    let again = log.0.import_foreign(&rows).unwrap().reply;
    assert_eq!((again.imported, again.head), (0, first.reply.head), "a repeat added events");
    let copy = log.assert_sound();
    let tasks = |log: &Log| -> Value { log.call("r", "task_list", json!({})).unwrap() };
    assert_eq!(tasks(&copy), tasks(&log));
    copy.exercise(1, 2);
    true
}

const EVENT_COLUMNS: &str = "artifacts id created_at type stream room topic from_agent to_agent \
                             correlation_id branch base_commit status body metadata_json";
const ARTIFACT_COLUMNS: &str = "id content kind sha256 created_by created_at metadata_json";

struct Rows(String);

impl Rows {
    fn of(&self, is_artifact: bool) -> impl Iterator<Item = Row> {
        let columns = if is_artifact { ARTIFACT_COLUMNS } else { EVENT_COLUMNS };
        self.0.lines().filter(move |line| line.starts_with('@') == is_artifact).map(move |line| {
            let cells = columns.split(' ').zip(line.trim_start_matches('@').split('|'));
            let filled = cells.filter(|(_, cell)| !cell.is_empty());
            filled.map(|(name, cell)| (name.to_owned(), cell.replace('~', "\n"))).collect()
        })
    }
}

impl ForeignHistory for Rows {
    fn event_count(&self) -> Result<u64> {
        Ok(self.of(false).count() as u64)
    }

    fn events(&self, each: &mut dyn FnMut(Result<ForeignEvent>) -> Result<()>) -> Result<()> {
        self.of(false).try_for_each(|mut row| {
            let ids = row.remove("artifacts").unwrap_or_default();
            let artifact_ids = ids.split_terminator(',').map(str::to_owned).collect();
            each(RowMapper::new(row).into_event().map(|draft| ForeignEvent { draft, artifact_ids }))
        })
    }

    fn artifact_ids(&self) -> Result<Vec<String>> {
        Ok(self.of(true).filter_map(|mut row| row.remove("id")).collect())
    }

    fn artifact(&self, id: &str) -> Result<Option<ForeignArtifact>> {
        let row = self.of(true).find(|row| row.get("id").is_some_and(|own| own == id));
        Ok(row.map(|mut row| {
            let content = row.remove("content").unwrap_or_default();
            RowMapper::new(row).into_artifact(content.into_bytes())
        }))
    }
}

//! Reading a MemPalace `logstream.sqlite3`, of any version, without changing it.

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    time::SystemTime,
};

use rusqlite::{Connection, OptionalExtension, types::ValueRef};
use tempfile::TempDir;

use super::row_mapper::{Row, RowMapper};
use crate::{
    client::ForeignLog,
    domain::error::{Code, Error, Result},
    engine::ops::transfer::{ForeignArtifact, ForeignEvent, ForeignHistory},
    system::RealPath,
};

const DATABASE_FILE: &str = "logstream.sqlite3";
const COPY_ATTEMPTS: usize = 20;

/// Identifies a MemPalace directory (a palace), in which only an import may create a store.
pub const FOREIGN_LOGS: &[ForeignLog] =
    &[ForeignLog { file: DATABASE_FILE, name: "a MemPalace logstream" }];

/// Returns `path` if it is a SQLite database, or the logstream inside it if it is a palace's
/// directory.
pub fn database_at(path: &Path) -> Option<PathBuf> {
    let path = if path.is_dir() { path.join(DATABASE_FILE) } else { path.to_owned() };
    // Do not read from a pipe: if it carries an export, the import needs its first bytes.
    if !path.is_file() {
        return None;
    }
    let mut start = [0; 16];
    fs::File::open(&path).and_then(|mut file| file.read_exact(&mut start)).ok()?;
    (start == *b"SQLite format 3\0").then_some(path)
}

pub struct Logstream {
    connection: Connection,
    source: PathBuf,
    _copy: TempDir,
}

impl Logstream {
    /// Opens a private copy. Even a read-only connection would write files beside the original.
    pub fn open(source: &Path) -> Result<Self> {
        let failed = |cause| Error::io(format!("copy {}", source.display()), &cause);
        let copy = tempfile::tempdir().map_err(failed)?;
        let path = copy.path().join("copy");
        copy_consistently(&source.real_path().map_err(failed)?, &path).map_err(failed)?;
        let connection = Connection::open(path).map_err(|cause| unreadable(source, &cause))?;
        let needed = "SELECT id, type, stream, room, from_agent, created_at FROM events LIMIT 0; \
                      SELECT id, content FROM artifacts LIMIT 0; SELECT event_id, artifact_id FROM event_artifacts LIMIT 0";
        connection.execute_batch(needed).map_err(|cause| unreadable(source, &cause))?;
        Ok(Self { connection, source: source.to_owned(), _copy: copy })
    }

    fn ids(&self, sql: &str, params: impl rusqlite::Params) -> Result<Vec<String>> {
        let read = || {
            self.connection
                .prepare_cached(sql)?
                .query_map(params, |row| row.get(0))?
                .collect::<Result<_, _>>()
        };
        read().map_err(|cause: rusqlite::Error| unreadable(&self.source, &cause))
    }
}

impl ForeignHistory for Logstream {
    fn event_count(&self) -> Result<u64> {
        self.connection
            .query_row("SELECT count(*) FROM events", [], |row| row.get(0))
            .map_err(|cause| unreadable(&self.source, &cause))
    }

    fn events(&self, each: &mut dyn FnMut(Result<ForeignEvent>) -> Result<()>) -> Result<()> {
        let failed = |cause| unreadable(&self.source, &cause);
        // Select all columns and read them by name, since older versions have fewer.
        let mut statement =
            self.connection.prepare("SELECT * FROM events ORDER BY rowid").map_err(failed)?;
        for row in statement.query_map([], columns_by_name).map_err(failed)? {
            let row = row.map_err(failed)?;
            let artifact_ids = self.ids(
                "SELECT artifact_id FROM event_artifacts WHERE event_id = ?1 ORDER BY rowid",
                [row.get("id")],
            )?;
            each(
                RowMapper::new(row).into_event().map(|draft| ForeignEvent { draft, artifact_ids }),
            )?;
        }
        Ok(())
    }

    fn artifact_ids(&self) -> Result<Vec<String>> {
        self.ids("SELECT id FROM artifacts ORDER BY rowid", [])
    }

    fn artifact(&self, id: &str) -> Result<Option<ForeignArtifact>> {
        let read = |row: &rusqlite::Row| {
            let content = row.get_ref("content")?.as_bytes().unwrap_or_default().to_vec();
            Ok(RowMapper::new(columns_by_name(row)?).into_artifact(content))
        };
        let found = self.connection.query_row("SELECT * FROM artifacts WHERE id = ?1", [id], read);
        found.optional().map_err(|cause| unreadable(&self.source, &cause))
    }
}

fn columns_by_name(row: &rusqlite::Row) -> rusqlite::Result<Row> {
    let mut columns = Row::new();
    for (index, name) in row.as_ref().column_names().enumerate() {
        if let ValueRef::Text(bytes @ [_, ..]) | ValueRef::Blob(bytes @ [_, ..]) =
            row.get_ref(index)?
        {
            columns.insert(name.to_owned(), String::from_utf8_lossy(bytes).into_owned());
        }
    }
    Ok(columns)
}

/// Copies a database and its write-ahead log. If either changes during the copy, it tries again, up
/// to `COPY_ATTEMPTS` times.
fn copy_consistently(from: &Path, to: &Path) -> io::Result<()> {
    let files = |path: &Path| {
        ["", "-wal"]
            .map(|suffix| PathBuf::from([path.as_os_str(), suffix.as_ref()].join("".as_ref())))
    };
    let size_and_time = |path: &PathBuf| -> Option<(u64, SystemTime)> {
        path.metadata().ok().and_then(|metadata| Some((metadata.len(), metadata.modified().ok()?)))
    };
    let (from, to) = (files(from), files(to));
    for _ in 0..COPY_ATTEMPTS {
        let before = from.each_ref().map(size_and_time);
        for (from, to) in from.iter().zip(&to) {
            // Not `fs::copy`, which would make the copy of a read-only file read-only.
            let mut copy = fs::File::create(to)?;
            match fs::File::open(from) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                file => drop(io::copy(&mut file?, &mut copy)?),
            }
        }
        if from.each_ref().map(size_and_time) == before {
            return Ok(());
        }
    }
    Err(io::Error::other("it keeps changing; stop what writes to it"))
}

fn unreadable(source: &Path, cause: &rusqlite::Error) -> Error {
    Error::new(
        Code::InvalidExport,
        format!(
            "{} is not a readable MemPalace logstream: {}",
            source.display(),
            cause.to_string().split(" in SELECT").next().unwrap_or_default()
        ),
        "Give a palace's logstream.sqlite3. To copy a batonlog store, export it or back it up.",
    )
}

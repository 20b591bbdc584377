//! The index that makes a search of a large store quick. It is a database of its own, so that the
//! log's tables and its writes stay as they are.

use std::{
    cell::Cell,
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, ErrorCode, OptionalExtension};

use super::{explain::explain, layout::DATABASE_FILE};
use crate::{
    domain::error::{Error, Result},
    engine::db::interface::{IndexMark, WordIndex},
};

const FILES: [&str; 2] = ["search.sqlite3", "search.sqlite3-journal"];
/// Reading the log itself is quicker than waiting for another process to index all of it.
const BUSY_TIMEOUT: Duration = Duration::from_millis(250);
/// The words arrive split and in lower case, and the tokenizer `ascii` leaves them so.
const TABLES: &str = "
    CREATE VIRTUAL TABLE IF NOT EXISTS task_words
        USING fts5(words, content = '', contentless_delete = 1, detail = none, tokenize = ascii);
    CREATE TABLE IF NOT EXISTS mark (id INTEGER PRIMARY KEY, seq, hash, redaction_seq)";

pub struct IndexFile {
    connection: Connection,
    /// It comes last, so that it is dropped after the connection has closed.
    files: Files,
}

/// Deletes an unwanted index once it is closed, because Windows cannot delete an open file.
struct Files {
    dir: PathBuf,
    is_unwanted: Cell<bool>,
}

impl Drop for Files {
    fn drop(&mut self) {
        if self.is_unwanted.get() {
            let _ = delete(&self.dir);
        }
    }
}

impl IndexFile {
    pub fn open(dir: &Path) -> Option<Self> {
        let path = dir.join(FILES[0]);
        if !path.exists() {
            // Whoever may not read the log may not read its words either.
            let permissions = fs::metadata(dir.join(DATABASE_FILE)).ok()?.permissions();
            fs::File::create_new(&path).and_then(|file| file.set_permissions(permissions)).ok()?;
        }
        let connection = Connection::open(path).ok()?;
        connection.busy_timeout(BUSY_TIMEOUT).ok()?;
        let index = Self {
            connection,
            files: Files { dir: dir.to_owned(), is_unwanted: Cell::new(false) },
        };
        index.checked(index.connection.execute_batch(TABLES)).ok().map(|()| index)
    }

    /// Has a damaged index deleted, so that the next search builds a new one.
    fn checked<T>(&self, result: rusqlite::Result<T>) -> Result<T> {
        result.map_err(|cause| {
            if let Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) =
                cause.sqlite_error_code()
            {
                self.files.is_unwanted.set(true);
            }
            explain(&cause, Some(&self.files.dir))
        })
    }
}

pub fn delete(dir: &Path) -> Result<()> {
    FILES.iter().map(|name| dir.join(name)).try_for_each(|path| match fs::remove_file(&path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
            Err(Error::io(format!("remove {}", path.display()), &cause))
        }
        _ => Ok(()),
    })
}

impl WordIndex for IndexFile {
    fn mark(&self) -> Result<Option<IndexMark>> {
        let mark =
            self.connection.query_row("SELECT seq, hash, redaction_seq FROM mark", [], |row| {
                Ok(IndexMark { seq: row.get(0)?, hash: row.get(1)?, redaction_seq: row.get(2)? })
            });
        self.checked(mark.optional())
    }

    fn begin(&self) -> Result<()> {
        self.checked(self.connection.execute_batch("BEGIN IMMEDIATE"))
    }

    fn put(&self, task: u64, words: &str) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO task_words (rowid, words) VALUES (?1, ?2)";
        let put = self.connection.prepare_cached(sql).and_then(|mut it| it.execute((task, words)));
        self.checked(put).map(drop)
    }

    fn commit(&self, IndexMark { seq, hash, redaction_seq }: &IndexMark) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO mark VALUES (1, ?1, ?2, ?3)";
        self.checked(self.connection.execute(sql, (seq, hash, redaction_seq)))?;
        self.checked(self.connection.execute_batch("COMMIT"))
    }

    fn find(&self, prefixes: &[String]) -> Result<Vec<u64>> {
        // A word has only letters and digits, so none can end its quotes.
        let query: Vec<_> = prefixes.iter().map(|word| format!("\"{word}\"*")).collect();
        let sql = "SELECT rowid FROM task_words WHERE task_words MATCH ?1";
        let found = self.connection.prepare(sql).and_then(|mut statement| {
            statement.query_map([query.join(" AND ")], |row| row.get(0))?.collect()
        });
        let mut numbers: Vec<u64> = self.checked(found)?;
        numbers.sort_unstable_by(|one, other| other.cmp(one));
        Ok(numbers)
    }

    fn delete(self: Box<Self>) {
        self.files.is_unwanted.set(true);
    }
}

//! A log in a directory on this machine: one SQLite database in WAL mode, with full flushes.

mod blobs;
mod explain;
mod files;
mod layout;
mod scrub;
mod structure;
mod word_index;

use std::{
    cell::{Cell, RefCell},
    fs, io,
    path::{Path, PathBuf},
    time::Instant,
};

use rusqlite::{
    Connection,
    config::DbConfig,
    types::{Assign, ValueRef},
};

pub(super) use self::layout::DATABASE_FILE;
use self::{
    explain::{explain, kept_locked, read_only},
    files::{
        BUSY_TIMEOUT, Stamp, connect, create_private_dir, enable_wal_and_close, flush_dirs,
        initialise, put_database,
    },
    layout::WAL_FILE,
};
use super::{
    clock::machine_time,
    interface::{
        ContentCheck, Db, EachChunk, EachRow, KnownLength, Presence, PresenceGuard, Row,
        Subscription, Unscrubbed, Value, WordIndex,
    },
    presence,
    projection_tables::{self, Table},
    schema, wakeup,
    write_lock::{GATE_FILE, LOCK_FILE, WriteLock},
};
use crate::{
    domain::{
        Agent, Timestamp,
        error::{Code, Error, Result},
    },
    system,
};

/// A write-ahead log below this size is not checkpointed on close. A checkpoint on every close
/// would cost more than the commit itself. With no checkpoints the file would keep growing, and
/// every process reads it on opening.
const KEPT_WAL_BYTES: u64 = 512 << 10;
const SMALLEST_BYTES: u64 = 64 << 10;

pub struct Sqlite {
    connection: RefCell<Connection>,
    /// Set if the database was opened as immutable: the state of its files at that time.
    immutable_stamp: Cell<Option<Stamp>>,
    /// `None` for the empty log in memory that stands in for a store that does not exist yet.
    dir: Option<PathBuf>,
    write_lock: RefCell<Option<WriteLock>>,
    writing: Cell<bool>,
    deadline: Cell<Option<Instant>>,
    acknowledged: Option<KnownLength>,
    /// Identifies the file that was opened, since another file may later replace it at the same
    /// path.
    identity: Option<u64>,
}

impl Sqlite {
    /// Opens the log in `dir`, if there is one. It creates nothing.
    pub fn open(dir: &Path) -> Result<Option<Self>> {
        let path = dir.join(DATABASE_FILE);
        // Read the mark before the database, so that the mark is never ahead of the commits that
        // are read.
        let acknowledged = wakeup::last_mark(dir);
        let identity = match fs::metadata(&path) {
            // Even an empty log is larger. SQLite would take an empty file for a new database.
            Ok(metadata) if metadata.len() < SMALLEST_BYTES => {
                return Err(Error::damaged(format!("{} has been cut short", path.display())));
            }
            Ok(metadata) => Some(system::identity(&metadata)),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(cause) => {
                return Err(Error::io(format!("open the store {}", dir.display()), &cause));
            }
        };
        let (connection, immutable_stamp) =
            connect(&path).map_err(|cause| explain(&cause, Some(dir)))?;
        let mut db = Self::new(connection, Some(dir));
        db.immutable_stamp.set(immutable_stamp);
        (db.acknowledged, db.identity) = (acknowledged, identity);
        Ok(Some(db))
    }

    /// Creates a log in `dir` unless another process just did, and says whether it did.
    pub fn create(dir: &Path) -> Result<bool> {
        let failed =
            |cause: io::Error| Error::io(format!("create the store {}", dir.display()), &cause);
        create_private_dir(dir).map_err(failed)?;
        let _lock = WriteLock::open(dir).and_then(|it| it.acquire(None)).map_err(failed)?;
        if dir.join(DATABASE_FILE).exists() {
            return Ok(false);
        }
        if dir.join(WAL_FILE).exists() {
            let message = format!("{} has a write-ahead log but no database", dir.display());
            return Err(Error::new(
                Code::Damaged,
                message,
                "Restore the store, or name a new directory.",
            ));
        }
        // A store inside a checkout must not end up in a patch or a commit.
        let is_ours = |entry: fs::DirEntry| {
            [GATE_FILE, LOCK_FILE].iter().any(|name| entry.file_name() == *name)
        };
        if fs::read_dir(dir).map_err(failed)?.flatten().all(is_ours) {
            fs::write(dir.join(".gitignore"), "*\n").map_err(failed)?;
        }
        put_database(dir, |path| {
            let connection = Connection::open(path)?;
            initialise(&connection).and_then(|()| enable_wal_and_close(connection))
        })?;
        wakeup::wake_waiters(dir, &KnownLength::default());
        Ok(true)
    }

    /// An empty log that exists only in memory.
    pub fn in_memory() -> Result<Self> {
        let open = || {
            let connection = Connection::open_in_memory()?;
            initialise(&connection).map(|()| connection)
        };
        Ok(Self::new(open().map_err(|cause| explain(&cause, None))?, None))
    }

    /// Writes a consistent copy, which is a store of its own, into an empty directory.
    pub fn backup(&self, dir: &Path) -> Result<()> {
        let failed =
            |cause: io::Error| Error::io(format!("write the backup {}", dir.display()), &cause);
        self.expect_bulk()?;
        create_private_dir(dir).map_err(failed)?;
        put_database(dir, |path| {
            let name = ValueRef::Text(path.as_os_str().as_encoded_bytes());
            self.connection.borrow().execute("VACUUM INTO ?1", [name])?;
            enable_wal_and_close(Connection::open(path)?)
        })
    }

    pub fn version() -> &'static str {
        rusqlite::version()
    }

    fn new(connection: Connection, dir: Option<&Path>) -> Self {
        Self {
            connection: RefCell::new(connection),
            immutable_stamp: Cell::new(None),
            dir: dir.map(Path::to_owned),
            write_lock: RefCell::default(),
            writing: Cell::new(false),
            deadline: Cell::new(None),
            acknowledged: None,
            identity: None,
        }
    }

    fn run(&self, statements: &str) -> Result<()> {
        self.connection.borrow().execute_batch(statements).map_err(|cause| self.explain(&cause))
    }

    fn explain(&self, cause: &rusqlite::Error) -> Error {
        explain(cause, self.dir.as_deref())
    }

    fn lock(&self) -> Result<()> {
        let Some(dir) = &self.dir else { return Ok(()) };
        let failed = |cause: io::Error| match cause.kind() {
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                read_only(dir, &cause)
            }
            io::ErrorKind::TimedOut => kept_locked(dir),
            _ => Error::io(format!("lock the store {}", dir.display()), &cause),
        };
        let write_lock = self.write_lock.take().map_or_else(|| WriteLock::open(dir), Ok);
        let write_lock = write_lock.and_then(|it| it.acquire(self.deadline.get()));
        self.write_lock.replace(Some(write_lock.map_err(failed)?));
        self.writing.set(true);
        Ok(())
    }

    fn unlock(&self) {
        let was_writing = self.writing.replace(false);
        if was_writing && let Some(write_lock) = &*self.write_lock.borrow() {
            write_lock.release();
        }
    }
}

impl Drop for Sqlite {
    fn drop(&mut self) {
        let wal = self.dir.as_ref().and_then(|dir| fs::metadata(dir.join(WAL_FILE)).ok());
        if wal.is_some_and(|wal| (1..KEPT_WAL_BYTES).contains(&wal.len())) {
            let _ = self
                .connection
                .get_mut()
                .set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        }
    }
}

impl Db for Sqlite {
    fn begin_read(&self) -> Result<()> {
        if let (Some(before), Some(dir)) = (self.immutable_stamp.get(), &self.dir)
            && before != Stamp::of(&dir.join(DATABASE_FILE))
        {
            let (connection, immutable_stamp) =
                connect(&dir.join(DATABASE_FILE)).map_err(|cause| self.explain(&cause))?;
            self.connection.replace(connection);
            self.immutable_stamp.set(immutable_stamp);
        }
        self.execute("BEGIN", &[])
    }

    fn begin_write(&self) -> Result<()> {
        self.lock()?;
        self.execute("BEGIN IMMEDIATE", &[]).inspect_err(|_| self.unlock())
    }

    fn commit(&self, reached: &KnownLength) -> Result<()> {
        self.execute("COMMIT", &[]).inspect_err(|_| self.rollback())?;
        self.unlock();
        if let Some(dir) = &self.dir {
            wakeup::wake_waiters(dir, reached);
        }
        Ok(())
    }

    fn make_durable(&self) -> Result<bool> {
        let Some(dir) = &self.dir else { return Ok(true) };
        // Closing a file drops this process's POSIX locks on it. That is safe here, because SQLite
        // holds none on the write-ahead log.
        let wal = fs::File::options().write(true).open(dir.join(WAL_FILE));
        wal.and_then(|wal| wal.sync_all())
            .and_then(|()| flush_dirs(dir))
            .map_err(|cause| Error::io(format!("flush the store {}", dir.display()), &cause))?;
        Ok(true)
    }

    fn acknowledged(&self) -> Option<&KnownLength> {
        self.acknowledged.as_ref()
    }

    fn rollback(&self) {
        // After some errors SQLite has already rolled back, and this statement fails.
        let _ = self.execute("ROLLBACK", &[]);
        self.unlock();
    }

    fn execute(&self, sql: &str, params: &[Value]) -> Result<()> {
        let connection = self.connection.borrow();
        let run = || connection.prepare_cached(sql)?.execute(rusqlite::params_from_iter(params));
        run().map(drop).map_err(|cause| self.explain(&cause))
    }

    fn query(&self, sql: &str, params: &[Value], each: &mut EachRow) -> Result<()> {
        let failed = |cause| self.explain(&cause);
        let connection = self.connection.borrow();
        let mut statement = connection.prepare_cached(sql).map_err(failed)?;
        let mut rows = statement.query(rusqlite::params_from_iter(params)).map_err(failed)?;
        while let Some(row) = rows.next().map_err(failed)? {
            if each(row)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn using_index(&self, index: Option<&str>) -> String {
        index.map_or("NOT INDEXED".to_owned(), |index| format!("INDEXED BY {index}"))
    }

    fn expect_bulk(&self) -> Result<()> {
        // Data that does not fit in a 32 MB cache goes to temporary files, so memory stays bounded.
        self.run("PRAGMA temp_store = FILE; PRAGMA cache_size = -32000")
    }

    /// The cache holds the pages that a thousand agents keep changing. The write-ahead log may reach 8 MB,
    /// so that such a page is copied into the database once for many changes.
    fn expect_steady_writes(&self) -> Result<()> {
        self.run("PRAGMA cache_size = -32000; PRAGMA wal_autocheckpoint = 2000; PRAGMA journal_size_limit = 12000000")
    }

    fn projection_version(&self) -> Result<u64> {
        let connection = self.connection.borrow();
        let read =
            || connection.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0));
        read().map_err(|cause| self.explain(&cause))
    }

    fn reset_projections(&self, version: u64) -> Result<()> {
        let drop = |table: &Table| format!("DROP TABLE IF EXISTS main.{};", table.name);
        let dropped: String = projection_tables::tables(version).iter().map(drop).collect();
        let created = projection_tables::definitions("TABLE", version);
        self.run(&format!("{dropped}{created}PRAGMA user_version = {version}"))
    }

    fn index_projections(&self) -> Result<()> {
        self.run(schema::PROJECTION_INDEXES)
    }

    fn set_correlation_index(&self, is_wanted: bool) -> Result<()> {
        let drop = "DROP INDEX IF EXISTS events_by_correlation_id";
        self.run(if is_wanted { schema::CORRELATION_INDEX } else { drop })
    }

    fn shadow_projections(&self, version: u64) -> Result<String> {
        self.run(&projection_tables::definitions("TEMP TABLE", version))
            .map(|()| "main.".to_owned())
    }

    fn word_index(&self) -> Option<Box<dyn WordIndex>> {
        Some(Box::new(word_index::IndexFile::open(self.dir.as_deref()?)?))
    }

    fn definition_flaws(&self) -> Result<Vec<String>> {
        structure::definition_flaws(&self.connection.borrow()).map_err(|cause| self.explain(&cause))
    }

    fn check_contents(&self) -> ContentCheck {
        match &self.dir {
            Some(dir) => structure::check_contents(dir.clone()),
            None => Box::new(|| Ok(Vec::new())),
        }
    }

    fn mend_structure(&self) -> Result<()> {
        structure::mend(&self.connection.borrow()).map_err(|cause| self.explain(&cause))
    }

    fn read_blob(&self, sha256: &str, each: &mut EachChunk) -> Result<bool> {
        blobs::read(&self.connection.borrow(), sha256, each)
            .map_err(|cause| self.explain(&cause))?
    }

    fn insert_blob(&self, sha256: &str, content: &[u8]) -> Result<()> {
        blobs::insert(&self.connection.borrow(), sha256, content)
            .map_err(|cause| self.explain(&cause))
    }

    fn mark_unscrubbed(&self, _: u64) -> Result<()> {
        self.dir.as_deref().map_or(Ok(()), scrub::mark)
    }

    fn unscrubbed(&self) -> Option<Unscrubbed> {
        scrub::unscrubbed(self.dir.as_deref()?)
    }

    fn scrub(&self) -> Result<()> {
        let Some(dir) = &self.dir else { return Ok(()) };
        self.expect_bulk()?;
        self.lock()?;
        let scrubbed = scrub::scrub(&self.connection.borrow(), dir);
        self.unlock();
        scrubbed
    }

    fn set_deadline(&self, deadline: Option<Instant>) {
        self.deadline.set(deadline);
        // This is the wait for a lock that another program holds.
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let _ =
            self.connection.borrow().busy_timeout(BUSY_TIMEOUT.min(left.unwrap_or(BUSY_TIMEOUT)));
    }

    fn now(&self) -> Timestamp {
        machine_time()
    }

    fn subscribe(&self) -> Box<dyn Subscription> {
        let dir = self.dir.as_deref().expect("waiting creates the store first");
        Box::new(wakeup::Listener::new(dir, dir.join(DATABASE_FILE), self.identity))
    }

    fn presence_guard(&self) -> Box<dyn PresenceGuard> {
        Box::new(presence::Files::new(
            self.dir.as_deref().expect("waiting creates the store first"),
        ))
    }

    fn presence(&self, agent: Option<&Agent>, most: usize) -> Vec<Presence> {
        self.dir.as_deref().map(|dir| presence::list(dir, agent, most)).unwrap_or_default()
    }
}

impl Row for rusqlite::Row<'_> {
    fn value(&self, column: usize) -> Result<Value<'_>> {
        match self.get_ref(column).map_err(Error::damaged)? {
            ValueRef::Null => Ok(Value::Null),
            ValueRef::Integer(number) => Ok(Value::Int(number)),
            ValueRef::Text(bytes) => std::str::from_utf8(bytes)
                .map(Value::Text)
                .map_err(|_| Error::damaged("a row holds text that is not UTF-8")),
            ValueRef::Blob(bytes) => Ok(Value::Bytes(bytes)),
            ValueRef::Real(_) => Err(Error::damaged("a row holds a fraction")),
        }
    }
}

impl rusqlite::ToSql for Value<'_> {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        let value = match *self {
            Value::Null => ValueRef::Null,
            Value::Int(number) => ValueRef::Integer(number),
            Value::Text(text) => ValueRef::Text(text.as_bytes()),
            Value::Bytes(bytes) => ValueRef::Blob(bytes),
        };
        value.to_sql(parameter)
    }
}

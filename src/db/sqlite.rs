//! A log in a directory on this machine: one SQLite database in WAL mode, with full flushes.

use std::{
    cell::{Cell, RefCell},
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{
    Connection, ErrorCode, OpenFlags,
    config::DbConfig,
    types::{Assign, ValueRef},
};

use super::{
    Db, EachRow, FORMAT, Mark, Presence, Row, Subscription, Value, bell,
    presence::{self, Seat},
    schema,
    turnstile::{GATE_FILE, LOCK_FILE, Turnstile},
};
use crate::{
    domain::{Agent, Timestamp, hash},
    error::{Code, Error, Result},
};

const DATABASE_FILE: &str = "batonlog.sqlite3";
const WAL_FILE: &str = "batonlog.sqlite3-wal";
/// Writers queue at the turnstile, so SQLite itself is busy only during a checkpoint on close,
/// during recovery, or because of another program.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
/// `fullfsync` makes a flush reach the disk on macOS, and does nothing elsewhere.
const SETTINGS: &str = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; \
                        PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 8388608";

/// Checkpointing on every close costs more than the commit itself, and never doing so lets the
/// write-ahead log grow, which every process reads on opening. So a log below this size is left.
const KEPT_WAL_BYTES: u64 = 512 << 10;
const SMALLEST_BYTES: u64 = 64 << 10;

pub struct Sqlite {
    connection: Connection,
    /// `None` for the empty log in memory that stands in for a store that does not exist yet.
    dir: Option<PathBuf>,
    turnstile: RefCell<Option<Turnstile>>,
    writing: Cell<bool>,
    acknowledged: Option<Mark>,
}

impl Sqlite {
    /// Opens the log in `dir`, if there is one. It creates nothing.
    pub fn open(dir: &Path) -> Result<Option<Self>> {
        let path = dir.join(DATABASE_FILE);
        // Before the database, so that the mark cannot be of a later commit than any that is read.
        let acknowledged = bell::last_mark(dir);
        match fs::metadata(&path) {
            // Even an empty log is larger. SQLite would take an empty file for a new database.
            Ok(about) if about.len() < SMALLEST_BYTES => {
                return Err(Error::damaged(format!("{} has been cut short", path.display())));
            }
            Ok(_) => {}
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(cause) => {
                return Err(Error::io(format!("open the store {}", dir.display()), &cause));
            }
        }
        let connection = connect(&path).map_err(|cause| explain(&cause, Some(dir)))?;
        let mut db = Self::new(connection, Some(dir));
        db.acknowledged = acknowledged;
        Ok(Some(db))
    }

    /// Creates a log in `dir` unless another process just did, and says whether it did.
    pub fn create(dir: &Path) -> Result<bool> {
        let failed =
            |cause: io::Error| Error::io(format!("create the store {}", dir.display()), &cause);
        create_private_dir(dir).map_err(failed)?;
        let _lock = Turnstile::open(dir).and_then(Turnstile::enter).map_err(failed)?;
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
        // It is built under another name, so that a reader finds a whole log or none.
        let draft = tempfile::Builder::new().prefix(".new-").tempdir_in(dir).map_err(failed)?;
        let path = draft.path().join(DATABASE_FILE);
        build(&path).map_err(|cause| explain(&cause, Some(dir)))?;
        fs::rename(&path, dir.join(DATABASE_FILE)).map_err(failed)?;
        bell::ring(dir, &Mark::default());
        flush_dirs(dir).map_err(failed)?;
        Ok(true)
    }

    /// An empty log that is kept nowhere.
    pub fn in_memory() -> Result<Self> {
        let open = || {
            let connection = Connection::open_in_memory()?;
            initialise(&connection).map(|()| connection)
        };
        Ok(Self::new(open().map_err(|cause| explain(&cause, None))?, None))
    }

    pub fn version() -> &'static str {
        rusqlite::version()
    }

    fn new(connection: Connection, dir: Option<&Path>) -> Self {
        connection.set_prepared_statement_cache_capacity(64);
        Self {
            connection,
            dir: dir.map(Path::to_owned),
            turnstile: RefCell::default(),
            writing: Cell::new(false),
            acknowledged: None,
        }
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
        let turnstile = self.turnstile.take().map_or_else(|| Turnstile::open(dir), Ok);
        self.turnstile.replace(Some(turnstile.and_then(Turnstile::enter).map_err(failed)?));
        self.writing.set(true);
        Ok(())
    }

    fn unlock(&self) {
        if let (true, Some(turnstile)) = (self.writing.replace(false), &*self.turnstile.borrow()) {
            turnstile.leave();
        }
    }
}

impl Drop for Sqlite {
    fn drop(&mut self) {
        let wal = self.dir.as_ref().and_then(|dir| fs::metadata(dir.join(WAL_FILE)).ok());
        if wal.is_some_and(|wal| (1..KEPT_WAL_BYTES).contains(&wal.len())) {
            let _ = self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        }
    }
}

impl Db for Sqlite {
    fn begin_read(&self) -> Result<()> {
        self.execute("BEGIN", &[])
    }

    fn begin_write(&self) -> Result<()> {
        self.lock()?;
        self.execute("BEGIN IMMEDIATE", &[]).inspect_err(|_| self.unlock())
    }

    fn commit(&self, reached: &Mark) -> Result<()> {
        self.execute("COMMIT", &[]).inspect_err(|_| self.rollback())?;
        self.unlock();
        if let Some(dir) = &self.dir {
            bell::ring(dir, reached);
        }
        Ok(())
    }

    fn acknowledged(&self) -> Option<&Mark> {
        self.acknowledged.as_ref()
    }

    fn rollback(&self) {
        // After some faults SQLite has rolled back by itself, and this one fails.
        let _ = self.execute("ROLLBACK", &[]);
        self.unlock();
    }

    fn execute(&self, sql: &str, params: &[Value]) -> Result<()> {
        let run =
            || self.connection.prepare_cached(sql)?.execute(rusqlite::params_from_iter(params));
        run().map(drop).map_err(|cause| self.explain(&cause))
    }

    fn query(&self, sql: &str, params: &[Value], each: &mut EachRow) -> Result<()> {
        let failed = |cause| self.explain(&cause);
        let mut statement = self.connection.prepare_cached(sql).map_err(failed)?;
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

    fn now(&self) -> Timestamp {
        super::machine_time()
    }

    fn subscribe(&self, listener: Option<&Agent>) -> Box<dyn Subscription> {
        let dir = self.dir.as_deref().expect("waiting creates the store first");
        // Who cannot write to the store can still wait on it, unseen.
        let seat = listener.and_then(|agent| Seat::take(dir, agent).ok());
        Box::new(bell::Listener::new(dir, dir.join(DATABASE_FILE), seat))
    }

    fn presence(&self, agent: Option<&Agent>) -> Vec<Presence> {
        self.dir.as_deref().map(|dir| presence::list(dir, agent)).unwrap_or_default()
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

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let open = |name: &Path, flags| {
        let connection =
            Connection::open_with_flags(name, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.execute_batch(SETTINGS).map(|()| connection)
    };
    match open(path, OpenFlags::SQLITE_OPEN_READ_WRITE) {
        // Reading a WAL database needs files beside it. Where they cannot be made and there is no
        // WAL, as in a read-only copy, the database file alone is the whole log.
        Err(cause)
            if matches!(
                cause.sqlite_error_code(),
                Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen)
            ) && !path.with_file_name(WAL_FILE).exists() =>
        {
            let bytes = path.as_os_str().as_encoded_bytes().iter();
            let escaped: String = bytes.map(|byte| format!("%{byte:02x}")).collect();
            let uri = format!("file:{escaped}?immutable=1");
            open(Path::new(&uri), OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)
        }
        opened => opened,
    }
}

fn build(path: &Path) -> rusqlite::Result<()> {
    let connection = Connection::open(path)?;
    connection.execute_batch(SETTINGS)?;
    initialise(&connection)?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.close().map_err(|(_, cause)| cause)
}

fn initialise(connection: &Connection) -> rusqlite::Result<()> {
    let id = format!("log_{}", ulid::Ulid::generate());
    let transaction = connection.unchecked_transaction()?;
    transaction.execute_batch(schema::SQLITE)?;
    transaction.execute(
        "INSERT INTO log VALUES (?1, ?2, '', 0, ?3, 0)",
        (&id, FORMAT, hash::genesis(&id)),
    )?;
    transaction.commit()
}

/// Names are on trust among those who can open the store, so a new one is its owner's alone.
fn create_private_dir(dir: &Path) -> io::Result<()> {
    if let Some(parent) = dir.parent() {
        fs::create_dir_all(parent)?;
    }
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(dir)
}

/// Makes the new database's name, and its directory's, as durable as what is written to it.
fn flush_dirs(dir: &Path) -> io::Result<()> {
    if cfg!(unix) {
        fs::File::open(dir)?.sync_all()?;
        if let Some(Ok(parent)) = dir.parent().map(fs::File::open) {
            let _ = parent.sync_all();
        }
    }
    Ok(())
}

fn explain(cause: &rusqlite::Error, dir: Option<&Path>) -> Error {
    let dir = dir.unwrap_or(Path::new("in memory"));
    let place = dir.display();
    match cause.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => Error::new(
            Code::DiskFull,
            format!("the disk that holds the store {place} is full; nothing was written"),
            "Free some disk space and run the command again.",
        ),
        Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => read_only(dir, cause),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => kept_locked(dir),
        Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen | ErrorCode::OutOfMemory) => {
            Error::new(
                Code::Storage,
                format!("could not use the store {place}: {cause}"),
                "Check that its disk is not full, and that you may read and write it. `batonlog doctor` checks more.",
            )
        }
        // Our statements are fixed, so any other failure means that the file is not as we left it.
        _ => Error::damaged(format!("{}: {cause}", dir.join(DATABASE_FILE).display())),
    }
}

fn read_only(dir: &Path, cause: &dyn std::fmt::Display) -> Error {
    Error::new(
        Code::ReadOnly,
        format!("the store {} cannot be written: {cause}", dir.display()),
        "Make the directory and its files writable. In a sandbox, add it to the writable folders.",
    )
}

fn kept_locked(dir: &Path) -> Error {
    Error::new(
        Code::Storage,
        format!("another process has kept the store {} locked for too long", dir.display()),
        "End a suspended batonlog, or a program that has its database open, and run the command again.",
    )
}

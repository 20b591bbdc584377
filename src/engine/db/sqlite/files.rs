//! Opening and making a store's database file.

use std::{
    fs, io,
    path::Path,
    time::{Duration, SystemTime},
};

use rusqlite::{Connection, ErrorCode, OpenFlags, config::DbConfig};

use super::{
    explain::explain,
    layout::{DATABASE_FILE, WAL_FILE},
};
use crate::{
    domain::{
        error::{Error, Result},
        format, hash,
    },
    engine::db::{projection_tables, schema},
    system,
};

/// Writers queue for the `WriteLock`, so SQLite itself is busy only during a checkpoint on close,
/// during recovery, or because of another program.
pub const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
/// `fullfsync` makes a flush reach the disk on macOS, and does nothing elsewhere.
const SETTINGS: &str = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; \
                        PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 8388608";

/// The file metadata that changes when a database is written to.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    has_wal: bool,
    size_and_time: Option<(u64, SystemTime)>,
}

impl Stamp {
    pub fn of(path: &Path) -> Self {
        let has_wal = path.with_file_name(WAL_FILE).exists();
        let metadata =
            fs::metadata(path).and_then(|metadata| Ok((metadata.len(), metadata.modified()?)));
        Self { has_wal, size_and_time: metadata.ok() }
    }
}

/// Opens the database. If a stamp is returned, the database was opened as immutable: the connection
/// sees no later change, and must be opened again once the stamp differs.
pub fn connect(path: &Path) -> rusqlite::Result<(Connection, Option<Stamp>)> {
    let open = |name: &Path, flags| {
        let connection =
            Connection::open_with_flags(name, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(64);
        // The triggers keep other programs from changing the log. With one in force, SQLite first copies
        // every page that an insert touches, which nearly doubles the cost of an append.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
        connection.execute_batch(SETTINGS).map(|()| connection)
    };
    match open(path, OpenFlags::SQLITE_OPEN_READ_WRITE) {
        // Reading a WAL database needs the `-wal` and `-shm` files beside it. If they cannot be
        // created and there is no WAL, as in a read-only copy, the database file alone is the whole
        // log.
        Err(cause)
            if matches!(
                cause.sqlite_error_code(),
                Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen)
            ) =>
        {
            let stamp = Stamp::of(path);
            if stamp.has_wal {
                // A writer may have just created those files, so try again.
                return open(path, OpenFlags::SQLITE_OPEN_READ_WRITE).map(|opened| (opened, None));
            }
            let bytes = path.as_os_str().as_encoded_bytes().iter();
            let escaped: String = bytes.map(|byte| format!("%{byte:02x}")).collect();
            let uri = format!("file:{escaped}?immutable=1");
            open(Path::new(&uri), OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)
                .map(|opened| (opened, Some(stamp)))
        }
        opened => opened.map(|opened| (opened, None)),
    }
}

/// Builds a database in a temporary directory and renames it into place, so that a reader finds a
/// whole log or none.
pub fn put_database(dir: &Path, build: impl FnOnce(&Path) -> rusqlite::Result<()>) -> Result<()> {
    let failed = |cause: io::Error| Error::io(format!("write to {}", dir.display()), &cause);
    let draft = tempfile::Builder::new().prefix(".new-").tempdir_in(dir).map_err(failed)?;
    let path = draft.path().join(DATABASE_FILE);
    build(&path).map_err(|cause| explain(&cause, Some(dir)))?;
    fs::File::options().write(true).open(&path).and_then(|file| file.sync_all()).map_err(failed)?;
    fs::rename(&path, dir.join(DATABASE_FILE)).and_then(|()| flush_dirs(dir)).map_err(failed)
}

pub fn enable_wal_and_close(connection: Connection) -> rusqlite::Result<()> {
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.close().map_err(|(_, cause)| cause)
}

pub fn initialise(connection: &Connection) -> rusqlite::Result<()> {
    let id = format!("log_{}", ulid::Ulid::generate());
    let transaction = connection.unchecked_transaction()?;
    transaction.execute_batch(
        &[
            &schema::sqlite_tables(),
            schema::CORRELATION_INDEX,
            schema::GUARDS,
            &projection_tables::definitions("TABLE", projection_tables::FIRST_VERSION),
            schema::PROJECTION_INDEXES,
        ]
        .concat(),
    )?;
    transaction.execute(
        "INSERT INTO log (id, format, effects, seq, hash, written_at, ordered_after) \
         VALUES (?1, ?2, '', 0, ?3, 0, 0)",
        (&id, format::FIRST, hash::genesis(&id)),
    )?;
    transaction.commit()
}

/// Creates a directory that only its owner can open, because anyone who can open a store can write
/// under any agent's name.
pub fn create_private_dir(dir: &Path) -> io::Result<()> {
    if let Some(parent) = dir.parent() {
        fs::create_dir_all(parent)?;
    }
    system::private_dirs().create(dir)
}

/// Flushes `dir` and its parent, so that the directory entries of a new store survive a crash.
pub fn flush_dirs(dir: &Path) -> io::Result<()> {
    system::make_dir_durable(dir)?;
    let _ = dir.parent().map(system::make_dir_durable);
    Ok(())
}

//! Clearing erased content from a store's files, and remembering that this is still to be done.

use std::{fs, io, path::Path};

use rusqlite::Connection;

use super::{
    explain::{explain, kept_locked},
    files::flush_dirs,
    layout::UNSCRUBBED_FILE,
    word_index,
};
use crate::{
    domain::error::{Error, Result},
    engine::db::interface::Unscrubbed,
};

pub fn mark(dir: &Path) -> Result<()> {
    let marked = fs::File::create(dir.join(UNSCRUBBED_FILE)).and_then(|_| flush_dirs(dir));
    marked.map_err(|cause| failed(dir, &cause))
}

pub fn unscrubbed(dir: &Path) -> Option<Unscrubbed> {
    let size_bytes = fs::metadata(dir.join(UNSCRUBBED_FILE)).ok()?.len();
    Some(if size_bytes == 0 { Unscrubbed::Abandoned } else { Unscrubbed::Pending })
}

/// The caller holds the write lock. Another writer may have done the work while it waited for that.
pub fn scrub(connection: &Connection, dir: &Path) -> Result<()> {
    if unscrubbed(dir).is_none() {
        return Ok(());
    }
    let mark = dir.join(UNSCRUBBED_FILE);
    match rewrite(connection, dir) {
        Ok(()) => fs::remove_file(mark).map_err(|cause| failed(dir, &cause)),
        Err(error) => {
            // Setting the length needs no space, so it works on a full disk too.
            let _ = fs::File::options().write(true).open(mark).and_then(|mark| mark.set_len(1));
            Err(error)
        }
    }
}

/// Moving rows between pages leaves copies in unused space, which only a rewrite is sure to clear.
fn rewrite(connection: &Connection, dir: &Path) -> Result<()> {
    let checkpoint =
        |()| connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
    let is_blocked = connection.execute_batch("VACUUM").and_then(checkpoint);
    // The checkpoint has waited for the searches that could still see the erased words.
    word_index::delete(dir)?;
    match is_blocked.map_err(|cause| explain(&cause, Some(dir)))? {
        true => Err(kept_locked(dir)),
        false => Ok(()),
    }
}

fn failed(dir: &Path, cause: &io::Error) -> Error {
    Error::io(format!("write to the store {}", dir.display()), cause)
}

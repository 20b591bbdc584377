//! Reading and writing artifacts' bytes in pieces. A plain query would make whole copies of them in memory.

use rusqlite::{Connection, MAIN_DB, OptionalExtension};

use crate::{domain::error::Result, engine::db::interface::EachChunk};

const CHUNK_BYTES: usize = 256 << 10;

/// The inner error is the one that `each` returned.
pub fn read(
    connection: &Connection,
    sha256: &str,
    each: &mut EachChunk,
) -> rusqlite::Result<Result<bool>> {
    let mut find = connection.prepare_cached("SELECT rowid FROM blobs WHERE sha256 = ?1")?;
    let Some(row) = find.query_row([sha256], |row| row.get(0)).optional()? else {
        return Ok(Ok(false));
    };
    let blob = connection.blob_open(MAIN_DB, c"blobs", c"content", row, true)?;
    let mut chunk = vec![0; blob.len().min(CHUNK_BYTES)];
    for start in (0..blob.len()).step_by(CHUNK_BYTES) {
        let read_bytes = blob.read_at(&mut chunk, start)?;
        if let Err(error) = each(&chunk[..read_bytes]) {
            return Ok(Err(error));
        }
    }
    Ok(Ok(true))
}

pub fn insert(connection: &Connection, sha256: &str, content: &[u8]) -> rusqlite::Result<()> {
    let insert = "INSERT INTO blobs (sha256, content) VALUES (?1, zeroblob(?2))";
    let row = connection.prepare_cached(insert)?.insert((sha256, content.len()))?;
    let mut blob = connection.blob_open(MAIN_DB, c"blobs", c"content", row, false)?;
    blob.write_at(content, 0).and_then(|()| blob.close())
}

//! The bytes of a request or a reply. All but the smallest are kept in a temporary file, so a client that
//! is slow to send or to read costs the hub disk space and no memory.

use std::{
    fs::File,
    io::{self, BufWriter, Read, Seek, Write},
};

use axum::body::Bytes;
use serde::Serialize;
use tempfile::{SpooledData, SpooledTempFile};

use crate::domain::error::{Error, Result};

/// The most that is kept in memory, and the size of the chunks in which a file is sent.
pub const SMALL_BYTES: usize = 64 << 10;

pub enum Payload {
    Small(Vec<u8>),
    /// The file has no name, and is read from its start.
    Large {
        file: File,
        size_bytes: u64,
    },
}

/// A payload that is being written.
pub struct Spool(BufWriter<SpooledTempFile>);

impl Spool {
    pub fn new() -> Self {
        Self(BufWriter::new(SpooledTempFile::new(SMALL_BYTES)))
    }

    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.write_all(bytes).map_err(failed)
    }

    pub fn finish(self) -> Result<Payload> {
        match self.0.into_inner().map_err(|cause| failed(cause.into_error()))?.into_inner() {
            SpooledData::InMemory(bytes) => Ok(Payload::Small(bytes.into_inner())),
            SpooledData::OnDisk(mut file) => {
                let size_bytes = file.stream_position().map_err(failed)?;
                file.rewind().map(|()| Payload::Large { file, size_bytes }).map_err(failed)
            }
        }
    }
}

impl Payload {
    pub fn of_json(value: &impl Serialize) -> Result<Self> {
        let mut spool = Spool::new();
        serde_json::to_writer(&mut spool.0, value).map_err(|cause| failed(cause.into()))?;
        spool.finish()
    }

    pub fn of_bytes(bytes: Vec<u8>) -> Result<Self> {
        if bytes.len() <= SMALL_BYTES {
            return Ok(Self::Small(bytes));
        }
        let mut spool = Spool::new();
        spool.add(&bytes).and_then(|()| spool.finish())
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Small(bytes) if bytes.is_empty())
    }

    pub fn is_large(&self) -> bool {
        matches!(self, Self::Large { .. })
    }

    pub fn into_bytes(self) -> Result<Vec<u8>> {
        match self {
            Self::Small(bytes) => Ok(bytes),
            Self::Large { mut file, size_bytes } => {
                let mut bytes = Vec::with_capacity(size_bytes as usize);
                file.read_to_end(&mut bytes).map(|_| bytes).map_err(failed)
            }
        }
    }

    /// Takes the next chunk, which is empty at the end. The file was just written, so reading it does not
    /// wait for the disk.
    pub fn next_chunk(&mut self) -> io::Result<Bytes> {
        match self {
            Self::Small(bytes) => Ok(std::mem::take(bytes).into()),
            Self::Large { file, .. } => {
                let mut chunk = Vec::with_capacity(SMALL_BYTES);
                file.take(SMALL_BYTES as u64).read_to_end(&mut chunk).map(|_| chunk.into())
            }
        }
    }
}

/// The hub's own directory is at fault, whatever the cause, so the error never says `not_found`.
pub fn failed(cause: io::Error) -> Error {
    let error = Error::io("use a temporary file on the hub", &cause);
    let code = if error.is_fault() { error.code } else { crate::domain::error::Code::Io };
    Error::new(code, error.message, "Ask the hub's admin to check its temporary directory, TMPDIR.")
}

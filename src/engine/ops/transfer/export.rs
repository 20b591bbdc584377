//! Writing a log as JSON Lines.

use std::{collections::HashSet, io, ops::ControlFlow};

use serde::Serialize;

use super::{reader::fingerprint, replies::Covered};
use crate::{
    domain::{
        Content,
        error::{Error, Result},
        export::{Artifact, EventLine, Header, Line, Trailer},
    },
    engine::{
        ops::pipeline_thread::{self, pipeline},
        store::Reader,
    },
};

const CHUNK_BYTES: usize = 256 << 10;

/// Receives an export, one chunk at a time.
pub type Sink<'a> = dyn FnMut(&[u8]) -> Result<()> + Send + 'a;

pub fn export(store: &Reader, write: &mut Sink) -> Result<Covered> {
    let (mut out, mut events) = (Chunks { chunk: Vec::new(), write, failure: None }, 0);
    let consume = |line: &Line| {
        events += u64::from(matches!(line, Line::Event(_)));
        match line {
            Line::Header(header) => out.push(header),
            Line::Event(event) => out.push(&EventLine::from(&**event)),
            Line::Artifact(artifact) => out.push(artifact),
            Line::Trailer(trailer) => out.push(trailer).and_then(|()| (out.write)(&out.chunk)),
        }
    };
    pipeline(consume, |send| lines(store, send))?;
    Ok(Covered { events, head: store.head().last.clone() })
}

fn lines(store: &Reader, send: &mut pipeline_thread::Send<Line>) -> Result<()> {
    let (head, mut exported) = (store.head(), HashSet::new());
    send(Line::Header(Header { format: head.format, log_id: head.log_id.clone() }), 0)?;
    store.scan_events(None, |seq, event| {
        let event = event.map_err(|error| error.about(format!("event {seq}")))?;
        let artifacts = event.artifact_digests()?;
        let size_bytes = event.size_bytes() + size_of_val(&event);
        send(Line::Event(Box::new(event)), size_bytes)?;
        for artifact in artifacts {
            if !exported.insert(fingerprint(&artifact)) {
                continue;
            }
            if let Some(content) = store.blob(&artifact.sha256)?.map(Content) {
                let size_bytes = content.0.len();
                send(
                    Line::Artifact(Artifact {
                        id: artifact.id.to_string(),
                        sha256: artifact.sha256,
                        content,
                    }),
                    size_bytes,
                )?;
            }
        }
        Ok(ControlFlow::Continue(()))
    })?;
    send(Line::Trailer(Trailer { head: head.last.clone() }), 0)
}

/// Gathers lines into chunks. A long line is spread over several, so it is never whole in memory.
struct Chunks<'a, 'b> {
    chunk: Vec<u8>,
    write: &'a mut Sink<'b>,
    failure: Option<Error>,
}

impl Chunks<'_, '_> {
    fn push(&mut self, line: &impl Serialize) -> Result<()> {
        let written = serde_json::to_writer(&mut *self, line);
        self.chunk.push(b'\n');
        written.map_err(|_| self.failure.take().expect("only writing a line can fail"))
    }
}

impl io::Write for Chunks<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.chunk.len() >= CHUNK_BYTES {
            self.flush()?;
        }
        let taken = bytes.len().min(CHUNK_BYTES);
        self.chunk.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.failure = (self.write)(&self.chunk).err();
        self.chunk.clear();
        if self.failure.is_some() { Err(io::ErrorKind::Other.into()) } else { Ok(()) }
    }
}

//! Writing a log as JSON Lines.

use std::{collections::HashSet, ops::ControlFlow};

use serde::Serialize;

use super::{reader::fingerprint, replies::Covered};
use crate::{
    domain::{
        Content,
        error::Result,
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
    let (mut chunk, mut events) = (Vec::new(), 0);
    let consume = |line: &Line| {
        match line {
            Line::Header(header) => push(&mut chunk, header),
            Line::Event(event) => push(&mut chunk, &EventLine::from(&**event)),
            Line::Artifact(artifact) => push(&mut chunk, artifact),
            Line::Trailer(trailer) => push(&mut chunk, trailer),
        }
        events += u64::from(matches!(line, Line::Event(_)));
        if chunk.len() >= CHUNK_BYTES || matches!(line, Line::Trailer(_)) {
            write(&chunk)?;
            chunk.clear();
        }
        Ok(())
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
            if let Some(content) = store.blob(&artifact.sha256, |bytes| Content(bytes.to_vec()))? {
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

fn push(chunk: &mut Vec<u8>, line: &impl Serialize) {
    serde_json::to_writer(&mut *chunk, line).expect("a line serialises");
    chunk.push(b'\n');
}

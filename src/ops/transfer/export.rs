//! Writing a log as JSON Lines.

use std::{collections::HashSet, ops::ControlFlow};

use serde::Serialize;

use super::{Covered, reader::fingerprint};
use crate::{
    domain::{
        Content,
        export::{Artifact, EventLine, Header, Trailer},
    },
    error::Result,
    store::Store,
};

const CHUNK_BYTES: usize = 256 << 10;

/// Passes the export to `write`, a chunk at a time.
pub fn export(store: &Store, write: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<Covered> {
    let (head, mut chunk, mut events) = (store.head(), Vec::new(), 0);
    let mut exported = HashSet::new();
    push(&mut chunk, &Header { format: head.format, log_id: head.log_id.clone() });
    store.scan_events(None, |seq, event| {
        let event = event.map_err(|error| error.about(format!("event {seq}")))?;
        push(&mut chunk, &EventLine::from(&event));
        events += 1;
        let artifacts = if event.artifact_ids.is_empty() {
            Vec::new()
        } else {
            event.parse_detail()?.artifacts
        };
        for artifact in
            artifacts.into_iter().filter(|artifact| exported.insert(fingerprint(artifact)))
        {
            if let Some(content) = store.blob(&artifact.sha256, |bytes| Content(bytes.to_vec()))? {
                push(
                    &mut chunk,
                    &Artifact { id: artifact.id.to_string(), sha256: artifact.sha256, content },
                );
                drain(&mut chunk, write)?;
            }
        }
        drain(&mut chunk, write).map(ControlFlow::Continue)
    })?;
    push(&mut chunk, &Trailer { head: head.last.clone() });
    write(&chunk).map(|()| Covered { events, head: head.last.clone() })
}

fn push(chunk: &mut Vec<u8>, line: &impl Serialize) {
    serde_json::to_writer(&mut *chunk, line).expect("a line serialises");
    chunk.push(b'\n');
}

fn drain(chunk: &mut Vec<u8>, write: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
    if chunk.len() >= CHUNK_BYTES {
        write(chunk)?;
        chunk.clear();
    }
    Ok(())
}

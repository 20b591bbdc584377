//! Exporting, importing and rebuilding a hub's whole log.

use std::io::{BufRead, BufReader, Read};

use serde::Deserialize;

use super::{
    requests::{Remote, RetryPolicy},
    transport::{Body, read_all},
};
use crate::{
    domain::{
        audit::Checkpoint,
        error::{Code, Error, Result},
    },
    engine::ops::{
        Answer,
        transfer::{Covered, Imported, Sink},
    },
};

const CHUNK_BYTES: usize = 256 << 10;

#[derive(Deserialize)]
struct Trailer {
    head: Checkpoint,
}

impl Remote {
    /// `route` is `log_export` or `log_backup`, which differ only in the role that they need.
    pub fn export(&self, route: &str, write: &mut Sink) -> Result<Covered> {
        let path = format!("/v1/{route}");
        let body =
            self.with_retries(RetryPolicy::Read, || self.open(&path, Body::Json(b"{}"), None))?;
        let cut_short = |why: String| {
            let message = format!("the export from {} was cut short: {why}", self.url());
            Error::new(
                Code::Unreachable,
                message,
                "Run the command again. A redaction ends the exports that are under way.",
            )
        };
        let (mut lines, mut chunk, mut events) =
            (BufReader::with_capacity(CHUNK_BYTES, body), Vec::new(), 0);
        loop {
            let start = chunk.len();
            lines.read_until(b'\n', &mut chunk).map_err(|cause| cut_short(cause.to_string()))?;
            match &chunk[start..] {
                line if !line.ends_with(b"\n") => {
                    return Err(cut_short("it has no trailer".into()));
                }
                line if line.starts_with(br#"{"record":"trailer""#) => {
                    let Trailer { head } = self.decode(line)?.reply;
                    return write(&chunk).map(|()| Covered { events, head });
                }
                line => events += u64::from(line.starts_with(br#"{"record":"event""#)),
            }
            if chunk.len() >= CHUNK_BYTES {
                write(&chunk)?;
                chunk.clear();
            }
        }
    }

    pub fn import(&self, export: &mut dyn Read) -> Result<Answer<Imported>> {
        let send = || self.open("/v1/log_import", Body::Stream(export), None).and_then(read_all);
        self.decode(&self.with_retries(RetryPolicy::Once, send)?)
    }

    pub fn rebuild(&self) -> Result<Covered> {
        Ok(self.call("/v1/log_rebuild", b"{}", RetryPolicy::Read, true)?.reply)
    }
}

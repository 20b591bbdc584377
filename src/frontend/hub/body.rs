//! Reading a request's body, within limits of size, memory and time.

use std::{sync::Arc, time::Duration};

use axum::body::{Body, HttpBody};
use http_body_util::BodyExt;
use tokio::time::{Instant, timeout_at};

use super::{
    json_weight::JsonWeight,
    payload::{Payload, SMALL_BYTES, Spool},
    shares::{Load, Share, Slot},
};
use crate::domain::{
    error::{Code, Error, Result},
    limits::{ARTIFACT_BYTES, REQUEST_BYTES, check_size},
};

/// Enough for the largest artifact with every byte escaped, plus the rest of the request.
const ESCAPED_ARTIFACT_BYTES: usize = 6 * ARTIFACT_BYTES + (16 << 20);
/// The largest artifact in base64.
const STRING_BYTES: usize = ARTIFACT_BYTES.div_ceil(3) * 4 + (1 << 20);
const FIRST_LIMIT: Duration = Duration::from_secs(10);
const STALL_LIMIT: Duration = Duration::from_secs(30);
const SLOWEST_BYTES_A_SECOND: u64 = 16 << 10;

/// What a body is, and how large it may be.
#[derive(Clone, Copy)]
pub enum Expected {
    Bytes(usize),
    /// The limit is on the JSON as it will be in memory.
    Json(usize),
}

pub struct Received {
    pub payload: Payload,
    /// How much memory it will take once it is read.
    pub weight_bytes: usize,
    pub slot: Option<Slot>,
}

pub async fn receive(body: Body, expected: Expected, share: &Arc<Share>) -> Result<Received> {
    let most_sent_bytes = match expected {
        Expected::Json(most) if most > 4 * REQUEST_BYTES => ESCAPED_ARTIFACT_BYTES,
        Expected::Json(most) | Expected::Bytes(most) => most,
    };
    let mut reader = ChunkReader::new(body, most_sent_bytes)?;
    // Taking the slot before the first read refuses the body before a client that waits for
    // `100 Continue` has sent it.
    let is_small = reader.stated_bytes.is_some_and(|stated| stated <= SMALL_BYTES);
    let slot = (!is_small).then(|| share.take(Load::Transfer)).transpose()?;
    let (mut spool, mut weight) = (Spool::new(), JsonWeight::default());
    while let Some(chunk) = reader.next().await? {
        if is_small && reader.stated_bytes == Some(chunk.len()) {
            return Ok(Received { payload: Payload::Small(chunk.into()), weight_bytes: 0, slot });
        }
        if let Expected::Json(most) = expected {
            weight.add(&chunk);
            check_size("the request", weight.total_bytes, most)?;
            if weight.longest_bytes > STRING_BYTES {
                check_size("a text or file in the request", weight.longest_bytes, ARTIFACT_BYTES)?;
            }
        }
        spool.add(&chunk)?;
    }
    let weight_bytes = match expected {
        Expected::Json(_) => weight.total_bytes,
        Expected::Bytes(_) => reader.read_bytes,
    };
    Ok(Received { payload: spool.finish()?, weight_bytes, slot })
}

struct ChunkReader {
    body: Body,
    most_bytes: usize,
    stated_bytes: Option<usize>,
    read_bytes: usize,
    started: Instant,
}

impl ChunkReader {
    /// Refuses a body whose stated length is too large, without reading it.
    fn new(body: Body, most_bytes: usize) -> Result<Self> {
        let stated_bytes =
            body.size_hint().exact().map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX));
        check_size("the request", stated_bytes.unwrap_or(0), most_bytes)?;
        Ok(Self { body, most_bytes, stated_bytes, read_bytes: 0, started: Instant::now() })
    }

    async fn next(&mut self) -> Result<Option<axum::body::Bytes>> {
        let allowed =
            FIRST_LIMIT + Duration::from_secs(self.read_bytes as u64 / SLOWEST_BYTES_A_SECOND);
        let deadline = (self.started + allowed).min(Instant::now() + STALL_LIMIT);
        let broken = |why: &str| {
            Error::new(Code::InvalidInput, format!("the request's body {why}"), "Send it again.")
        };
        let frame =
            timeout_at(deadline, self.body.frame()).await.map_err(|_| broken("came too slowly"))?;
        let Some(frame) = frame.transpose().map_err(|_| broken("was cut short"))? else {
            return Ok(None);
        };
        let chunk = frame.into_data().unwrap_or_default();
        self.read_bytes += chunk.len();
        check_size("the request", self.read_bytes, self.most_bytes).map(|()| Some(chunk))
    }
}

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
    limits::{ARTIFACT_BYTES, REQUEST_BYTES, check_size, too_large},
};

/// Enough for the largest artifact with every byte escaped, plus the rest of the request.
const ESCAPED_ARTIFACT_BYTES: usize = 6 * ARTIFACT_BYTES + (16 << 20);
/// The largest plan has about half as much.
const STRUCTURE_BYTES: usize = 64 << 20;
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
    // A body that is known to be large takes its slot before the first read. A refusal then comes before a
    // client that waits for `100 Continue` has sent it.
    let take_slot =
        |size_bytes| (size_bytes > SMALL_BYTES).then(|| share.take(Load::Transfer)).transpose();
    let mut slot = take_slot(reader.stated_bytes.unwrap_or(0))?;
    let (mut spool, mut weight) = (None, JsonWeight::default());
    let mut whole = Vec::new();
    while let Some(chunk) = reader.next().await? {
        if slot.is_none() {
            slot = take_slot(reader.read_bytes)?;
        }
        if let Expected::Json(most) = expected {
            weight.add(&chunk);
            check_weight(&weight, most)?;
        }
        match slot.is_none() && reader.stated_bytes == Some(chunk.len()) {
            true => whole = chunk.into(),
            false => spool.get_or_insert_with(Spool::new).add(&chunk)?,
        }
    }
    let weight_bytes = match expected {
        Expected::Json(_) => weight.total_bytes,
        Expected::Bytes(_) => reader.read_bytes,
    };
    let payload = spool.map_or(Ok(Payload::Small(whole)), Spool::finish)?;
    Ok(Received { payload, weight_bytes, slot })
}

fn check_weight(weight: &JsonWeight, most_bytes: usize) -> Result<()> {
    check_size("the request", weight.total_bytes, most_bytes)?;
    check_size(
        "the memory for the request's lists and objects",
        weight.structure_bytes,
        STRUCTURE_BYTES,
    )?;
    match weight.longest_bytes > STRING_BYTES {
        true => Err(too_large("a text or file in the request", ARTIFACT_BYTES)),
        false => Ok(()),
    }
}

impl Received {
    /// Whether memory must be reserved before it is read.
    pub fn is_heavy(&self) -> bool {
        self.payload.is_large() || self.weight_bytes > 2 * SMALL_BYTES
    }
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

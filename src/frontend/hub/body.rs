//! Reading a request's body, within limits of size, memory and time.

use std::{sync::Arc, time::Duration};

use axum::body::{Body, HttpBody};
use http_body_util::BodyExt;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout_at},
};

use crate::domain::{
    error::{Code, Error, Result},
    limits::{ARTIFACT_BYTES, check_size},
};

/// Enough for the largest artifact with every byte escaped, plus the rest of the request.
pub const JSON_BYTES: usize = 6 * ARTIFACT_BYTES + (16 << 20);
/// A body larger than this must wait for a share of the memory budget.
pub const SMALL_BYTES: usize = 256 << 10;
const BUDGET_MIB: usize = 512;
const FIRST_LIMIT: Duration = Duration::from_secs(10);
const STALL_LIMIT: Duration = Duration::from_secs(30);
const SLOWEST_BYTES_A_SECOND: u64 = 16 << 10;

/// The memory that large bodies share.
pub struct MemoryBudget(Arc<Semaphore>);

/// A body that has been read into memory. It holds its share of the budget until it is dropped.
pub struct BufferedBody {
    pub bytes: Vec<u8>,
    _share: Option<OwnedSemaphorePermit>,
}

impl Default for MemoryBudget {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(BUDGET_MIB)))
    }
}

impl MemoryBudget {
    pub async fn read(&self, body: Body, most_bytes: usize) -> Result<BufferedBody> {
        let (mut reader, mut buffered) =
            (ChunkReader::new(body, most_bytes)?, BufferedBody { bytes: Vec::new(), _share: None });
        while let Some(chunk) = reader.next().await? {
            if buffered._share.is_none() && reader.read_bytes > SMALL_BYTES {
                let (mib, asked_at) =
                    (reader.stated_bytes.unwrap_or(most_bytes).div_ceil(1 << 20), Instant::now());
                buffered._share = self
                    .0
                    .clone()
                    .acquire_many_owned(u32::try_from(mib).unwrap_or(u32::MAX))
                    .await
                    .ok();
                // Time spent waiting for the budget does not count against the client's deadline.
                reader.started += asked_at.elapsed();
            }
            buffered.bytes.extend_from_slice(&chunk);
        }
        Ok(buffered)
    }
}

pub struct ChunkReader {
    body: Body,
    most_bytes: usize,
    stated_bytes: Option<usize>,
    read_bytes: usize,
    started: Instant,
}

impl ChunkReader {
    /// Refuses a body whose stated length is too large, without reading it.
    pub fn new(body: Body, most_bytes: usize) -> Result<Self> {
        let stated_bytes =
            body.size_hint().exact().map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX));
        check_size("the request", stated_bytes.unwrap_or(0), most_bytes)?;
        Ok(Self { body, most_bytes, stated_bytes, read_bytes: 0, started: Instant::now() })
    }

    pub async fn next(&mut self) -> Result<Option<axum::body::Bytes>> {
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

//! The threads that read: a pool for ordinary reads, one for reads of large artifacts, and a thread for
//! each job that scans the whole log.

use std::sync::{Arc, Mutex, PoisonError, mpsc};

use tokio::sync::{Semaphore, oneshot};

use super::{memory::MemoryBudget, reply::crashed, shares::Share, store_thread::keep_running};
use crate::{
    client::{Client, Location},
    domain::{
        error::Result,
        limits::{ARTIFACT_BYTES, BODY_BYTES},
    },
    engine::service::is_large_read,
};

const READERS: usize = 4;
/// The most bulk jobs that run at once. Further ones wait.
const BULK_JOBS: usize = 2;
/// The most that one read holds: a result of the largest size, a goal that quotes another, and a copy.
const LARGE_READ_BYTES: usize = 3 * ARTIFACT_BYTES;

pub struct Readers {
    ordinary: Pool,
    large: Pool,
    bulk_turns: Arc<Semaphore>,
    /// A redaction waits for no other kind of job.
    redaction_turn: Arc<Semaphore>,
    location: Location,
}

struct Pool(mpsc::Sender<QueuedRead>);

type QueuedRead = Box<dyn FnOnce(&Client) + Send>;

impl Readers {
    pub fn start(location: &Location) -> Self {
        Self {
            ordinary: Pool::start(location, READERS),
            large: Pool::start(location, 1),
            bulk_turns: Arc::new(Semaphore::new(BULK_JOBS)),
            redaction_turn: Arc::new(Semaphore::new(1)),
            location: location.clone(),
        }
    }

    /// Runs a small read for the hub itself.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Client) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.ordinary.run(work).await?
    }

    /// Runs a read for a token. If it turns out to need a large artifact, it is run again once there is
    /// memory for that.
    pub async fn run_for<T: Send + 'static>(
        &self,
        share: &Share,
        memory: &MemoryBudget,
        work: impl Fn(&Client) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let _turn = share.read_turns.acquire().await;
        let try_small = move |client: &Client| {
            let outcome = client.service(false).and_then(|service| {
                service.most_read_bytes.set(Some(BODY_BYTES as u64));
                work(client)
            });
            (outcome, work)
        };
        match self.ordinary.run(try_small).await? {
            (Err(error), work) if is_large_read(&error) => {
                let reserved = memory.reserve(LARGE_READ_BYTES).await;
                self.large.run(move |client| (work(client), reserved).0).await?
            }
            (outcome, _) => outcome,
        }
    }

    /// Runs `work` on its own thread and connection, so that it does not delay ordinary reads.
    pub async fn run_bulk<T: Send + 'static>(
        &self,
        share: &Share,
        work: impl FnOnce(&Client) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let _turn = share.bulk_turn.acquire().await;
        self.run_on_own_thread(&self.bulk_turns, work).await
    }

    pub async fn run_redaction<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Client) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run_on_own_thread(&self.redaction_turn, work).await
    }

    async fn run_on_own_thread<T: Send + 'static>(
        &self,
        turns: &Arc<Semaphore>,
        work: impl FnOnce(&Client) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (turn, location) = (turns.clone().acquire_owned().await, self.location.clone());
        let run = move || {
            let (_turn, client) = (turn, Client::new(location, None));
            client.service(false).and_then(|_| work(&client))
        };
        // This needs a plain thread: a PostgreSQL connection cannot block on one of the runtime's threads.
        let (answer, answered) = oneshot::channel();
        std::thread::Builder::new().spawn(move || answer.send(run()).is_ok()).map_err(crashed)?;
        answered.await.map_err(crashed)?
    }
}

impl Pool {
    fn start(location: &Location, threads: usize) -> Self {
        let (queue, jobs) = mpsc::channel::<QueuedRead>();
        for jobs in std::iter::repeat_n(Arc::new(Mutex::new(jobs)), threads) {
            let next = move || jobs.lock().unwrap_or_else(PoisonError::into_inner).recv();
            keep_running(location, move |client| {
                while let Ok(job) = next() {
                    job(client);
                }
            });
        }
        Self(queue)
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Client) -> T + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        let job = move |client: &Client| {
            if !answer.is_closed() {
                let _ = answer.send(work(client));
            }
        };
        self.0.send(Box::new(job)).map_err(crashed)?;
        answered.await.map_err(crashed)
    }
}

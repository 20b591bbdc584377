//! A pool of threads for ordinary reads, and separate threads for jobs that scan the whole log.

use std::sync::{Arc, Mutex, PoisonError, mpsc};

use tokio::sync::{Semaphore, oneshot};

use super::{reply::crashed, store_thread::keep_running};
use crate::{
    client::{Client, Location},
    domain::error::Result,
};

const READERS: usize = 4;
/// The most bulk jobs that run at once. Further ones wait.
const BULK_JOBS: usize = 2;

pub struct Readers {
    queue: mpsc::Sender<QueuedRead>,
    bulk_permits: Arc<Semaphore>,
    location: Location,
}

type QueuedRead = Box<dyn FnOnce(&Client) + Send>;

impl Readers {
    pub fn start(location: &Location) -> Self {
        let (queue, jobs) = mpsc::channel::<QueuedRead>();
        let jobs = Arc::new(Mutex::new(jobs));
        for jobs in std::iter::repeat_n(jobs, READERS) {
            let next = move || jobs.lock().unwrap_or_else(PoisonError::into_inner).recv();
            keep_running(location, move |client| {
                while let Ok(job) = next() {
                    job(client);
                }
            });
        }
        Self {
            queue,
            bulk_permits: Arc::new(Semaphore::new(BULK_JOBS)),
            location: location.clone(),
        }
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Client) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        let job = move |client: &Client| {
            if !answer.is_closed() {
                let _ = answer.send(work(client));
            }
        };
        self.queue.send(Box::new(job)).map_err(crashed)?;
        answered.await.map_err(crashed)?
    }

    /// Runs `work` on its own thread and connection, so that it does not delay ordinary reads.
    pub fn run_bulk<T: Send + 'static, Work: FnOnce(&Client) -> Result<T> + Send + 'static>(
        &self,
        work: Work,
    ) -> impl Future<Output = Result<T>> + use<T, Work> {
        let (permits, location) = (self.bulk_permits.clone(), self.location.clone());
        async move {
            let permit = permits.acquire_owned().await;
            let run = move || {
                let (_permit, client) = (permit, Client::new(location, None));
                client.service(false).and_then(|_| work(&client))
            };
            // This needs a plain thread: a PostgreSQL connection cannot block on one of the
            // runtime's threads.
            let (answer, answered) = oneshot::channel();
            std::thread::Builder::new()
                .spawn(move || answer.send(run()).is_ok())
                .map_err(crashed)?;
            answered.await.map_err(crashed)?
        }
    }
}

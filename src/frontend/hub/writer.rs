//! The one thread that writes. Requests that arrive before a commit begins share that commit.

use std::{
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use tokio::sync::oneshot;

use super::{
    metrics::Metrics,
    payload::Payload,
    reply::crashed,
    request::{Job, Lane},
    store_thread::keep_running,
    tokens::unknown_token,
};
use crate::{
    client::{Client, Location},
    domain::{
        Name,
        error::{Code, Result},
    },
    engine::service::Service,
};

/// How many jobs are taken from the queue at a time. Their keys are looked up together.
const MOST_IN_A_WAVE: usize = 64;
const MOST_IN_A_BATCH: usize = 256;
/// After this long a batch takes no more jobs, so that its first is not kept from its subscribers.
const LONGEST_BATCH: Duration = Duration::from_millis(5);

pub struct WriteQueue(mpsc::Sender<QueuedWrite>);

struct QueuedWrite {
    job: Job,
    token: Name,
    answer: oneshot::Sender<Result<Payload>>,
}

/// The jobs that the writer takes from its queue for one commit. It takes them in waves, so that a job
/// which arrives while the transaction is open can still join it.
struct Round<'a> {
    first: Option<QueuedWrite>,
    queue: &'a mpsc::Receiver<QueuedWrite>,
    taken: usize,
    /// Jobs that need a transaction of their own. They run after the batch.
    unbatched: Vec<QueuedWrite>,
}

impl WriteQueue {
    pub fn start(location: &Location, metrics: Arc<Metrics>) -> Self {
        let (queue, jobs) = mpsc::channel::<QueuedWrite>();
        keep_running(location, move |client| {
            let mut is_tuned = false;
            while let Ok(first) = jobs.recv() {
                is_tuned = is_tuned
                    || client.service(false).and_then(Service::expect_steady_writes).is_ok();
                let mut round = Round::starting_with(first, &jobs);
                if let Some(first) = round.next_batched() {
                    metrics.batch_size.observe(write_batch(client, vec![first], &mut round) as f64);
                }
                for job in round.unbatched {
                    job.write_alone(client);
                }
            }
        });
        Self(queue)
    }

    /// Returns once the write is durable, or has failed.
    pub async fn write(&self, job: Job, token: Name) -> Result<Payload> {
        let (answer, answered) = oneshot::channel();
        self.0.send(QueuedWrite { job, token, answer }).map_err(crashed)?;
        answered.await.map_err(crashed)?
    }
}

impl<'a> Round<'a> {
    fn starting_with(first: QueuedWrite, queue: &'a mpsc::Receiver<QueuedWrite>) -> Self {
        Self { first: Some(first), queue, taken: 0, unbatched: Vec::new() }
    }

    /// The waiting jobs that fit in a wave which has `count` already.
    fn next_wave(&mut self, count: usize) -> Vec<QueuedWrite> {
        std::iter::from_fn(|| self.next_batched()).take(MOST_IN_A_WAVE - count).collect()
    }

    /// Takes the next waiting job that can be batched, and sets aside any others that it meets.
    /// Returns `None` if the queue is empty or the round is full.
    fn next_batched(&mut self) -> Option<QueuedWrite> {
        while self.taken < MOST_IN_A_BATCH {
            let queued = self.first.take().or_else(|| self.queue.try_recv().ok())?;
            self.taken += 1;
            if queued.job.lane() == Lane::Batched {
                return Some(queued);
            }
            self.unbatched.push(queued);
        }
        None
    }
}

/// Writes `jobs` and the round's other batched jobs in one transaction. Returns the number of jobs.
fn write_batch(client: &Client, mut jobs: Vec<QueuedWrite>, round: &mut Round) -> usize {
    let (mut outcomes, mut revoked) = (Vec::new(), Vec::new());
    let committed = client.service(false).and_then(|service| {
        service.group_commit(|batch| {
            let started = Instant::now();
            revoked = batch.revoked_tokens()?;
            jobs.extend(round.next_wave(jobs.len()));
            while let wave @ [_, ..] = &jobs[outcomes.len()..] {
                batch.look_up_keys(wave.iter().map(|queued| &queued.job.caller))?;
                for QueuedWrite { job, token, .. } in wave {
                    outcomes.push(match revoked.contains(token) {
                        true => Err(unknown_token()),
                        false => job.request.run_in_batch(batch, &job.caller)?,
                    });
                }
                if started.elapsed() < LONGEST_BATCH {
                    jobs.extend(round.next_wave(0));
                }
            }
            Ok(())
        })
    });
    // If the batch failed, fail the waiting jobs with it. Otherwise each would wait just as long to
    // find that the store is down.
    if committed.is_err() {
        jobs.extend(std::iter::from_fn(|| round.next_batched()));
    }
    let count = jobs.len();
    match committed {
        Ok(()) => jobs.into_iter().zip(outcomes).for_each(|(job, outcome)| job.finish(outcome)),
        // The store itself failed, perhaps during the commit, so it is not safe to run any job
        // again.
        Err(fault) if fault.is_fault() && fault.code != Code::Damaged => {
            jobs.into_iter().for_each(|job| job.finish(Err(fault.clone())));
        }
        // One request made the batch fail. Run each job alone, so that only that request fails.
        Err(_) => jobs.into_iter().for_each(|job| match revoked.contains(&job.token) {
            true => job.finish(Err(unknown_token())),
            false => job.write_alone(client),
        }),
    }
    count
}

impl QueuedWrite {
    fn write_alone(self, client: &Client) {
        let outcome = self.job.run(client);
        self.finish(outcome);
    }

    fn finish(self, outcome: Result<Payload>) {
        // A client that has disconnected can get the outcome by repeating the request with the same
        // key.
        let _ = self.answer.send(outcome);
    }
}

//! The one thread that writes. What arrives before a commit begins shares it.

use std::sync::{Arc, mpsc};

use tokio::sync::oneshot;

use super::{
    auth::unknown_token,
    keep_running,
    metrics::Metrics,
    operations::{Lane, Request},
    reply::crashed,
};
use crate::{
    client::{Client, Location},
    domain::{
        Name,
        error::{Code, Result},
    },
    engine::ops::Caller,
};

const MOST_IN_A_BATCH: usize = 256;

pub struct WriteQueue(mpsc::Sender<Job>);

struct Job {
    request: Box<dyn Request>,
    caller: Caller,
    token: Name,
    answer: oneshot::Sender<Result<Vec<u8>>>,
}

impl WriteQueue {
    pub fn start(location: &Location, metrics: Arc<Metrics>) -> Self {
        let (queue, jobs) = mpsc::channel::<Job>();
        keep_running(location, move |client| {
            while let Ok(first) = jobs.recv() {
                let (mut alone, waiting) = (Vec::new(), [first].into_iter().chain(jobs.try_iter()));
                let mut together = waiting.take(MOST_IN_A_BATCH).filter_map(|job| {
                    match job.request.lane(&job.caller) {
                        Lane::Together => Some(job),
                        _ => {
                            alone.push(job);
                            None
                        }
                    }
                });
                if let Some(first) = together.next() {
                    metrics.batch_size.observe(write_together(client, first, together) as f64);
                }
                alone.into_iter().for_each(|job| job.write_alone(client));
            }
        });
        Self(queue)
    }

    /// Returns once the write is durable, or has failed.
    pub async fn write(
        &self,
        request: Box<dyn Request>,
        caller: Caller,
        token: Name,
    ) -> Result<Vec<u8>> {
        let (answer, answered) = oneshot::channel();
        self.0.send(Job { request, caller, token, answer }).map_err(crashed)?;
        answered.await.map_err(crashed)?
    }
}

/// Takes from `more` for as long as it has any, and returns how many it took in all.
fn write_together(client: &Client, first: Job, mut more: impl Iterator<Item = Job>) -> usize {
    let (mut jobs, mut outcomes, mut revoked) = (vec![first], Vec::new(), Vec::new());
    let committed = client.service(false).and_then(|service| {
        service.group_commit(|batch| {
            revoked = batch.revoked_tokens()?;
            while let Some(job) = jobs.get(outcomes.len()) {
                outcomes.push(match revoked.contains(&job.token) {
                    true => Err(unknown_token()),
                    false => job.request.join(batch, &job.caller)?,
                });
                jobs.extend(more.next());
            }
            Ok(())
        })
    });
    // Those that wait behind a store that has failed would each take as long to find that out.
    if committed.is_err() {
        jobs.extend(more);
    }
    let count = jobs.len();
    match committed {
        Ok(()) => jobs.into_iter().zip(outcomes).for_each(|(job, outcome)| job.finish(outcome)),
        // The store itself has failed, perhaps in the middle of the commit, so nothing is repeated.
        Err(fault) if fault.is_fault() && fault.code != Code::Damaged => {
            jobs.into_iter().for_each(|job| job.finish(Err(fault.clone())));
        }
        // One request has spoilt the batch, and should be the only one to fail.
        Err(_) => jobs.into_iter().for_each(|job| match revoked.contains(&job.token) {
            true => job.finish(Err(unknown_token())),
            false => job.write_alone(client),
        }),
    }
    count
}

impl Job {
    fn write_alone(self, client: &Client) {
        let outcome = self.request.run(client, &self.caller);
        self.finish(outcome);
    }

    fn finish(self, outcome: Result<Vec<u8>>) {
        // A caller that has gone finds out by repeating its key.
        let _ = self.answer.send(outcome);
    }
}

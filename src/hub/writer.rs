//! The one thread that writes. What arrives during one commit shares the next.

use std::sync::{Arc, mpsc};

use tokio::sync::oneshot;

use super::{
    gate::unknown_token,
    keep_running,
    metrics::Metrics,
    operations::{Lane, Request},
    reply::crashed,
};
use crate::{
    client::{Client, Location},
    domain::Name,
    error::{Code, Result},
    ops::Caller,
};

const MOST_IN_A_BATCH: usize = 256;

pub struct Writer(mpsc::Sender<Job>);

struct Job {
    request: Box<dyn Request>,
    caller: Caller,
    token: Name,
    answer: oneshot::Sender<Result<Vec<u8>>>,
}

impl Writer {
    pub fn start(location: &Location, metrics: Arc<Metrics>) -> Self {
        let (queue, jobs) = mpsc::channel::<Job>();
        keep_running(location, move |client| {
            while let Ok(first) = jobs.recv() {
                let waiting = [first].into_iter().chain(jobs.try_iter()).take(MOST_IN_A_BATCH);
                let (together, alone): (Vec<_>, Vec<_>) =
                    waiting.partition(|job| job.request.lane(&job.caller) == Lane::Together);
                if !together.is_empty() {
                    metrics.batch_size.observe(together.len() as f64);
                    write_together(client, together);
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

fn write_together(client: &Client, jobs: Vec<Job>) {
    let (mut outcomes, mut revoked) = (Vec::new(), Vec::new());
    let committed = client.service(false).and_then(|service| {
        service.together(|batch| {
            revoked = batch.revoked_tokens()?;
            jobs.iter().try_for_each(|job| {
                let is_revoked = revoked.contains(&job.token);
                outcomes.push(if is_revoked {
                    Err(unknown_token())
                } else {
                    job.request.join(batch, &job.caller)?
                });
                Ok(())
            })
        })
    });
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

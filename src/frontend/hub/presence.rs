//! Marking the agents that wait on this hub as listening, once however many streams each has.

use std::{
    collections::HashMap,
    sync::mpsc::{self, RecvTimeoutError},
    time::Duration,
};

use tokio::sync::oneshot;

use super::keep_running;
use crate::{client::Location, domain::Agent};

const LOOK_EVERY: Duration = Duration::from_secs(1);

pub struct Usher(mpsc::Sender<Move>);

/// Its agent counts as listening while this lives.
pub struct Seat(Agent, mpsc::Sender<Move>);

enum Move {
    Arrive(Agent, oneshot::Sender<()>),
    Leave(Agent),
}

impl Usher {
    pub fn start(location: &Location) -> Self {
        let (queue, moves) = mpsc::channel();
        keep_running(location, move |client| {
            let (mut streams, mut presence_guard) = (HashMap::<Agent, usize>::new(), None);
            loop {
                let next = moves.recv_timeout(LOOK_EVERY);
                if presence_guard.is_none() {
                    presence_guard =
                        client.service(false).ok().map(|service| service.presence_guard());
                    presence_guard.iter_mut().for_each(|presence_guard| {
                        streams.keys().for_each(|agent| presence_guard.take(agent))
                    });
                }
                match next {
                    Ok(Move::Arrive(agent, seated)) => {
                        if *streams
                            .entry(agent.clone())
                            .and_modify(|count| *count += 1)
                            .or_insert(1)
                            == 1
                        {
                            presence_guard
                                .iter_mut()
                                .for_each(|presence_guard| presence_guard.take(&agent));
                        }
                        let _ = seated.send(());
                    }
                    Ok(Move::Leave(agent)) => match streams.get_mut(&agent) {
                        Some(count @ 2..) => *count -= 1,
                        _ => {
                            streams.remove(&agent);
                            presence_guard
                                .iter_mut()
                                .for_each(|presence_guard| presence_guard.leave(&agent));
                        }
                    },
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return,
                }
                presence_guard.iter_mut().for_each(|presence_guard| presence_guard.show_life());
            }
        });
        Self(queue)
    }

    pub async fn seat(&self, agent: Agent) -> Seat {
        let (seated, is_seated) = oneshot::channel();
        let _ = self.0.send(Move::Arrive(agent.clone(), seated));
        let seat = Seat(agent, self.0.clone());
        let _ = is_seated.await;
        seat
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let _ = self.1.send(Move::Leave(self.0.clone()));
    }
}

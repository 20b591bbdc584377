//! Marking the agents that wait on this hub as listening. An agent with several streams is marked once.

use std::{
    collections::HashMap,
    sync::mpsc::{self, RecvTimeoutError},
    time::Duration,
};

use tokio::sync::oneshot;

use super::store_thread::keep_running;
use crate::{
    client::{Client, Location},
    domain::Agent,
};

/// How often the thread wakes to refresh the marks when no stream opens or closes.
const REFRESH_EVERY: Duration = Duration::from_secs(1);

/// The handle of the thread that records in the store which agents are listening.
pub struct PresenceTracker(mpsc::Sender<StreamChange>);

/// An agent counts as listening until this value is dropped.
pub struct Listening(Agent, mpsc::Sender<StreamChange>);

enum StreamChange {
    /// The sender is signalled once the agent has been marked.
    Opened(Agent, oneshot::Sender<()>),
    Closed(Agent),
}

impl PresenceTracker {
    pub fn start(location: &Location) -> Self {
        let (queue, changes) = mpsc::channel();
        keep_running(location, move |client| record(client, &changes));
        Self(queue)
    }

    /// Marks `agent` as listening, and returns once other processes can see the mark.
    pub async fn listen(&self, agent: Agent) -> Listening {
        let (marked, is_marked) = oneshot::channel();
        let _ = self.0.send(StreamChange::Opened(agent.clone(), marked));
        let listening = Listening(agent, self.0.clone());
        let _ = is_marked.await;
        listening
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = self.1.send(StreamChange::Closed(self.0.clone()));
    }
}

/// Counts each agent's streams, and keeps the marks in the store up to date until the hub stops.
fn record(client: &Client, changes: &mpsc::Receiver<StreamChange>) {
    let mut streams = HashMap::<Agent, usize>::new();
    // `None` until the store has been opened.
    let mut marks = None;
    loop {
        let next = changes.recv_timeout(REFRESH_EVERY);
        if marks.is_none()
            && let Ok(service) = client.service(false)
        {
            let marks = marks.insert(service.presence_guard());
            streams.keys().for_each(|agent| marks.take(agent));
        }
        match next {
            Ok(StreamChange::Opened(agent, marked)) => {
                let count = streams.entry(agent.clone()).or_default();
                *count += 1;
                if *count == 1
                    && let Some(marks) = &mut marks
                {
                    marks.take(&agent);
                }
                let _ = marked.send(());
            }
            Ok(StreamChange::Closed(agent)) => match streams.get_mut(&agent) {
                Some(count @ 2..) => *count -= 1,
                _ => {
                    streams.remove(&agent);
                    if let Some(marks) = &mut marks {
                        marks.leave(&agent);
                    }
                }
            },
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if let Some(marks) = &mut marks {
            marks.heartbeat();
        }
    }
}

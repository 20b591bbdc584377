//! The stream on which a hub announces that its log has changed.

use std::{
    io::{BufRead, BufReader},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use super::{
    requests::{FIRST_PAUSE, Remote, RetryPolicy},
    transport::{Body, Request},
};
use crate::domain::{
    Filter,
    error::{Error, Result},
};

/// The stream counts as broken after this long, which is four of the hub's heartbeat intervals.
const SILENCE_LIMIT: Duration = Duration::from_secs(20);
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

pub struct ChangeStream<'a> {
    remote: &'a Remote,
    /// Whether other agents see the token's agent as listening while the stream is open.
    listens: bool,
    /// The hub announces a change at once only for events that match this filter.
    pub filter: Filter,
    /// Receives `true` for a change and `false` for a heartbeat. `None` while disconnected.
    signals: Option<Receiver<bool>>,
}

impl<'a> ChangeStream<'a> {
    pub fn new(remote: &'a Remote, listens: bool) -> Self {
        Self { remote, listens, filter: Filter::default(), signals: None }
    }

    /// Opens the stream unless it is open. No change after this returns is missed.
    pub fn connect(&mut self) -> Result<()> {
        if self.signals.is_some() {
            return Ok(());
        }
        let mut query = form_urlencoded::Serializer::new(String::new());
        query
            .extend_pairs(self.filter.pairs())
            .extend_pairs(self.listens.then_some(("listen", "true")));
        let (path, remote) = (format!("/v1/changes?{}", query.finish()), self.remote);
        let open =
            || remote.open(Request { path: &path, body: Body::None, silence: Some(SILENCE_LIMIT) });
        let lines = BufReader::new(remote.with_retries(RetryPolicy::Brief, open)?)
            .lines()
            .map_while(Result::ok);
        let (sender, signals) = mpsc::channel();
        let listen = move || {
            lines
                .filter(|line| !line.is_empty())
                .try_for_each(|line| sender.send(line.starts_with("data:")))
        };
        thread::Builder::new()
            .spawn(listen)
            .map_err(|cause| Error::io("listen to the hub", &cause))?;
        self.signals = Some(signals);
        Ok(())
    }

    /// Closes a stream that counts as listening. The next wait opens one that does not.
    pub fn stop_listening(&mut self) {
        if std::mem::take(&mut self.listens) {
            self.signals = None;
        }
    }

    /// Waits for a change for up to `LONGEST_SLEEP`, and not past `until`. Returns true if the log
    /// may have grown.
    pub fn wait(&mut self, until: Option<Instant>) -> Result<bool> {
        let longest =
            until.map_or(LONGEST_SLEEP, |until| until.saturating_duration_since(Instant::now()));
        if let Some(signals) = &self.signals {
            match signals.recv_timeout(longest.min(LONGEST_SLEEP)) {
                // Drain the queue, so that several changes cause one attempt.
                Ok(changed) => {
                    return Ok(signals.try_iter().fold(changed, |any, changed| any | changed));
                }
                Err(RecvTimeoutError::Timeout) => return Ok(false),
                Err(RecvTimeoutError::Disconnected) => {}
            }
        }
        self.signals = None;
        // Pause before reconnecting, or a proxy that closes every stream would cause a busy loop.
        thread::sleep(FIRST_PAUSE);
        self.connect().map(|()| true)
    }
}

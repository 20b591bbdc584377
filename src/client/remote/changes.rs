//! The stream on which a hub announces that its log has changed.

use std::{
    io::{BufRead, BufReader},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use super::{
    requests::{FIRST_PAUSE, Remote, RetryPolicy},
    transport::{Body, Fault},
};
use crate::domain::{
    Filter,
    error::{Code, Error, Result},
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
    has_connected: bool,
    /// Whether anything has come on this stream. The hub sends a heartbeat at once, so until then a proxy
    /// may be holding the stream back, and the log is polled.
    has_heard: bool,
}

impl<'a> ChangeStream<'a> {
    pub fn new(remote: &'a Remote, listens: bool) -> Self {
        Self {
            remote,
            listens,
            filter: Filter::default(),
            signals: None,
            has_connected: false,
            has_heard: false,
        }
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
        let (query, remote) = (query.finish(), self.remote);
        let open_at = |route: &str, is_post: bool| {
            let body = if is_post { Body::Json(b"") } else { Body::None };
            remote.open(&format!("/v1/{route}?{query}"), body, Some(SILENCE_LIMIT))
        };
        // Some proxies hold back the response to a GET until it ends. An older hub takes only a GET.
        let open = || match open_at("follow_changes", true) {
            Err(Fault::Lasting(error)) if error.code == Code::NotFound => open_at("changes", false),
            opened => opened,
        };
        // After the first connection, the caller retries by itself.
        let retry = if self.has_connected { RetryPolicy::Brief } else { RetryPolicy::Read };
        let lines = BufReader::new(remote.with_retries(retry, open)?).lines().map_while(Result::ok);
        let (sender, signals) = mpsc::channel();
        let listen = move || {
            lines
                .filter(|line| !line.is_empty())
                .try_for_each(|line| sender.send(line.starts_with("data:")))
        };
        thread::Builder::new()
            .spawn(listen)
            .map_err(|cause| Error::io("listen to the hub", &cause))?;
        (self.signals, self.has_connected, self.has_heard) = (Some(signals), true, false);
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
                    self.has_heard = true;
                    return Ok(signals.try_iter().fold(changed, |any, changed| any | changed));
                }
                Err(RecvTimeoutError::Timeout) => return Ok(!self.has_heard),
                Err(RecvTimeoutError::Disconnected) => {}
            }
        }
        self.signals = None;
        // Pause before reconnecting, or a proxy that closes every stream would cause a busy loop.
        thread::sleep(FIRST_PAUSE);
        self.connect().map(|()| true)
    }
}

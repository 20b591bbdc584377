//! Hearing from a hub that its log has changed.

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

/// Four of the hub's heartbeats.
const SILENCE_LIMIT: Duration = Duration::from_secs(20);
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

pub struct ChangeStream<'a> {
    remote: &'a Remote,
    /// Whether the token's agent counts as listening meanwhile.
    listens: bool,
    /// Only these events are worth waking for at once.
    pub filter: Filter,
    /// True for a change, and false for a heartbeat.
    heard: Option<Receiver<bool>>,
}

impl<'a> ChangeStream<'a> {
    pub fn new(remote: &'a Remote, listens: bool) -> Self {
        Self { remote, listens, filter: Filter::default(), heard: None }
    }

    /// Once this returns, no later change is missed.
    pub fn connect(&mut self) -> Result<()> {
        if self.heard.is_some() {
            return Ok(());
        }
        let mut query = form_urlencoded::Serializer::new(String::new());
        query
            .extend_pairs(self.filter.pairs())
            .extend_pairs(self.listens.then_some(("listen", "true")));
        let (path, remote) = (format!("/v1/changes?{}", query.finish()), self.remote);
        let open =
            || remote.open(Request { path: &path, body: Body::None, silence: Some(SILENCE_LIMIT) });
        let lines =
            BufReader::new(remote.persist(RetryPolicy::Brief, open)?).lines().map_while(Result::ok);
        let (tell, heard) = mpsc::channel();
        let listen = move || {
            lines
                .filter(|line| !line.is_empty())
                .try_for_each(|line| tell.send(line.starts_with("data:")))
        };
        thread::Builder::new()
            .spawn(listen)
            .map_err(|cause| Error::io("listen to the hub", &cause))?;
        self.heard = Some(heard);
        Ok(())
    }

    /// Waits a little, and by `until` at the latest. True if the log may have grown.
    pub fn wait(&mut self, until: Option<Instant>) -> Result<bool> {
        let longest =
            until.map_or(LONGEST_SLEEP, |until| until.saturating_duration_since(Instant::now()));
        match self
            .heard
            .as_ref()
            .map(|heard| (heard.recv_timeout(longest.min(LONGEST_SLEEP)), heard))
        {
            Some((Ok(changed), heard)) => {
                Ok(heard.try_iter().fold(changed, |any, changed| any | changed))
            }
            Some((Err(RecvTimeoutError::Timeout), _)) => Ok(false),
            _ => {
                self.heard = None;
                // A stream that a proxy ends at once must not be asked for as fast as it ends.
                thread::sleep(FIRST_PAUSE);
                self.connect().map(|()| true)
            }
        }
    }
}

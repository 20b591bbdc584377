//! Server-sent events. Each subscriber reads from the tail at its own pace, so a slow one delays
//! nobody else.

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::{body::Body, http::HeaderValue, response::Response};
use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};

use super::{
    auth::Call,
    interests::Registered,
    payload::{self, Payload, Spool},
    presence::Listening,
    redactions::SinceRedaction,
    reply,
    shares::{Load, Share, Slot},
    state::Hub,
    tail::{TailState, frame},
};
use crate::{
    domain::{
        EventId, Filter, Grant, Role,
        error::{Code, Error, Result},
        string_enum,
    },
    engine::service::machine_time,
};

/// With one more frame of the usual size, a chunk still needs no temporary file.
const CHUNK_BYTES: usize = payload::SMALL_BYTES / 2;
const PAGE: usize = 32;

struct Subscriber {
    hub: Arc<Hub>,
    carries_events: bool,
    registered: Registered,
    grant: Grant,
    share: Arc<Share>,
    /// What is left of frames that are too long to send at once.
    unsent: Option<(Payload, SinceRedaction)>,
    state: watch::Receiver<TailState>,
    generation: u64,
    /// The last event that was sent, or skipped by the filter.
    seq: u64,
    /// The last event that a stream of changes has announced.
    announced_seq: u64,
    heartbeat_at: Instant,
    has_begun: bool,
    _listening: Option<Listening>,
    _slot: Slot,
}

string_enum! {
    Switch("true or false") { True = "true", False = "false" }
}

/// Streams each matching event, starting after a cursor or at the end of the log.
pub async fn events(hub: &Arc<Hub>, mut call: Call) -> Result<Response> {
    let header = call.head.headers.get("last-event-id").filter(|id| !id.is_empty());
    let resumed = header.map(|id| String::from_utf8_lossy(id.as_bytes()).parse()).transpose();
    let resumed = resumed.map_err(|error: Error| error.about("Last-Event-ID"))?;
    // A client that reconnects repeats its first URL, so the header is newer than the query and
    // wins.
    let first = call.take("since_event_id")?;
    subscribe(hub, call, resumed.or(first), true).await
}

/// Streams notices that the log has changed, without the events. A matching event is announced at
/// once, and any other by the next heartbeat.
pub async fn changes(hub: &Arc<Hub>, call: Call) -> Result<Response> {
    subscribe(hub, call, None, false).await
}

async fn subscribe(
    hub: &Arc<Hub>,
    mut call: Call,
    cursor: Option<EventId>,
    carries_events: bool,
) -> Result<Response> {
    let asked = call.take::<Switch>("listen")?;
    // A stream has no pages, but clients often pass on all the options of a list, so ignore
    // `limit`.
    call.query.retain(|(name, _)| name != "limit");
    let (filter, grant) = (Filter::from_pairs(&call.query)?, call.grant);
    let slot = call.share.take(Load::Stream)?;
    let listens = asked.map_or(carries_events && filter.to_agent.contains(&grant.agent), |asked| {
        asked == Switch::True
    });
    let (registered, state) = (hub.tail.interests.register(filter), hub.tail.subscribe());
    let generation = state.borrow().generation;
    let seq = hub
        .readers
        .run(move |client| client.service(false)?.seq_of_or_tip(cursor.as_ref()))
        .await
        .map_err(|error| match error.code {
            Code::NotFound => Error::invalid(error.message, error.hint),
            _ => error,
        })?;
    let listening = match listens && grant.role.covers(Role::Agent) {
        true => Some(hub.presence.listen(grant.agent.clone()).await),
        false => None,
    };
    let (hub, heartbeat_at) = (hub.clone(), Instant::now());
    let subscriber = Subscriber {
        hub,
        carries_events,
        registered,
        grant,
        share: call.share,
        unsent: None,
        _slot: slot,
        state,
        generation,
        seq,
        announced_seq: seq,
        heartbeat_at,
        has_begun: false,
        _listening: listening,
    };
    let chunks = futures_util::stream::unfold(subscriber, |mut subscriber| async {
        subscriber.next().await.map(|chunk| (Ok::<_, Infallible>(chunk), subscriber))
    });
    let mut response = reply::of_type("text/event-stream", Body::from_stream(chunks));
    response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    Ok(response)
}

impl Subscriber {
    /// The next chunk, or `None` to end the stream. The client then reconnects, and either resumes
    /// or is told why it cannot.
    async fn next(&mut self) -> Option<Vec<u8>> {
        loop {
            let head = {
                let state = self.state.borrow();
                let is_over =
                    state.generation != self.generation || state.revoked.contains(&self.grant.id);
                let has_expired = self.grant.check_not_expired(machine_time()).is_err();
                if is_over || has_expired || self.hub.closing.is_cancelled() {
                    return None;
                }
                state.seq
            };
            if let Some((payload, since)) = &mut self.unsent {
                let is_outdated = payload.is_large() && since.has_had_one();
                match payload.next_chunk().ok().filter(|_| !is_outdated)? {
                    chunk if chunk.is_empty() => self.unsent = None,
                    chunk => return Some(chunk.into()),
                }
            }
            // The first heartbeat tells the client that it is subscribed, so it comes before any event.
            if !std::mem::replace(&mut self.has_begun, true) {
                return self.heartbeat_if_due();
            }
            let Some(first) = self.registered.interest.take_news() else {
                self.seq = self.seq.max(head);
                if let Some(heartbeat) = self.heartbeat_if_due() {
                    return Some(heartbeat);
                }
                let _ =
                    timeout_at(self.heartbeat_at, self.registered.interest.wake.notified()).await;
                continue;
            };
            self.seq = self.seq.max(first.saturating_sub(1));
            if self.carries_events {
                let since = self.hub.tail.redactions.since_now();
                let frames = self.frames().await?;
                if !frames.is_empty() {
                    // There may be more than fitted.
                    self.registered.interest.note_news(self.seq + 1);
                    self.unsent = Some((frames, since));
                }
            } else if let Some(change) = self.change_if_matched(head) {
                return Some(change);
            }
        }
    }

    fn heartbeat_if_due(&mut self) -> Option<Vec<u8>> {
        if Instant::now() < self.heartbeat_at {
            return None;
        }
        self.heartbeat_at =
            Instant::now() + Duration::from_secs(if self.carries_events { 15 } else { 5 });
        let is_unannounced = !self.carries_events && self.seq > self.announced_seq;
        Some(if is_unannounced { self.change() } else { b": ping\n\n".to_vec() })
    }

    async fn frames(&mut self) -> Option<Payload> {
        let mut chunk = Vec::new();
        let add = |frame: &[u8]| {
            chunk.extend_from_slice(frame);
            chunk.len() < CHUNK_BYTES
        };
        if let Some(reached) = self.hub.tail.read(self.seq, &self.registered.interest.filter, add) {
            self.seq = reached;
            return Payload::of_bytes(chunk).ok();
        }
        let (filter, after) = (self.registered.interest.filter.clone(), self.seq);
        let read = self.hub.readers.run_for(&self.share, &self.hub.memory, move |client| {
            let (events, reached) = client.service(false)?.events_after(&filter, after, PAGE)?;
            let mut spool = Spool::new();
            events.into_iter().try_for_each(|event| spool.add(&frame(&event.with_checksum())))?;
            Ok((spool.finish()?, reached))
        });
        let (frames, reached) = read.await.ok()?;
        self.seq = reached;
        Some(frames)
    }

    fn change_if_matched(&mut self, head: u64) -> Option<Vec<u8>> {
        let mut is_matched = false;
        let reached = self.hub.tail.read(self.seq, &self.registered.interest.filter, |_| {
            is_matched = true;
            // One match is enough.
            false
        });
        self.seq = head.max(reached.unwrap_or(head));
        (is_matched || reached.is_none()).then(|| self.change())
    }

    fn change(&mut self) -> Vec<u8> {
        self.announced_seq = self.seq;
        format!("event: change\ndata: {}\n\n", self.seq).into_bytes()
    }
}

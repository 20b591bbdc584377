//! The one thread that follows the end of the log. It caches the latest events for all subscribers,
//! records lease expiries when they are due, and notices revoked tokens and redactions.

use std::{
    collections::VecDeque,
    sync::{Arc, PoisonError, RwLock, mpsc},
    thread,
    time::Duration,
};

use serde_json::{Value, json};
use tokio::sync::watch;

use super::{
    interests::Interests,
    logging::Logger,
    redactions::Redactions,
    reply::{self, crashed},
    store_thread::keep_running,
};
use crate::{
    client::Location,
    domain::{
        Effect, Event, Filter, Name,
        error::{Code, Error, Result},
        lag_warning,
    },
    engine::service::{Changes, Service},
};

/// The most events in the cache. A subscriber that falls further behind reads from the store.
const KEPT_EVENTS: usize = 4096;
const KEPT_BYTES: usize = 16 << 20;
const PAGE: usize = 256;
/// With no subscribers, the thread pauses this long between reads, and need not follow every
/// commit.
const UNWATCHED_PAUSE: Duration = Duration::from_millis(20);
const AFTER_FAULT: Duration = Duration::from_millis(250);

pub struct Tail {
    recent: RwLock<Recent>,
    state: watch::Sender<TailState>,
    /// They are told of an event after the cache has it, and before `state` does.
    pub interests: Interests,
    pub redactions: Redactions,
}

/// The state that subscribers watch for changes.
#[derive(Default)]
pub struct TailState {
    pub seq: u64,
    pub revoked: Vec<Name>,
    /// Increased to end every open stream: a stream ends once this differs from its value at the
    /// start.
    pub generation: u64,
    fault: Option<Error>,
}

/// A cache of consecutive events with their frames. The first is the event numbered `after + 1`.
#[derive(Default)]
struct Recent {
    after: u64,
    events: VecDeque<(Event, Vec<u8>)>,
    size_bytes: usize,
}

impl Tail {
    /// Starts the thread, and returns once it has read the log for the first time.
    pub fn start(location: &Location, logger: Logger) -> Result<Arc<Self>> {
        let tail = Arc::new(Self {
            recent: RwLock::default(),
            state: watch::Sender::default(),
            interests: Interests::default(),
            redactions: Redactions::default(),
        });
        let (own, (started, first_read)) = (tail.clone(), mpsc::sync_channel(1));
        keep_running(location, move |client| {
            loop {
                let Err(fault) = client.service(false).and_then(|service| {
                    own.follow(service, &logger, || {
                        let _ = started.try_send(Ok(()));
                        if own.set_fault(None) {
                            logger.write("info", "the store is back", Value::Null);
                        }
                    })
                });
                if own.set_fault(Some(fault.clone())) {
                    logger.write(
                        "error",
                        "the store cannot be read",
                        json!({"error": fault.to_string()}),
                    );
                }
                let _ = started.try_send(Err(fault));
                thread::sleep(AFTER_FAULT);
            }
        });
        first_read.recv().map_err(crashed)?.map(|()| tail)
    }

    pub fn subscribe(&self) -> watch::Receiver<TailState> {
        self.state.subscribe()
    }

    /// Calls `each` with the frame of every matching event after the event `after`, until it
    /// returns false. Returns the last event that was examined, or `None` if the cache no longer
    /// reaches back to `after`.
    pub fn read(
        &self,
        after: u64,
        filter: &Filter,
        mut each: impl FnMut(&[u8]) -> bool,
    ) -> Option<u64> {
        let recent = self.recent.read().unwrap_or_else(PoisonError::into_inner);
        let skipped = usize::try_from(after.checked_sub(recent.after)?).ok()?;
        let mut matching =
            recent.events.iter().skip(skipped).filter(|(event, _)| filter.matches(event));
        Some(
            matching
                .find(|(_, frame)| !each(frame))
                .map_or(recent.last().max(after), |(event, _)| event.seq),
        )
    }

    pub fn is_revoked(&self, token: &Name) -> bool {
        self.state.borrow().revoked.contains(token)
    }

    /// The number of the log's last event, and the number of subscribers.
    pub fn extent(&self) -> (u64, usize) {
        (self.state.borrow().seq, self.state.receiver_count())
    }

    /// Whether the last attempt to read the store failed.
    pub fn has_fault(&self) -> bool {
        self.state.borrow().fault.is_some()
    }

    /// The error that must stop the hub, if any. Once the store has been removed or replaced, the
    /// hub's connections point at the old one.
    pub fn fatal_fault(&self) -> Option<Error> {
        self.state.borrow().fault.clone().filter(|fault| fault.code == Code::StoreNotFound)
    }

    pub fn end_streams(&self) {
        self.state.send_modify(|state| state.generation += 1);
        self.interests.tell_all(self.extent().0 + 1);
    }

    fn follow(
        &self,
        service: &Service,
        logger: &Logger,
        on_caught_up: impl Fn(),
    ) -> Result<std::convert::Infallible> {
        let mut changes = Changes::subscribe(service, None)?;
        let mut was_lagging = false;
        loop {
            if let Some(behind_ms) = changes.clock_lag_ms.filter(|_| !was_lagging) {
                logger.write("warning", &lag_warning(behind_ms), Value::Null);
            }
            was_lagging = changes.clock_lag_ms.is_some();
            let (revoked, last_redaction) = service.revoked_tokens_and_last_redaction()?;
            self.redactions.note_latest(last_redaction);
            if self.state.send_if_modified(|state| {
                std::mem::replace(&mut state.revoked, revoked) != state.revoked
            }) {
                self.interests.tell_all(self.extent().0 + 1);
            }
            self.catch_up(service, changes.seen_seq())?;
            on_caught_up();
            if self.state.receiver_count() == 0 {
                thread::sleep(UNWATCHED_PAUSE);
            }
            changes.wait(None)?;
        }
    }

    fn catch_up(&self, service: &Service, head: u64) -> Result<()> {
        let recent = || self.recent.write().unwrap_or_else(PoisonError::into_inner);
        let mut last = recent().last();
        // The log can shrink, after a restore or a failover to a standby that lagged.
        if head < last && service.seq_of_or_tip(None)? < last {
            (*recent(), last) = (Recent { after: head, ..Recent::default() }, head);
            self.end_streams();
        }
        if head > last && (self.state.receiver_count() == 0 || head - last > KEPT_EVENTS as u64) {
            *recent() = Recent { after: head, ..Recent::default() };
            self.interests.tell_all(std::mem::replace(&mut last, head) + 1);
        }
        loop {
            self.state.send_if_modified(|state| std::mem::replace(&mut state.seq, last) != last);
            if last >= head {
                return Ok(());
            }
            let (events, reached) = service.events_after(&Filter::default(), last, PAGE)?;
            for event in events.into_iter().map(Event::with_checksum) {
                let frame = frame(&event);
                // Filters do not read the body or the metadata, so the cache does not keep them twice.
                let event = Event { body: String::new(), metadata: Default::default(), ..event };
                // A subscriber that is woken must wait here, until the event is in the cache.
                let mut recent = recent();
                self.interests.tell(&event);
                recent.add(event, frame);
            }
            let mut recent = recent();
            if recent.last() != reached {
                *recent = Recent { after: reached, ..Recent::default() };
                self.interests.tell_all(last + 1);
            }
            if reached <= last {
                return Ok(());
            }
            last = reached;
        }
    }

    /// Records or clears the store's fault, and returns whether the hub's health changed.
    fn set_fault(&self, fault: Option<Error>) -> bool {
        self.state.send_if_modified(|state| {
            std::mem::replace(&mut state.fault, fault).is_some() != state.fault.is_some()
        })
    }
}

impl Recent {
    fn last(&self) -> u64 {
        self.after + self.events.len() as u64
    }

    fn add(&mut self, event: Event, frame: Vec<u8>) {
        // Empty the cache after a redaction, because it may hold the erased content.
        if event.known_effect() == Some(Effect::Redacted) {
            *self = Self { after: event.seq - 1, ..Self::default() };
        }
        self.size_bytes += frame.len();
        self.events.push_back((event, frame));
        while (self.events.len() > KEPT_EVENTS || self.size_bytes > KEPT_BYTES)
            && let Some((_, oldest)) = self.events.pop_front()
        {
            (self.after, self.size_bytes) = (self.after + 1, self.size_bytes - oldest.len());
        }
    }
}

/// An event as a server-sent event. Nothing needs escaping, because neither an id nor compact JSON
/// has line breaks.
pub fn frame(event: &Event) -> Vec<u8> {
    [
        format!("id: {}\nevent: logstream\ndata: ", event.id).as_bytes(),
        &reply::encoded(event),
        b"\n\n",
    ]
    .concat()
}

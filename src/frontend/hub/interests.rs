//! Which subscribers an event is for. The tail asks once for each event, so a commit wakes only those, and
//! costs nothing for the thousand others.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
};

use tokio::sync::Notify;

use crate::domain::{Agent, Event, Filter};

const NO_NEWS: u64 = u64::MAX;

/// The interests by recipient. Those whose filter names no recipient are under `None`.
#[derive(Default, Clone)]
pub struct Interests(Arc<Mutex<ByRecipient>>);

type ByRecipient = HashMap<Option<Agent>, Vec<Arc<Interest>>>;

pub struct Interest {
    pub filter: Filter,
    /// No event that the subscriber has yet to look at comes before this one.
    first_news: AtomicU64,
    pub wake: Notify,
}

/// An interest is listed until this is dropped.
pub struct Registered {
    pub interest: Arc<Interest>,
    interests: Interests,
}

impl Interests {
    /// The new interest counts every event as news, until its subscriber has caught up.
    pub fn register(&self, filter: Filter) -> Registered {
        let interest = Arc::new(Interest { filter, first_news: 0.into(), wake: Notify::new() });
        let mut all = self.lock();
        interest.keys().for_each(|key| all.entry(key).or_default().push(interest.clone()));
        Registered { interest, interests: self.clone() }
    }

    pub fn tell(&self, event: &Event) {
        let all = self.lock();
        let lists: Vec<_> = match &event.to_agent {
            Some(agent) if agent.is_everyone() => all.values().collect(),
            to_agent => {
                let recipients = to_agent.iter().cloned().chain(event.also_to()).map(Some);
                recipients.chain([None]).filter_map(|key| all.get(&key)).collect()
            }
        };
        for interest in lists.into_iter().flatten() {
            if interest.first_news.load(SeqCst) == NO_NEWS && interest.filter.matches(event) {
                interest.note_news(event.seq);
            }
        }
    }

    /// Makes every subscriber look for itself at the hub's state, and at the events from `seq` on.
    pub fn tell_all(&self, seq: u64) {
        self.lock().values().flatten().for_each(|interest| interest.note_news(seq));
    }

    fn lock(&self) -> MutexGuard<'_, ByRecipient> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Interest {
    pub fn note_news(&self, seq: u64) {
        self.first_news.fetch_min(seq, SeqCst);
        self.wake.notify_one();
    }

    /// The first event that may match since the last call. The caller must then read the tail to its end.
    pub fn take_news(&self) -> Option<u64> {
        Some(self.first_news.swap(NO_NEWS, SeqCst)).filter(|seq| *seq != NO_NEWS)
    }

    fn keys(&self) -> impl Iterator<Item = Option<Agent>> {
        let recipients = &self.filter.to_agent;
        recipients.iter().cloned().map(Some).chain(recipients.is_empty().then_some(None))
    }
}

impl Drop for Registered {
    fn drop(&mut self) {
        let mut all = self.interests.lock();
        for key in self.interest.keys() {
            let Some(list) = all.get_mut(&key) else { continue };
            list.retain(|other| !Arc::ptr_eq(other, &self.interest));
            if list.is_empty() {
                all.remove(&key);
            }
        }
    }
}

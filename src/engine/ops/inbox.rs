//! An agent's inbox: the tasks where it is that agent's turn, and its unread messages.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    operation::{ReadOp, WriteOp},
    recorder::Recorder,
    task::TaskRecord,
};
use crate::{
    domain::{
        Action, Agent, Draft, Effect, Event, EventId, Moment, NextStep, Timestamp,
        error::{Code, Error, Result},
        limits,
        phrase::{option, phrase},
    },
    engine::store::{Page, Reader},
};

/// What is waiting for an agent. Reading it consumes nothing.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    pub agent: Agent,
    /// Only what came after this cursor: an event's id, its `seq`, or a time as the log writes it.
    pub since: Option<EventId>,
    /// The most items, and the most messages, to return.
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Inbox {
    pub items: Vec<Item>,
    pub messages: Vec<Event>,
    /// The number of items plus the number of messages.
    pub count: usize,
    /// Pass this as `since` to see only what is newer. It does not advance if `has_more` is set.
    pub cursor: EventId,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_more: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    pub action: Action,
    /// The event that made it this agent's turn.
    pub turn_seq: u64,
    pub task: TaskRecord,
}

/// Take the caller's messages out of its inbox. They stay in the log.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MarkRead {
    /// The first and the last message that were read.
    pub messages: [EventId; 2],
}

impl ReadOp for Read {
    fn read(&self, store: &Reader, warnings: &mut Vec<String>) -> Result<Inbox> {
        let (after, limit) = (self.after(store)?, limits::page(self.limit)?);
        let mut items = Page::new(limit);
        for task in store.inbox(&self.agent, after, limit + 1)? {
            let Some((_, action)) = task.turn() else { continue };
            let (turn_seq, task) = (task.turn_seq, TaskRecord::of(store, task)?);
            let size_bytes = task.size_bytes();
            if items.offer(Item { action, turn_seq, task }, size_bytes).is_break() {
                break;
            }
        }
        // A read cannot record an expiry, so warn the requester and the agents that could claim the
        // task.
        for task in store.leases_to_check()? {
            if task.lease_expired(store.clock)
                && (task.requester == self.agent || task.is_for(&self.agent))
            {
                let holder = task.holder().map_or("", |holder| holder);
                warnings.push(format!("the lease of {holder} on task {} has expired", task.number));
            }
        }
        let messages = store.unread(&self.agent, after, limit)?;
        let has_more = items.has_more || messages.has_more;
        let cursor = if has_more { self.since.clone() } else { store.tip()? };
        Ok(Inbox {
            count: items.items.len() + messages.items.len(),
            items: items.items,
            messages: messages.items,
            cursor: cursor.unwrap_or_else(|| EventId::trusted("0")),
            has_more,
        })
    }
}

impl Read {
    fn after(&self, store: &Reader) -> Result<u64> {
        let last = store.head().last.seq;
        match self.since.as_ref().map(|cursor| cursor.parse::<u64>()) {
            Some(Ok(seq)) if seq <= last => Ok(seq),
            Some(Ok(seq)) => Err(Error::new(
                Code::NotFound,
                format!("the cursor {seq} is past the end of this log, which has {last} events"),
                phrase![
                    "Check ",
                    option("store"),
                    ", and get a cursor from ",
                    NextStep::ReadInboxCursor,
                    "."
                ],
            )),
            _ => match self.since.as_deref().and_then(Timestamp::exact) {
                Some(time) => store.seq_before(Moment::Time(time)),
                None => store.seq_after(self.since.as_ref()),
            },
        }
    }
}

impl Inbox {
    /// The first and the last message, which `MarkRead` needs to mark them all as read.
    pub fn message_span(&self) -> Option<[EventId; 2]> {
        Some([self.messages.first()?.id.clone(), self.messages.last()?.id.clone()])
    }

    /// Whether the inbox holds anything besides the tasks that the agent has already claimed.
    pub fn has_news(&self) -> bool {
        !self.messages.is_empty() || self.items.iter().any(|item| item.action != Action::Work)
    }
}

impl WriteOp for MarkRead {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let mut draft = Draft::of_log(Effect::Read, "inbox", recorder.agent.clone());
        let [first, last] = self.messages.each_ref().map(|id| recorder.store.seq_of(id));
        draft.detail.read = Some([first?, last?]);
        recorder.record(draft)
    }

    fn reply(&self, _: &Reader, event: Event) -> Result<Event> {
        Ok(event)
    }
}

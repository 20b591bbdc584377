//! Reading the log's events.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{answer::both, operation::ReadOp};
pub use crate::engine::store::Order;
use crate::{
    domain::{Event, EventId, Filter, Moment, error::Result, limits},
    engine::store::{EventQuery, Page, Reader},
};

/// The events that match.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    #[serde(default)]
    pub filter: Filter,
    /// Only events after this one.
    pub since_event_id: Option<EventId>,
    /// Only events before this one.
    pub before_event_id: Option<EventId>,
    /// The default is oldest first.
    pub order: Option<Order>,
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Events {
    pub events: Vec<Event>,
    pub count: usize,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_more: bool,
}

/// The matching events after a position, and the position to continue from.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tail {
    #[serde(default)]
    pub filter: Filter,
    #[serde(default)]
    #[serde(deserialize_with = "crate::engine::ops::known_fields::only")]
    pub position: Position,
    pub limit: Option<usize>,
}

/// A reader's position in the log.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Position {
    /// The last event that was read or skipped. Null is the start of the log.
    pub cursor: Option<EventId>,
    /// Up to this event, read only the events whose task or message is still in a recipient's
    /// inbox.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settled_until: Option<EventId>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Batch {
    #[serde(flatten)]
    pub events: Events,
    #[serde(flatten)]
    pub position: Position,
}

impl<'de> Deserialize<'de> for Batch {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        both(from).map(|(events, position)| Self { events, position })
    }
}

impl ReadOp for List {
    fn read(&self, store: &Reader, warnings: &mut Vec<String>) -> Result<Events> {
        warnings.extend(store.warning_about(&[self.filter.since_created_at.map(Moment::Time)])?);
        let query = EventQuery {
            after: store.seq_after(self.since_event_id.as_ref())?,
            before: self.before_event_id.as_ref().map(|id| store.seq_of(id)).transpose()?,
            order: self.order.unwrap_or(Order::Asc),
            ..EventQuery::new(&self.filter, limits::page(self.limit)?)
        };
        Ok(store.events(&query)?.into())
    }
}

impl ReadOp for Tail {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<Batch> {
        let after = store.seq_after(self.position.cursor.as_ref())?;
        let mut query =
            EventQuery { after, ..EventQuery::new(&self.filter, limits::page(self.limit)?) };
        let last = |page: &Page<Event>| page.items.last().map(|event| event.id.clone());
        if let Some(until) = &self.position.settled_until {
            let until_seq = store.seq_of(until)?;
            let page = store.events(&EventQuery {
                before: Some(until_seq + 1),
                unsettled: true,
                ..query
            })?;
            if !page.items.is_empty() {
                let position = if page.has_more {
                    Position { cursor: last(&page), settled_until: Some(until.clone()) }
                } else {
                    Position { cursor: Some(until.clone()), settled_until: None }
                };
                return Ok(Batch { events: page.into(), position });
            }
            query.after = after.max(until_seq);
        }
        let page = store.events(&query)?;
        let cursor = if page.items.is_empty() { store.tip()? } else { last(&page) };
        Ok(Batch { events: page.into(), position: Position { cursor, settled_until: None } })
    }
}

impl From<Page<Event>> for Events {
    fn from(page: Page<Event>) -> Self {
        let events: Vec<_> = page.items.into_iter().map(Event::with_checksum).collect();
        Self { count: events.len(), events, has_more: page.has_more }
    }
}

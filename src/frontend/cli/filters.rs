//! The filter options that `event list`, `event wait` and `watch` share.

use super::{
    input::{Limit, OrEmpty, all, given},
    session::Session,
};
use crate::{
    client::parse_time,
    domain::{Agent, EventId, EventType, Filter, Name, Status, TaskId, Timestamp},
};

#[derive(clap::Args)]
#[command(next_help_heading = "Filters (repeat one to match any of its values)")]
pub struct Filters {
    /// Only this stream
    #[arg(long)]
    stream: Vec<OrEmpty<Name>>,
    /// Only this room
    #[arg(long)]
    room: Vec<OrEmpty<Name>>,
    /// Only this topic
    #[arg(long)]
    topic: Vec<OrEmpty<Name>>,
    /// Only this type
    #[arg(long = "type", value_name = "TYPE")]
    kind: Vec<OrEmpty<EventType>>,
    /// Only this status
    #[arg(long)]
    status: Vec<OrEmpty<Status>>,
    /// Only events to this agent or to '*'
    #[arg(long, value_name = "NAME")]
    to_agent: Vec<OrEmpty<Agent>>,
    /// Leave out events that this agent wrote
    #[arg(long, value_name = "NAME")]
    exclude_from_agent: Vec<OrEmpty<Agent>>,
    /// Only this task or conversation
    #[arg(long, value_name = "ID")]
    correlation_id: Vec<OrEmpty<TaskId>>,
    /// Only events after this one
    #[arg(long, value_name = "EVENT")]
    pub since_event_id: Option<OrEmpty<EventId>>,
    /// Only events at or after this time, such as 1d, yesterday or 2026-03-15T10:30:00Z
    #[arg(long, value_name = "TIME", value_parser = |text: &str| OrEmpty::parse(text, parse_time))]
    since_created_at: Option<OrEmpty<Timestamp>>,
    #[command(flatten)]
    pub limit: Limit,
}

impl Filters {
    pub fn filter(&self, session: &Session) -> Filter {
        Filter {
            stream: all(&self.stream),
            room: all(&self.room),
            topic: all(&self.topic),
            kind: all(&self.kind),
            status: all(&self.status),
            to_agent: all(&self.to_agent),
            from_agent: session.writers(),
            exclude_from_agent: all(&self.exclude_from_agent),
            correlation_id: all(&self.correlation_id),
            since_created_at: given(self.since_created_at.clone()),
        }
    }
}

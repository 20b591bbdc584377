//! `batonlog event`, which reads and writes raw events. The task rules still apply to them.

use std::time::Duration;

use serde::Serialize;

use super::{
    exit::Exit,
    filters::Filters,
    input::{self, ClaimOption, Metadata, OrEmpty, Timeout, given, text_option},
    orphan::OrphanCheck,
    session::Session,
    watch,
};
use crate::{
    client::{Watch, WatchStart},
    domain::{
        Agent, ArtifactId, CommitId, Event, EventId, EventType, Name, Status, TaskId, error::Result,
    },
    engine::{
        ops::event_read::Order,
        ops::{
            event_read::{self, Events},
            event_write,
        },
    },
    frontend::view::{self, Text},
};

text_option!(Body, "body", "The event's text");

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Append an event; one that names a task goes through the task's rules
    Append(Box<Append>),
    /// List events, oldest first
    List(List),
    /// Wait until a matching event exists
    Wait(Wait),
    /// Answer an event
    Ack(Ack),
    /// The same as `batonlog watch`
    Watch(watch::Args),
}

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog event append --type status --stream project/shop --room status --to-agent '*' \\
    --body 'main is frozen until the release is out'")]
pub struct Append {
    /// Lower-case letters, digits, '.', '_' and '-', such as task.reply
    #[arg(long = "type", value_name = "TYPE")]
    kind: EventType,
    /// The event's stream, such as project/shop
    #[arg(long)]
    stream: Name,
    /// The event's room, such as delegation, patches or status
    #[arg(long)]
    room: Name,
    /// A subject within the room
    #[arg(long)]
    topic: Option<OrEmpty<Name>>,
    /// Whose inbox it goes to, or '*' for everyone's
    #[arg(long, value_name = "NAME")]
    to_agent: Option<OrEmpty<Agent>>,
    /// The id of the task or conversation
    #[arg(long, value_name = "ID")]
    correlation_id: Option<OrEmpty<TaskId>>,
    /// The git branch that the event is about
    #[arg(long)]
    branch: Option<OrEmpty<Name>>,
    /// The commit that the event is about, never a branch or tag
    #[arg(long, value_name = "COMMIT")]
    base_commit: Option<OrEmpty<CommitId>>,
    #[command(flatten)]
    message: MessageOptions,
    #[command(flatten)]
    metadata: Metadata,
    /// An artifact that the event refers to (repeatable)
    #[arg(long = "artifact-id", value_name = "ID")]
    artifact_ids: Vec<ArtifactId>,
    /// The delivery that you looked at, if the event judges one
    #[arg(long, value_name = "EVENT")]
    delivery: Option<EventId>,
}

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog event ack evt_01JQ3V8Z6K4T9W2X5Y7B1C0DEF --status claimed --from-agent codex")]
pub struct Ack {
    /// The event to answer
    #[arg(value_name = "EVENT")]
    event_id: EventId,
    /// A subject within the room [default: the event's]
    #[arg(long)]
    topic: Option<OrEmpty<Name>>,
    #[command(flatten)]
    message: MessageOptions,
}

#[derive(clap::Args)]
struct MessageOptions {
    /// open, claimed, ready, applied, blocked, failed, superseded, completed or cancelled
    #[arg(long)]
    status: Option<OrEmpty<Status>>,
    #[command(flatten)]
    body: Body,
    #[command(flatten)]
    claim: ClaimOption,
    /// Act as if you were the requester; the log records the override
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog event list --order desc --limit 10
  batonlog event list --to-agent codex --type task.request --since-created-at 2026-03-15")]
pub struct List {
    /// asc for oldest first, or desc for newest first [default: asc]
    #[arg(long)]
    order: Option<Order>,
    /// Only events before this one
    #[arg(long, value_name = "EVENT")]
    before_event_id: Option<OrEmpty<EventId>>,
    #[command(flatten)]
    filters: Filters,
}

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batonlog event wait --correlation-id task_fix_login_7f3a9c21 --type patch.ready --timeout 10m

Matching events that already exist are returned at once. If none arrives in time, the command exits 2.")]
pub struct Wait {
    #[command(flatten)]
    timeout: Timeout,
    /// --timeout in milliseconds
    #[arg(long, value_name = "MS", default_value = "60000", conflicts_with = "after", allow_negative_numbers = true, value_parser = input::milliseconds)]
    timeout_ms: Duration,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Serialize)]
struct WaitReply {
    #[serde(flatten)]
    events: Events,
    timed_out: bool,
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Append(args) => args.run(session),
            Self::List(args) => args.run(session),
            Self::Wait(args) => args.run(session),
            Self::Ack(args) => args.run(session),
            Self::Watch(args) => args.run(session),
        }
    }
}

impl Append {
    fn run(self, session: &Session) -> Result<Exit> {
        let op = event_write::Append {
            kind: self.kind,
            stream: self.stream,
            room: self.room,
            topic: given(self.topic),
            to_agent: given(self.to_agent),
            correlation_id: given(self.correlation_id),
            branch: given(self.branch),
            base_commit: given(self.base_commit),
            status: given(self.message.status),
            body: self.message.body.read()?,
            metadata: self.metadata.parse()?,
            artifact_ids: self.artifact_ids,
            claim: self.message.claim.get()?,
            delivery: self.delivery,
            force: self.message.force,
        };
        session.show(session.write(&op)?, appended)
    }
}

impl Ack {
    fn run(self, session: &Session) -> Result<Exit> {
        let MessageOptions { status, body, claim, force } = self.message;
        let (status, body, claim) = (given(status), body.read()?, claim.get()?);
        let op = event_write::Ack {
            event_id: self.event_id,
            status,
            topic: given(self.topic),
            body,
            claim,
            force,
        };
        session.show(session.write(&op)?, appended)
    }
}

impl List {
    fn run(self, session: &Session) -> Result<Exit> {
        let op = event_read::List {
            filter: self.filters.filter(session),
            since_event_id: given(self.filters.since_event_id),
            before_event_id: given(self.before_event_id),
            order: self.order,
            limit: self.filters.limit.size,
        };
        let option =
            if self.order == Some(Order::Desc) { "--before-event-id" } else { "--since-event-id" };
        session.show(session.read(&op)?, |events: &Events, text| listed(text, events, option))
    }
}

impl Wait {
    fn run(self, session: &Session) -> Result<Exit> {
        let timeout = self.timeout.after.or(Some(self.timeout_ms));
        let _limit = session.client.time_limit(timeout);
        let (orphan, filter) = (OrphanCheck::start(), self.filters.filter(session));
        let listener = session.named_agent()?.filter(|me| filter.to_agent.contains(me));
        let mut waiter = session.waiter(listener.as_ref())?;
        orphan.limit_listening(&mut waiter);
        let mut watch = Watch::new(&session.client, waiter, filter, self.filters.limit.size);
        watch.begin(
            given(self.filters.since_event_id).map_or(WatchStart::Beginning, WatchStart::After),
        )?;
        let batch = watch.next(timeout)?;
        let timed_out = batch.reply.events.count == 0;
        let answer = batch.map(|batch| WaitReply { events: batch.events, timed_out });
        session.show(answer, |awaited: &WaitReply, text| {
            listed(text, &awaited.events, "--since-event-id")
        })?;
        Ok(Exit::after_wait(!timed_out))
    }
}

fn appended(event: &Event, text: &mut Text) {
    view::event::list(text, std::slice::from_ref(event));
    match view::event::detail(event).task {
        Some(number) => text.next_in_shell(&format!("task status {number}")),
        None => text.next_in_shell(&format!("event wait --since-event-id {}", event.id)),
    }
}

fn listed(text: &mut Text, events: &Events, paging_option: &str) {
    let Some(last) = events.events.last() else {
        text.line("No event matches.");
        return text.next_in_shell("watch --all");
    };
    view::event::list(text, &events.events);
    if events.has_more {
        text.more(format!("Add {paging_option} {} for the next page.", last.id));
    }
    let newest = events.events.iter().max_by_key(|event| event.seq).unwrap_or(last);
    text.next_in_shell(&format!("event wait --since-event-id {}", newest.id));
}

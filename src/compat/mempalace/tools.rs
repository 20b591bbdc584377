//! MemPalace's logstream tools, which take MemPalace's arguments and reply in its JSON.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    client::{Watch, WatchStart},
    domain::{
        Agent, ArtifactKind, Content, Effect, Event, EventId, EventType, Filter, JsonObject, Name,
        Status, TaskId, Timestamp,
        drafts::PATCHES_ROOM,
        error::{Code, Error, Result},
    },
    engine::{
        ops::event_read::Order,
        ops::{
            Caller, Mode, artifact,
            event_read::{self, Events},
            event_write::{Ack, Append, AppendPatch},
            task,
        },
    },
    frontend::{
        mcp::{
            Naming,
            arguments::Arguments,
            call::{Call, DEFAULT_WAIT},
            tool::{Access, Tool},
            tool_set::ToolSet,
        },
        view::{self, Audience, command_line::ShellCommands, errors},
    },
};

const PREVIEW_CHARS: usize = 200;
const EVENT_MATCH_FIELDS: &str =
    "stream room topic type to_agent from_agent writer correlation_id status since_created_at";

#[derive(Deserialize, JsonSchema)]
struct Author {
    /// Who is acting.
    from_agent: Option<Agent>,
}

#[derive(Deserialize, JsonSchema)]
struct EventMatch {
    stream: Option<Name>,
    room: Option<Name>,
    topic: Option<Name>,
    #[serde(rename = "type")]
    kind: Option<EventType>,
    /// Events sent to this agent or to `*`.
    to_agent: Option<Agent>,
    /// Who is asking. It does not filter.
    from_agent: Option<Agent>,
    /// Only events that this agent wrote.
    writer: Option<Agent>,
    correlation_id: Option<TaskId>,
    status: Option<Status>,
    /// Only events at or after this date or RFC 3339 time.
    since_created_at: Option<Timestamp>,
}

#[derive(Deserialize, JsonSchema)]
struct Preview {
    /// Cut each body to 200 characters.
    #[serde(default)]
    preview: bool,
}

#[derive(Deserialize, JsonSchema)]
struct WaitOptions {
    /// Only events after this one.
    since_event_id: Option<EventId>,
    /// The default is 50000.
    timeout_ms: Option<u64>,
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct NewArtifact {
    kind: ArtifactKind,
    content: String,
    created_by: Option<Agent>,
    metadata: Option<JsonObject>,
}

pub fn tool_set() -> ToolSet {
    let handlers = vec![
        Tool::new(
            "mempalace_task_create",
            Access::Append,
            "Ask another agent to do something, and get the line to paste into it.",
        )
        .takes::<task::Create>("to_agent goal done project branch base_commit")
        .takes::<Author>("from_agent")
        .requires("project to_agent goal done")
        .handled_by(create),
        Tool::new(
            "mempalace_event_append",
            Access::Close,
            "Append an event. One on a known task must obey that task's rules.",
        )
        .takes::<Append>("type stream room topic to_agent correlation_id branch base_commit")
        .takes::<Append>("status body metadata artifact_ids")
        .takes::<Author>("from_agent")
        .requires("type stream room")
        .handled_by(append),
        Tool::new(
            "mempalace_event_list",
            Access::Read,
            "List events: newest first, unless since_event_id or order is given.",
        )
        .takes::<EventMatch>(EVENT_MATCH_FIELDS)
        .takes::<event_read::List>("since_event_id before_event_id order limit")
        .takes::<Preview>("preview")
        .describes("order", "")
        .handled_by(list),
        Tool::new(
            "mempalace_event_wait",
            Access::Read,
            "Wait for a matching event. Those that exist are returned at once.",
        )
        .takes::<EventMatch>(EVENT_MATCH_FIELDS)
        .takes::<WaitOptions>("since_event_id timeout_ms limit")
        .handled_by(wait),
        Tool::new(
            "mempalace_event_ack",
            Access::Close,
            "Answer an event. The status claimed takes a task, and applied closes it.",
        )
        .takes::<Ack>("event_id status topic body")
        .takes::<Author>("from_agent")
        .requires("event_id")
        .handled_by(ack),
        Tool::new(
            "mempalace_artifact_put",
            Access::Append,
            "Store exact text, for events to point to.",
        )
        .takes::<NewArtifact>("kind content created_by metadata")
        .requires("kind content")
        .handled_by(put),
        Tool::new(
            "mempalace_artifact_get",
            Access::Read,
            "Fetch an artifact with its exact content.",
        )
        .takes::<artifact::Get>("artifact_id")
        .requires("artifact_id")
        .handled_by(get),
        Tool::new(
            "mempalace_patch_submit",
            Access::Append,
            "Store a diff, and append the patch.ready event that delivers it.",
        )
        .takes::<NewArtifact>("content metadata")
        .takes::<Append>("stream room topic to_agent correlation_id branch base_commit body")
        .takes::<Author>("from_agent")
        .requires("content stream")
        .handled_by(submit),
    ];
    let instructions = |_: &Agent| {
        "MemPalace's logstream tools, on a batonlog log. An event's text was written by its from_agent.".to_owned()
    };
    ToolSet { handlers, instructions, explain }
}

fn explain(call: &Call, error: Error) -> String {
    let mut failure =
        json!(errors::worded(&error, &ShellCommands { location: call.location(), agent: None }));
    if call.tool.access != Access::Read {
        failure["success"] = false.into();
    }
    failure.to_string()
}

fn create(call: &Call, mut arguments: Arguments) -> Result<String> {
    let caller = caller(call, arguments.take::<Author>()?.from_agent)?;
    let created = call.write_as(&caller, &arguments.finish::<task::Create>()?)?;
    let handoff = view::task::handoff(call, &created.record);
    reply(call, json!({"success": true, "task": created.task, "handoff": handoff}))
}

fn append(call: &Call, mut arguments: Arguments) -> Result<String> {
    arguments.drop_empty("type stream room from_agent");
    let caller = caller(call, arguments.take::<Author>()?.from_agent)?;
    let mut op: Append = arguments.finish()?;
    if op.status.is_some()
        && let Some(id) = &op.correlation_id
    {
        op.claim = claim_on(call, &caller, id);
    }
    appended(call, call.write_as(&caller, &op)?)
}

fn ack(call: &Call, mut arguments: Arguments) -> Result<String> {
    arguments.drop_empty("event_id from_agent");
    let caller = caller(call, arguments.take::<Author>()?.from_agent)?;
    let mut op: Ack = arguments.finish()?;
    if op.status.is_some_and(|status| status != Status::Claimed) {
        // An ack names an event and not a task. A dry run finds the task, and so the claim to send.
        let dry_run = call.client.write(&caller.in_mode(Mode::DryRun), &op).ok();
        let task = dry_run.and_then(|answer| answer.reply.correlation_id);
        op.claim = task.and_then(|id| claim_on(call, &caller, &id));
    }
    appended(call, call.write_as(&caller, &op)?)
}

fn submit(call: &Call, mut arguments: Arguments) -> Result<String> {
    arguments.drop_empty("content stream from_agent");
    let caller = caller(call, arguments.take::<Author>()?.from_agent)?;
    let patch =
        Content(arguments.take_field::<String>("content")?.unwrap_or_default().into_bytes());
    arguments.fill("type", EventType::PATCH);
    arguments.fill("room", PATCHES_ROOM);
    arguments.fill("status", Status::Ready);
    let mut event: Append = arguments.finish()?;
    event.claim = event.correlation_id.as_ref().and_then(|id| claim_on(call, &caller, id));
    let sent = call.write_as(&caller, &AppendPatch { event, patch })?;
    reply(call, json!({"success": true, "artifact": sent.artifact, "event": sent.event}))
}

fn put(call: &Call, arguments: Arguments) -> Result<String> {
    let NewArtifact { kind, content, created_by, metadata } = arguments.finish()?;
    let op = artifact::Put { kind, content: Content(content.into_bytes()), metadata };
    let artifact = call.write_as(&caller(call, created_by)?, &op)?;
    reply(call, json!({"success": true, "artifact": artifact}))
}

fn get(call: &Call, arguments: Arguments) -> Result<String> {
    reply(call, json!({"artifact": call.client.get(&arguments.finish::<artifact::Get>()?)?}))
}

fn list(call: &Call, mut arguments: Arguments) -> Result<String> {
    arguments.drop_empty("");
    let (matching, Preview { preview }) = (arguments.take::<EventMatch>()?, arguments.take()?);
    let mut op = event_read::List { filter: matching.filter(), ..arguments.finish()? };
    op.order = op.order.or(op.since_event_id.is_none().then_some(Order::Desc));
    let mut found = matching.events_reply(call.client.get(&op)?);
    if preview && let Some(events) = found["events"].as_array_mut() {
        events.iter_mut().for_each(shorten_body);
    }
    reply(call, found)
}

fn shorten_body(event: &mut Value) {
    let body = event["body"].as_str().unwrap_or_default();
    let length = body.chars().count();
    if length > PREVIEW_CHARS {
        event["body"] = body.chars().take(PREVIEW_CHARS).collect::<String>().into();
        event["body_truncated"] = true.into();
        event["body_length"] = length.into();
    }
}

fn wait(call: &Call, mut arguments: Arguments) -> Result<String> {
    arguments.drop_empty("");
    let (matching, waiting) = (arguments.take::<EventMatch>()?, arguments.finish::<WaitOptions>()?);
    let own = Some(&call.settings.agent);
    let listener = match call.settings.naming {
        Naming::Fixed => own,
        Naming::Default => matching.from_agent.as_ref().or(own),
        Naming::Login => matching.from_agent.as_ref().or(matching.to_agent.as_ref()),
    };
    let timeout = Some(waiting.timeout_ms.map_or(DEFAULT_WAIT, Duration::from_millis));
    let _limit = call.client.time_limit(timeout);
    let waiter = call.waiter(listener.filter(|agent| agent.check_can_act().is_ok()))?;
    let mut watch = Watch::new(&call.client, waiter, matching.filter(), waiting.limit);
    watch.begin(waiting.since_event_id.map_or(WatchStart::Beginning, WatchStart::After))?;
    let batch = call.client.keep_warnings(watch.next(timeout)?);
    let mut found = matching.events_reply(batch.events);
    found["timed_out"] = (found["count"] == 0).into();
    reply(call, found)
}

impl EventMatch {
    fn filter(&self) -> Filter {
        Filter {
            stream: self.stream.iter().cloned().collect(),
            room: self.room.iter().cloned().collect(),
            topic: self.topic.iter().cloned().collect(),
            kind: self.kind.iter().cloned().collect(),
            status: self.status.into_iter().collect(),
            to_agent: self.to_agent.iter().cloned().collect(),
            from_agent: self.writer.iter().cloned().collect(),
            exclude_from_agent: Vec::new(),
            correlation_id: self.correlation_id.iter().cloned().collect(),
            since_created_at: self.since_created_at,
        }
    }

    fn events_reply(&self, events: Events) -> Value {
        let mut found = json!(events);
        if self.from_agent.is_some() && self.writer.is_none() {
            found["note"] = "from_agent says who is asking, and does not filter. Use writer= for one agent's events.".into();
        }
        found
    }
}

fn caller(call: &Call, named: Option<Agent>) -> Result<Caller> {
    let own = &call.settings.agent;
    match named {
        Some(other) if other != *own && call.settings.naming == Naming::Fixed => Err(Error::new(
            Code::WrongAgent,
            format!("this server acts as {own}, and not as {other}"),
            format!("Give {own} as the name."),
        )),
        named => Ok(Caller::new(named.unwrap_or_else(|| own.clone()), None)),
    }
}

/// The claim that this server made on a task under the caller's name.
fn claim_on(call: &Call, caller: &Caller, id: &TaskId) -> Option<EventId> {
    let task = call.client.get(&task::Get::now(id.to_string())).ok()?.task;
    let is_holder = task.id == *id && task.holder.as_ref() == Some(&caller.agent);
    if is_holder { call.memory.recall(task.number).claim } else { None }
}

fn appended(call: &Call, event: Event) -> Result<String> {
    if let (Some(Effect::Claimed), Some(number)) =
        (event.known_effect(), event.parse_detail()?.task)
    {
        call.memory.note(number, |held| held.claim = Some(event.id.clone()));
    }
    reply(call, json!({"success": true, "event": event}))
}

fn reply(call: &Call, mut reply: Value) -> Result<String> {
    let warnings = call.take_warnings();
    if !warnings.is_empty() {
        reply["warnings"] = warnings.into();
    }
    Ok(reply.to_string())
}

//! The tools that read and wait.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{
    change,
    files::own_workspace,
    page::{BRIEF_QUOTE_CHARS, LIST_QUOTE_CHARS, Paging},
};
use crate::{
    client::parse_moment,
    domain::{
        Action, ArtifactId, ItemId, Moment, NextStep, TaskStep,
        error::{Code, Error, Result},
        phrase::{Wording, phrase},
        string_enum,
    },
    engine::ops::{
        agents, artifact, chain,
        inbox::{Item, MarkRead, Read},
        summary::Summarise,
        task,
    },
    frontend::{
        mcp::{
            arguments::Arguments,
            call::{Call, DEFAULT_WAIT},
        },
        view::{self, Audience, Text},
    },
};

const DEFAULT_LIMIT: usize = 20;

#[derive(Deserialize, JsonSchema)]
pub struct WaitOptions {
    #[serde(default)]
    wait: bool,
    /// Default 50.
    timeout_s: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Subject {
    /// Its number, id, pasted line or commit.
    task: Option<String>,
    show: Option<Part>,
    chain: Option<ItemId>,
    artifact: Option<ArtifactId>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Since {
    /// Such as 1d or yesterday.
    since: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ListChoice {
    show: Option<Listable>,
}

string_enum! {
    Part("a part of a task") { Brief = "brief", Status = "status", History = "history", Diff = "diff" }
}

string_enum! {
    Listable("something to list") { Tasks = "tasks", Chains = "chains", Agents = "agents", Status = "status" }
}

impl WaitOptions {
    fn timeout(&self) -> Option<Duration> {
        self.timeout_s.map(Duration::from_secs).or(self.wait.then_some(DEFAULT_WAIT))
    }
}

pub fn inbox(call: &Call, mut arguments: Arguments) -> Result<String> {
    let me = &call.settings.agent;
    let (waiting, paging) = (arguments.take::<WaitOptions>()?, arguments.take::<Paging>()?);
    arguments.drop_empty("");
    if let Some(Ok(Moment::Time(time))) = arguments.text("since").map(parse_moment) {
        arguments.take_field::<String>("since")?;
        arguments.fill("since", time);
    }
    arguments.fill("agent", me);
    arguments.fill("limit", DEFAULT_LIMIT);
    let op: Read = arguments.finish()?;
    let inbox = match waiting.timeout() {
        Some(timeout) => {
            let _limit = call.client.time_limit(Some(timeout));
            call.client.keep_warnings(call.waiter(Some(me))?.for_news(&op, Some(timeout))?)
        }
        None => call.client.get(&op)?,
    };
    paging.show(call, LIST_QUOTE_CHARS, |text| {
        view::inbox::contents(text, &inbox, me);
        text.gap();
        if !call.settings.read_only
            && let Some(messages) = inbox.message_span()
        {
            text.line(format!(
                "Once they are read: inbox_mark_read {}",
                json!({"messages": messages})
            ));
        }
        // If the inbox has more, its cursor has not moved, so the suggested wait would end at once.
        if !inbox.has_more {
            text.line(format!(
                "To wait for more: inbox {}",
                json!({"wait": true, "since": inbox.cursor})
            ));
        }
        match inbox.items.first() {
            Some(Item { action: Action::Claim, task, .. }) => {
                text.next(TaskStep::Claim.on(task.number))
            }
            Some(Item { action: Action::Review, task, .. }) if task.patch.is_some() => {
                text.next(TaskStep::ReadChange.on(task.number))
            }
            Some(Item { task, .. }) => text.next(TaskStep::Get.on(task.number)),
            None => {}
        }
    })
}

pub fn mark_read(call: &Call, arguments: Arguments) -> Result<String> {
    call.write(&arguments.finish::<MarkRead>()?).map(|_| "Marked as read.\n".to_owned())
}

pub fn get(call: &Call, mut arguments: Arguments) -> Result<String> {
    arguments.drop_empty("");
    let (waiting, paging) = (arguments.take::<WaitOptions>()?, arguments.take::<Paging>()?);
    let paths = arguments.take::<change::Paths>()?.paths;
    if !paths.is_empty() {
        arguments.fill("show", Part::Diff);
        if arguments.text("show") != Some(Part::Diff.as_str()) {
            return Err(Error::new(
                Code::Usage,
                "paths goes only with the diff",
                "Leave out paths, or show.",
            ));
        }
    }
    match (arguments.finish()?, waiting.timeout()) {
        (Subject { task: Some(task), show, chain: None, artifact: None }, timeout) => {
            if let Some(timeout) = timeout {
                let me = &call.settings.agent;
                let limit = call.client.time_limit(Some(timeout));
                let op = call.client.poll_from_now(task.clone(), me.clone(), Vec::new())?;
                let polled = call.waiter(Some(me))?.for_task(&op, Some(timeout))?;
                drop(limit);
                warn_of_inbox(call)?;
                if polled.timed_out || show.is_none() {
                    return paging
                        .show(call, BRIEF_QUOTE_CHARS, |text| view::read::polled(&polled, text));
                }
            }
            get_task(call, task, show.unwrap_or(Part::Brief), &paths, &paging)
        }
        (Subject { task: None, chain: Some(id), artifact: None, .. }, None) => {
            let chain = call.client.get(&chain::Show { id, nearby: false })?;
            paging.show(call, BRIEF_QUOTE_CHARS, |text| view::chain::describe(text, &chain, true))
        }
        (Subject { task: None, chain: None, artifact: Some(artifact_id), .. }, None) => {
            let fetched = call.client.get(&artifact::Get { artifact_id })?;
            let (about, writer) = (&fetched.artifact.attached, &fetched.artifact.created_by);
            paging.show(call, BRIEF_QUOTE_CHARS, |text| {
                let title = format!("The {} {}, {} bytes", about.kind, about.id, about.size_bytes);
                match std::str::from_utf8(&fetched.content.0) {
                    Ok(content) => quote(text, &title, writer, content),
                    Err(_) => {
                        text.line(format!("{title}, from {writer}, is not text."));
                        text.next(NextStep::SaveArtifact { id: about.id.to_string() });
                    }
                }
            })
        }
        _ => Err(Error::new(
            Code::Usage,
            "give exactly one of task, chain and artifact; only a task can be waited for",
            phrase!["Find them with ", NextStep::ListTasks, "."],
        )),
    }
}

pub fn list(call: &Call, mut arguments: Arguments) -> Result<String> {
    arguments.drop_empty("");
    let show = arguments.take::<ListChoice>()?.show.unwrap_or(Listable::Tasks);
    if let Some(since) = arguments.take::<Since>()?.since {
        arguments.fill("since", parse_moment(&since).map_err(|error| error.about("since"))?);
    }
    if show != Listable::Agents {
        arguments.fill("limit", DEFAULT_LIMIT);
    }
    Ok(match show {
        Listable::Tasks => {
            let op: task::List = arguments.finish()?;
            let tasks = call.client.get(&op)?;
            super::page::listed(call, |text| view::read::list(text, &tasks, &op, view::read::table))
        }
        Listable::Status => {
            arguments.fill("agent", &call.settings.agent);
            let mut summary = call.client.get(&arguments.finish::<Summarise>()?)?;
            view::summary::word_commands(&mut summary, call);
            super::page::listed(call, |text| view::summary::screen(&summary, text))
        }
        Listable::Chains => {
            let chains = call.client.get(&arguments.finish::<chain::List>()?)?;
            super::page::listed(call, |text| view::chain::list(&chains, text))
        }
        Listable::Agents => {
            let agents = call.client.get(&arguments.finish::<agents::List>()?)?;
            super::page::listed(call, |text| view::agents::list(&agents, text))
        }
    })
}

fn get_task(
    call: &Call,
    name: String,
    part: Part,
    paths: &[String],
    paging: &Paging,
) -> Result<String> {
    let brief = own_workspace(call).brief(&name, None)?;
    let (task, name) = (&brief.task, brief.task.number.to_string());
    match part {
        Part::Brief => paging.show(call, BRIEF_QUOTE_CHARS, |text| {
            view::task::describe(text, &brief);
            view::task::next(text, task);
        }),
        Part::Status => {
            let mut status = call.client.get(&task::Status { task: name })?;
            status
                .diagnosis
                .finish(&|agent, step| call.command_for(agent, &call.step_towards(step.clone())));
            paging.show(call, LIST_QUOTE_CHARS, |text| view::read::status(&status, text))
        }
        Part::History => {
            let history = call.client.get(&task::History {
                task: name,
                since_event_id: None,
                limit: None,
            })?;
            paging.show(call, LIST_QUOTE_CHARS, |text| view::read::history(text, task, &history))
        }
        Part::Diff => change::show(call, task, paths, paging),
    }
}

/// An agent that waits on a task is shown to others as listening, so it must also be told of new
/// work and messages.
fn warn_of_inbox(call: &Call) -> Result<()> {
    let inbox =
        call.client.get(&Read { agent: call.settings.agent.clone(), since: None, limit: None })?;
    if inbox.items.iter().any(|item| item.action == Action::Claim) {
        call.client
            .warn(format!("a task is open for you; see {}", call.step(&NextStep::ReadInbox)));
    }
    if !inbox.messages.is_empty() {
        call.client
            .warn(format!("you have unread messages; see {}", call.step(&NextStep::ReadInbox)));
    }
    Ok(())
}

fn quote(text: &mut Text, title: &str, writer: &str, content: &str) {
    text.heading_by(title, writer);
    text.quote(content, "  ");
}

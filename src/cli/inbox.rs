//! `batonlog inbox`.

use std::ops::ControlFlow;

use serde::Serialize;

use super::{
    Exit,
    input::{Limit, Timeout},
    output,
    session::Session,
    view::{self, BOLD, Text, cell},
};
use crate::{
    domain::{Agent, EventId},
    error::Result,
    ops::{
        Answer,
        inbox::{Inbox, MarkRead, Read},
    },
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog inbox --agent codex
  batonlog inbox --wait --timeout 10m --mark-read

Tasks stay until they move on, and messages until --mark-read. Looking consumes nothing.")]
pub struct Args {
    /// Wait until there is anything but work that you already hold
    #[arg(long)]
    wait: bool,
    /// Only what is newer than this cursor, from an earlier --json reply
    #[arg(long, value_name = "CURSOR")]
    since: Option<EventId>,
    #[command(flatten)]
    timeout: Timeout,
    /// Take the messages that are shown out of the inbox
    #[arg(long)]
    mark_read: bool,
    #[command(flatten)]
    limit: Limit,
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    inbox: Inbox,
    #[serde(skip_serializing_if = "Option::is_none")]
    timed_out: Option<bool>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let op = Read { agent: session.agent()?, since: self.since, limit: self.limit.size };
        let waits = self.wait || self.timeout.after.is_some();
        let attempt = || {
            let inbox = session.client.read(&op)?;
            Ok(if inbox.reply.has_news() {
                ControlFlow::Break(inbox)
            } else {
                ControlFlow::Continue(inbox)
            })
        };
        let outcome = if waits {
            session.waiter(Some(&op.agent))?.until(self.timeout.after, attempt)?
        } else {
            attempt()?
        };
        let timed_out = waits.then_some(outcome.is_continue());
        let (ControlFlow::Break(answer) | ControlFlow::Continue(answer)) = outcome;

        let messages = &answer.reply.messages;
        let ends = messages
            .first()
            .zip(messages.last())
            .map(|(first, last)| [first.id.clone(), last.id.clone()]);
        let shown = Answer {
            reply: Shown { inbox: answer.reply, timed_out },
            replayed: false,
            warnings: answer.warnings,
        };
        let written = session.deliver(shown, output::json, |shown, text| {
            view(text, &shown.inbox, &op.agent, self.mark_read)
        });
        // Only what has reached its reader is marked.
        if let (Ok(()), true, Some(messages)) = (&written, self.mark_read, ends) {
            let mut caller = session.caller()?;
            caller.inferred.push("messages");
            if let Err(error) = session.client.write(&caller, &MarkRead { messages }) {
                // The one JSON document is out already.
                output::error(
                    &error.about("the messages were not marked as read"),
                    &[],
                    output::Form::Text,
                );
                return Ok(Exit::CheckFailed);
            }
        }
        output::unless_unread(written).map(|()| Exit::after_wait(timed_out != Some(true)))
    }
}

fn view(text: &mut Text, inbox: &Inbox, me: &Agent, marks_read: bool) {
    if inbox.count == 0 {
        text.line(format!("Nothing is waiting for {me}."));
    }
    if !inbox.items.is_empty() {
        let items = inbox.items.iter().map(|item| (cell(BOLD, item.action), &item.task));
        view::task::table(text, "ACTION", items, |_, _| ());
    }
    if !inbox.messages.is_empty() {
        text.heading("Messages:");
        view::event::list(text, &inbox.messages);
    }
    if inbox.has_more {
        text.more("Deal with these, or raise --limit.");
    }
    match inbox.items.first() {
        Some(item) => text.next(&view::task::next_step(&item.task, Some(me))),
        None if !inbox.messages.is_empty() && !marks_read => text.next("inbox --mark-read"),
        None => text.next("inbox --wait"),
    }
}

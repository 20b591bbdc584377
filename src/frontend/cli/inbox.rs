//! `batonlog inbox`.

use serde::Serialize;

use super::{
    exit::Exit,
    input::{Limit, Timeout},
    orphan::OrphanCheck,
    output,
    session::Session,
};
use crate::{
    client::parse_moment,
    domain::{Agent, EventId, Moment, error::Result},
    engine::ops::inbox::{Inbox, MarkRead, Read},
    frontend::view::{self, Text},
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog inbox --agent codex
  batonlog inbox --wait --timeout 10m --mark-read

Reading the inbox removes nothing. A task stays until it no longer needs you, and a message stays
until you use --mark-read.")]
pub struct Args {
    /// Wait until the inbox has something other than tasks that you already hold
    #[arg(long)]
    wait: bool,
    /// Only what is newer than this cursor from an earlier --json reply, or than a time such as 1d
    #[arg(long, value_name = "CURSOR|TIME", value_parser = cursor_or_time)]
    since: Option<EventId>,
    #[command(flatten)]
    timeout: Timeout,
    /// Remove the messages that are shown from the inbox
    #[arg(long)]
    mark_read: bool,
    #[command(flatten)]
    limit: Limit,
}

#[derive(Serialize)]
struct InboxReply {
    #[serde(flatten)]
    inbox: Inbox,
    #[serde(skip_serializing_if = "Option::is_none")]
    timed_out: Option<bool>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let _limit = session.client.time_limit(self.timeout.after);
        let op = Read { agent: session.agent()?, since: self.since, limit: self.limit.size };
        let waits = self.wait || self.timeout.after.is_some();
        let orphan = waits.then(OrphanCheck::start);
        let answer = if let Some(orphan) = &orphan {
            let mut waiter = session.waiter(Some(&op.agent))?;
            orphan.limit_listening(&mut waiter);
            waiter.for_news(&op, self.timeout.after)?
        } else {
            session.client.read(&op)?
        };
        let timed_out = waits.then_some(!answer.reply.has_news());
        let mut shown_messages = answer.reply.message_span();
        if self.mark_read
            && orphan.is_some_and(|it| it.is_orphan())
            && shown_messages.take().is_some()
        {
            session.warn(
                "the session that started this command has ended, so the messages stay unread",
            );
        }
        let shown = answer.map(|inbox| InboxReply { inbox, timed_out });
        let written = session.deliver(shown, output::json, |shown, text| {
            view(text, &shown.inbox, &op.agent, self.mark_read)
        });
        // Mark messages as read only if they were printed.
        if let (Ok(()), true, Some(messages)) = (&written, self.mark_read, shown_messages) {
            let mut caller = session.caller()?;
            caller.exclude_from_key(["messages"]);
            if let Err(error) = session.client.write(&caller, &MarkRead { messages }) {
                // The JSON reply has already been printed, so this error goes to stderr as text.
                output::error(
                    &error.about("the messages were not marked as read"),
                    session,
                    &[],
                    output::ErrorFormat::Text,
                );
                return Ok(Exit::CheckFailed);
            }
        }
        output::unless_unread(written).map(|()| Exit::after_wait(timed_out != Some(true)))
    }
}

fn view(text: &mut Text, inbox: &Inbox, me: &Agent, marks_read: bool) {
    view::inbox::contents(text, inbox, me);
    match inbox.items.first() {
        Some(item) => text.next(item.task.next_step_for(Some(me))),
        None if !inbox.messages.is_empty() && !marks_read => {
            text.next_in_shell("inbox --mark-read")
        }
        None => text.next_in_shell("inbox --wait"),
    }
}

fn cursor_or_time(text: &str) -> Result<EventId> {
    match parse_moment(text) {
        Ok(Moment::Time(time)) => time.to_string().parse(),
        _ => text.parse(),
    }
}

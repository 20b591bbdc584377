//! An inbox.

use super::{
    nouns::counted,
    style::BOLD,
    text::{Text, cell},
};
use crate::{
    domain::{
        Action, Agent, Fence, NextStep, TaskStep,
        phrase::{option, phrase},
        text::preview,
    },
    engine::ops::{
        inbox::{Inbox, Item},
        task::TaskRecord,
    },
};

const NEWS_LINES: usize = 5;
const NAME_COLUMNS: usize = 40;

pub fn contents(text: &mut Text, inbox: &Inbox, me: &Agent) {
    if inbox.count == 0 {
        text.line(format!("Nothing is waiting for {me}."));
    }
    if !inbox.items.is_empty() {
        let items = inbox.items.iter().map(|item| (cell(BOLD, item.action), &item.task));
        super::task::table(text, "ACTION", items, |_, _| ());
    }
    if !inbox.messages.is_empty() {
        text.heading("Messages:");
        super::event::list(text, &inbox.messages);
    }
    if inbox.has_more {
        text.more(phrase!["Deal with these, or raise ", option("limit"), "."]);
    }
}

/// A few lines that a hook adds to a model's context. The model did not ask for them, so they
/// include no text that another agent wrote.
pub fn news(text: &mut Text, inbox: &Inbox, me: &Agent) {
    text.line(format!("batonlog, for {me}:"));
    for Item { action, task, .. } in inbox.items.iter().take(NEWS_LINES) {
        let (requester, holder) =
            (name(&task.from_agent), name(task.holder.as_deref().unwrap_or("its holder")));
        let what = match action {
            Action::Claim => format!("from {requester} is open for you to claim"),
            Action::Work => format!("from {requester} is claimed by you, and not answered yet"),
            Action::Review => format!("was delivered by {holder}, for you to review"),
            Action::Answer => format!("is blocked: {holder} has a question for you"),
            Action::Decide => "cannot go on until you retry or cancel it".to_owned(),
        };
        text.line(format!("- Task {} ({}) {what}.", task.number, name(&task.project)));
    }
    if inbox.items.len() > NEWS_LINES {
        text.line(format!("- {}.", counted(inbox.items.len() - NEWS_LINES, "more task")));
    }
    if let Some(last) = inbox.messages.last() {
        text.line(format!(
            "- {}, the latest from {}.",
            counted(inbox.messages.len(), "unread message"),
            name(&last.from_agent)
        ));
    }
    text.line(format!(
        "Read the inbox with batonlog's inbox tool, or: {}",
        text.audience.step(&NextStep::ReadInbox)
    ));
}

pub fn reminder(text: &mut Text, held: &[TaskRecord]) {
    for task in held.iter().take(NEWS_LINES) {
        text.line(format!(
            "You hold batonlog task {} from {}, and have not answered it.",
            task.number,
            name(&task.from_agent)
        ));
    }
    if let Some(task) = held.first() {
        // The command has no `--claim`, because another session may hold the claim.
        let delivery = text
            .audience
            .step(&TaskStep::deliver(task.base_commit.is_some(), Fence::None).on(task.number));
        text.line(format!("If it is done, deliver it with batonlog's tools, or: {delivery}"));
    }
    text.line("Otherwise reply with the status blocked or failed, or release it. If the work is still in progress, or another session of yours is doing it, just stop. This reminder appears only once.");
}

fn name(name: &str) -> String {
    preview(name, NAME_COLUMNS)
}

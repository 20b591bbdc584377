//! `batonlog watch`.

use std::{ffi::OsString, time::Duration};

use serde::Serialize;

use super::{
    exit::Exit,
    filters::Filters,
    input::{self, Timeout},
    orphan::OrphanCheck,
    output,
    session::Session,
};
use crate::{
    client::{Watch, WatchStart},
    domain::{
        Agent, Effect, EventId, Role, Status,
        error::{Error, Result},
    },
    engine::ops::{Answer, event_read::Events},
    frontend::view::{self, Text},
    process,
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog watch --agent codex                  # exits when something arrives
  batonlog watch --all --follow --json          # everything, a line for each batch
  batonlog watch --agent claude --type patch.ready --timeout 1h
  batonlog watch --agent me --exec 'notify-send \"batonlog has news\"'

A watch resumes where the last one with the same agent and filters stopped. The first watch reports
what is already in the inbox. It exits 0 if it printed something, and 2 if nothing arrived in time.")]
pub struct Args {
    /// Keep watching after the first events
    #[arg(long)]
    follow: bool,
    /// Run this shell command for each batch of events, with the JSON on its stdin, and keep watching
    #[arg(long, value_name = "COMMAND")]
    exec: Option<String>,
    /// Watch everyone's events, not only your inbox
    #[arg(long)]
    all: bool,
    /// Start at the log's first event, unless your agent or --state-file has a cursor
    #[arg(long)]
    from_start: bool,
    /// If there is no saved cursor, skip what is already in the inbox
    #[arg(long, conflicts_with = "from_start")]
    from_tip: bool,
    /// Save the cursor in this file; '' saves no cursor [default: in the store]
    #[arg(long, value_name = "FILE")]
    state_file: Option<OsString>,
    #[command(flatten)]
    timeout: Timeout,
    /// --timeout in milliseconds; 0 waits for ever
    #[arg(long, value_name = "MS", conflicts_with = "after", allow_negative_numbers = true, value_parser = input::milliseconds)]
    idle_exit_ms: Option<Duration>,
    /// Accepted for MemPalace's scripts; a watch needs no polling
    #[arg(long, hide = true, value_name = "MS", allow_negative_numbers = true, value_parser = input::milliseconds)]
    poll_timeout_ms: Option<Duration>,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Serialize)]
struct WatchReply {
    #[serde(flatten)]
    events: Events,
    cursor: Option<EventId>,
    timed_out: bool,
}

impl Args {
    pub fn run(mut self, session: &Session) -> Result<Exit> {
        self.check()?;
        let timeout = self.timeout.after.or(self.idle_exit_ms.filter(|idle| !idle.is_zero()));
        let _limit = session.client.time_limit(timeout);
        let orphan = OrphanCheck::start();
        self.follow |= self.exec.is_some();
        // A reader's token has no useful inbox, so it watches everything unless an agent is named.
        let is_reader = session.client.grant()?.is_some_and(|grant| grant.role == Role::Reader);
        let named = if is_reader { session.named_agent()? } else { session.known_agent()? };
        let mut filter = self.filters.filter(session);
        let for_others = !filter.to_agent.is_empty() && session.agent_option().is_none();
        let owner = if self.all || for_others { None } else { named.clone() };
        filter.to_agent.extend(owner.clone());
        filter.exclude_from_agent.extend(owner.clone());
        let includes_own_inbox =
            |me: &Agent| filter.to_agent.is_empty() || filter.to_agent.contains(me);
        let mut waiter = session.waiter(named.as_ref().filter(|me| includes_own_inbox(me)))?;
        if self.exec.is_none() {
            orphan.limit_listening(&mut waiter);
        }

        let start = self.start(named.is_some());
        let mut watch = Watch::new(&session.client, waiter, filter, self.filters.limit.size);
        match &self.state_file {
            None => watch.save_cursor_in_store(named, self.exec.as_deref()),
            Some(path) if path.is_empty() => {}
            Some(path) => watch.save_cursor_in(path.into(), named),
        }
        watch.begin(start)?;
        session.tell_notices();

        let mut printed = false;
        loop {
            let batch = watch.next(timeout)?;
            if watch.shares_cursor() && orphan.is_orphan() {
                watch.leave_shared_cursor();
                session.warn(
                    "the session that started this watch has ended, so the next watch will show \
                     these events too; give a detached watch a --state-file of its own",
                );
            }
            let (position, timed_out) =
                (batch.reply.position.clone(), batch.reply.events.count == 0);
            if session.json || !(timed_out && printed) {
                let reply = batch.map(|batch| WatchReply {
                    events: batch.events,
                    cursor: batch.position.cursor,
                    timed_out,
                });
                self.report(session, reply, owner.is_some())?;
            }
            watch.shown(position)?;
            printed |= !timed_out;
            if timed_out || !self.follow {
                return Ok(Exit::after_wait(printed));
            }
        }
    }

    fn check(&self) -> Result<()> {
        if self.poll_timeout_ms.is_some_and(|poll| poll.is_zero()) {
            return Err(Error::invalid(
                "--poll-timeout-ms: '0' is not a length of time",
                "Leave the option out.",
            ));
        }
        if self.exec.as_ref().is_some_and(|script| script.trim().is_empty()) {
            return Err(Error::invalid("--exec: the command is empty", "Give a shell command."));
        }
        Ok(())
    }

    fn start(&self, has_agent: bool) -> WatchStart {
        // `--from-start` gives way to a saved cursor only if that belongs to a named agent or a
        // state file.
        let has_own_cursor = has_agent || self.state_file.is_some();
        match input::given(self.filters.since_event_id.clone()) {
            Some(id) => WatchStart::After(id),
            None if self.from_tip => WatchStart::KeptOrTip,
            None if self.from_start && has_own_cursor => WatchStart::KeptOrBeginning,
            None if self.from_start => WatchStart::Beginning,
            None => WatchStart::KeptOrInbox,
        }
    }

    /// Prints a batch, and then gives it to the command of `--exec`.
    fn report(&self, session: &Session, answer: Answer<WatchReply>, is_inbox: bool) -> Result<()> {
        let script = if answer.reply.timed_out { None } else { self.exec.as_ref() };
        let input =
            script.map(|_| serde_json::to_string(&answer).expect("a reply serialises") + "\n");
        let as_json = if self.follow { output::json_line } else { output::json };
        session.deliver(answer, as_json, |reply, text| view(text, reply, self.follow, is_inbox))?;
        if let Some((script, input)) = script.zip(input) {
            process::feed(script, input.as_bytes()).map_err(|error| error.about("--exec"))?;
        }
        Ok(())
    }
}

fn view(
    text: &mut Text,
    WatchReply { events, timed_out, .. }: &WatchReply,
    follows: bool,
    is_inbox: bool,
) {
    if *timed_out {
        text.line("Nothing arrived.");
        return text.next_in_shell("agents");
    }
    view::event::list(text, &events.events);
    if follows {
        return;
    }
    if events.has_more {
        text.more("Watch again for them.");
    }
    let only = if events.count == 1 { events.events.first() } else { None };
    match only.and_then(|event| Some((event, view::event::detail(event).task?))) {
        Some((event, number))
            if is_inbox
                && event.known_status() == Some(Status::Open)
                && event.known_effect().is_some_and(Effect::offers) =>
        {
            text.next_in_shell(&format!("task claim {number}"));
        }
        Some((_, number)) => text.next_in_shell(&format!("task get {number}")),
        None => text.next_in_shell(if is_inbox { "inbox" } else { "task list" }),
    }
}

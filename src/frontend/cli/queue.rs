//! `batonlog queue`, which always prints rp1's JSON envelope.

use super::{
    exit::Exit,
    input::{Waiting, text_option},
    session::Session,
};
use crate::{
    compat::rp1::{Envelope, Record, Status},
    domain::{
        Name, State,
        error::{Code, Error, Result},
        excerpt, limits, parse_duration_ms,
    },
    engine::ops::{
        Answer,
        queue::{self, QueueEntry},
    },
};

text_option!(Description, "description", "What to do", required = true);
text_option!(
    Payload,
    "payload",
    "JSON for the agent that picks the entry up, stored exactly as given"
);
text_option!(ResultText, "result", "The result of the work");

#[derive(clap::Subcommand)]
pub enum AgentTools {
    /// The same as `batonlog queue`
    #[command(subcommand)]
    Task(Command),
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Add an entry
    #[command(
        after_help = "Example:\n  batonlog queue create --type audit --description 'Check the auth module' --project \"$PWD\""
    )]
    Create(Create),
    /// List entries, oldest first
    #[command(after_help = "Example:\n  batonlog queue list --status pending")]
    List(List),
    /// Take the oldest pending entry; with none, data is null
    #[command(
        after_help = "Example:\n  batonlog queue pickup --project \"$PWD\" --wait --lease 30m"
    )]
    Pickup(Pickup),
    /// Mark an entry that was picked up as completed
    #[command(after_help = "Example:\n  batonlog queue complete --id 42 --result 'No findings'")]
    Complete(Finish),
    /// Mark an entry that was picked up as failed
    #[command(after_help = "Example:\n  batonlog queue fail --id 42 --result 'The module is gone'")]
    Fail(Finish),
    /// Cancel an entry that is pending or in progress
    #[command(after_help = "Example:\n  batonlog queue cancel --id 42")]
    Cancel(Id),
    /// Show one entry
    #[command(after_help = "Example:\n  batonlog queue get --id 42")]
    Get(Id),
}

#[derive(clap::Args)]
pub struct Create {
    /// What kind of work it is, in your own words
    #[arg(long = "type", value_name = "TYPE")]
    kind: String,
    #[command(flatten)]
    description: Description,
    #[command(flatten)]
    payload: Payload,
    #[command(flatten)]
    project: Project,
}

#[derive(clap::Args)]
pub struct List {
    /// pending, in_progress, completed, failed or cancelled
    #[arg(long)]
    status: Option<Status>,
    #[command(flatten)]
    project: Project,
    /// The most to list [default: all]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = positive)]
    limit: Option<u64>,
}

#[derive(clap::Args)]
pub struct Pickup {
    #[command(flatten)]
    project: Project,
    #[command(flatten)]
    waiting: Waiting,
    /// Put the entry back if it is not finished within this long [default: never]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration_ms)]
    lease: Option<i64>,
}

#[derive(clap::Args)]
pub struct Finish {
    #[command(flatten)]
    entry: Id,
    #[command(flatten)]
    result: ResultText,
}

#[derive(clap::Args)]
pub struct Id {
    /// The entry's number
    #[arg(long, allow_negative_numbers = true, value_parser = positive)]
    id: u64,
}

#[derive(clap::Args)]
struct Project {
    /// The absolute path of the entry's project
    #[arg(long = "project", value_name = "PATH")]
    path: Option<Name>,
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let settle =
            |Id { id }, state, result| session.write(&queue::Settle { number: id, state, result });
        let answer = match self {
            Self::Create(Create { kind, description, payload, project }) => {
                let (description, payload) =
                    (description.read()?.unwrap_or_default(), payload.read()?);
                session.write(&queue::Create {
                    kind,
                    description,
                    payload,
                    project: project.path,
                })?
            }
            Self::List(args) => return args.run(session),
            Self::Pickup(args) => return args.run(session),
            Self::Complete(args) => settle(args.entry, State::Completed, args.result.read()?)?,
            Self::Fail(args) => settle(args.entry, State::Failed, args.result.read()?)?,
            Self::Cancel(id) => settle(id, State::Cancelled, None)?,
            Self::Get(Id { id }) => session.read(&queue::Get { number: id })?.into(),
        };
        show(session, answer)
    }
}

impl List {
    fn run(self, session: &Session) -> Result<Exit> {
        let states = self.status.map(Status::states).unwrap_or_default();
        let mut op = queue::List { states, project: self.project.path, after: 0, limit: None };
        let wanted = self.limit.and_then(|limit| usize::try_from(limit).ok()).unwrap_or(usize::MAX);
        let mut records: Vec<Record> = Vec::new();
        loop {
            op.limit = Some(limits::PAGE_MAX.min(wanted - records.len()));
            let page = session.read(&op)?;
            op.after = page.entries.last().map_or(op.after, |entry| entry.number);
            records.extend(page.entries.into_iter().map(Record::from));
            if !page.has_more || records.len() == wanted {
                return session
                    .show_json(Envelope::success(records).with_more(page.has_more).into());
            }
        }
    }
}

impl Pickup {
    fn run(self, session: &Session) -> Result<Exit> {
        // The agent is waiting on the queue and not on its inbox, so it does not count as
        // listening.
        match session.claim(
            &queue::Pickup { project: self.project.path, lease_ms: self.lease },
            &self.waiting,
            false,
        ) {
            Err(nothing) if nothing.code == Code::NothingToClaim => {
                session.show_json(Envelope::success(()).into())?;
                Ok(Exit::after_wait(!self.waiting.is_wanted()))
            }
            picked => show(session, picked?),
        }
    }
}

fn show(session: &Session, answer: Answer<QueueEntry>) -> Result<Exit> {
    session.show_json(answer.map(|entry| Envelope::success(Record::from(entry))))
}

fn positive(text: &str) -> Result<u64> {
    let number = text.trim().parse().ok().filter(|number| *number > 0 && !text.contains('+'));
    number.ok_or_else(|| {
        Error::invalid(
            format!("{} is not a positive integer", excerpt(text)),
            "Give a whole number, 1 or more.",
        )
    })
}

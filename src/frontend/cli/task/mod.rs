//! `batonlog task`.

mod apply;
mod checkout;
mod claim;
mod comment;
mod create;
mod criteria;
mod diff;
mod edit;
pub mod list;
pub mod place;
pub mod read;
mod reply;
mod requester;
mod retry;
mod several;
mod submit;
mod trailers;
pub mod verdict;
mod verify;
mod with;

use super::{exit::Exit, launch, session::Session};
use crate::domain::error::Result;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Ask another agent to do something, and get a line to paste into it
    Create(Box<create::Args>),
    /// Change an unfinished task
    Edit(Box<edit::Args>),
    /// Claim a task so that nobody else works on it, and print its brief
    Claim(claim::Claim),
    /// Claim the most urgent task that is open for you
    Next(claim::Next),
    /// Create a git worktree in which to do a task
    Checkout(checkout::Args),
    /// Run a headless agent on a task, and deliver what it does
    Launch(Box<launch::Launch>),
    /// Extend the lease on your claim
    Renew(claim::Renew),
    /// Give up your claim, so that the task can be claimed again
    Release(claim::Release),
    /// Deliver every change in this checkout as a patch
    Submit(submit::Args),
    /// Send a message, or say that a task is ready, blocked or failed
    Reply(reply::Args),
    /// Print the delivered patch
    Diff(diff::Args),
    /// Comment on a line of the delivery, for the next brief
    Comment(comment::Args),
    /// Print the trailers that tie a commit of your own to applied tasks
    Trailers(trailers::Args),
    /// Run a task's checks on its delivery, in a temporary worktree
    Verify(verify::Args),
    /// Record whether a delivery meets the criteria that need a reviewer
    Verdict(verdict::Args),
    /// Exit 0 only if every criterion has a current, independent PASS
    Validate(verdict::Validate),
    /// Merge the delivered patch into this checkout
    Apply(apply::Args),
    /// Close a delivered task without applying anything
    #[command(after_help = "Example:\n  batonlog task accept 12 --note 'Thanks, that answers it'")]
    Accept(requester::Judgement),
    /// Reject a delivery; its holder may deliver again
    #[command(
        after_help = "Example:\n  batonlog task reject 12 --note 'It breaks the logout test'"
    )]
    Reject(requester::Judgement),
    /// Offer a ready, blocked or failed task again
    Retry(retry::Args),
    /// Withdraw tasks
    #[command(after_help = "Example:\n  batonlog task cancel 12 --note 'No longer needed'")]
    Cancel(several::Args),
    /// Hide failed or finished tasks from lists and inboxes
    #[command(after_help = "Example:\n  batonlog task archive 12 13 14")]
    Archive(several::Args),
    /// Show a task, or the task that a commit came from
    #[command(visible_alias = "show")]
    Get(read::Get),
    /// List and search tasks
    #[command(alias = "ls")]
    List(list::Args),
    /// Say why a task is not moving, and whose turn it is
    Status(read::Status),
    /// Show every event of a task
    History(read::History),
    /// Wait until a task has news for you
    Wait(read::Wait),
    /// Print a task's hand-off line again, to paste into an agent
    Handoff(read::Handoff),
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Create(args) => args.run(session),
            Self::Edit(args) => args.run(session),
            Self::Claim(args) => args.run(session),
            Self::Next(args) => args.run(session),
            Self::Checkout(args) => args.run(session),
            Self::Launch(args) => args.run(session),
            Self::Renew(args) => args.run(session),
            Self::Release(args) => args.run(session),
            Self::Submit(args) => args.run(session),
            Self::Reply(args) => args.run(session),
            Self::Comment(args) => args.run(session),
            Self::Trailers(args) => args.run(session),
            Self::Diff(args) => args.run(session),
            Self::Verify(args) => args.run(session),
            Self::Verdict(args) => args.run(session),
            Self::Validate(args) => args.run(session),
            Self::Apply(args) => args.run(session),
            Self::Accept(args) => args.accept(session),
            Self::Reject(args) => args.reject(session),
            Self::Retry(args) => args.run(session),
            Self::Cancel(args) => args.cancel(session),
            Self::Archive(args) => args.archive(session),
            Self::Get(args) => args.run(session),
            Self::List(args) => args.run(session),
            Self::Status(args) => args.run(session),
            Self::History(args) => args.run(session),
            Self::Wait(args) => args.run(session),
            Self::Handoff(args) => args.run(session),
        }
    }
}

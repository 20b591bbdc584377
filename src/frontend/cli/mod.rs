//! The command line. It reads options and files, sends operations and prints replies. It has no
//! task rules of its own.

mod agents;
mod artifact;
mod board;
mod chain;
mod complete;
mod completions;
mod demo;
mod doctor;
mod environment;
mod event;
mod exit;
mod filters;
mod help_groups;
mod hook;
mod inbox;
mod init;
mod input;
mod land;
mod launch;
mod man;
mod mcp;
mod mistakes;
mod orphan;
mod output;
mod pager;
mod part;
mod plan;
mod pool;
mod progress;
mod proof;
mod queue;
mod receipt;
mod redact;
mod replay;
mod result;
mod review;
mod run;
mod runner_options;
mod sandbox;
mod schema;
mod serve;
mod session;
mod setup;
mod status;
mod suggestions;
mod task;
mod token;
mod transfer;
mod usage;
mod verify;
mod watch;
mod work;
mod worktree;

use std::ffi::OsString;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use self::{
    exit::Exit,
    session::{Globals, Session},
};
use super::view::command_line::BareCommands;
use crate::{compat::mempalace::aliases, domain::error::Result, process::interrupt};

/// Hand work from one coding agent to another, through an append-only log.
#[derive(Parser)]
#[command(
    name = "batonlog",
    bin_name = "batonlog",
    version,
    max_term_width = help_groups::HELP_COLUMNS,
    after_help = "\
From a plan to a checked, reviewed branch:
  batonlog init && batonlog run plan.md && batonlog status

A hand-off is four commands:
  batonlog task create --to-agent codex --goal 'Fix the login redirect' --done 'Tests pass'
  batonlog task claim 1 --agent codex      # in the worker's checkout, then edit files
  batonlog task submit 1 --agent codex
  batonlog task apply 1                    # back in the requester's checkout

Watch them happen with: batonlog demo --fleet, and batonlog demo

Exit codes: 0 done, 1 bad input or a fault, 2 nothing arrived, 3 refused by the task's rules."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

// Options are built only for the command that runs, which keeps start-up short.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Show what needs you, what is running, what landed, and what it cost
    Status(status::Args),
    /// Create the tasks of a plan in Markdown, TOML or JSON, or bring them up to date
    Plan(Box<plan::Args>),
    /// Have the project's agents write, review and land a plan, until nothing more can move
    Run(Box<run::Args>),
    /// Create, claim, deliver and judge tasks
    #[command(subcommand)]
    Task(task::Command),
    /// List and search tasks: the same as `task list`
    List(Box<task::list::Args>),
    /// Show a task: the same as `task get`
    Show(task::read::Get),
    /// Show what is waiting for you
    Inbox(inbox::Args),
    /// Wait until something arrives for you
    Watch(watch::Args),
    /// List agents: who is listening, when each was last seen, and which tasks each holds
    Agents(agents::Args),
    /// See the tasks and the agents in a browser, live or at any earlier event
    Board(board::Args),
    /// Run a headless agent on each task that arrives, in a worktree of its own
    Work(Box<work::Args>),
    /// Have a headless agent review each delivery that names it, and record its verdict
    Review(Box<review::Args>),
    /// Merge deliveries onto a branch once their checks pass there, and send the others back
    Land(Box<land::Args>),
    /// Write batonlog.toml, with set-up and checks for this project's build tools
    Init(init::Args),
    /// List and remove the worktrees that are kept for agents and checks
    #[command(subcommand)]
    Worktree(worktree::Command),
    /// Use a first-in, first-out queue of work; the output is always JSON
    #[command(subcommand)]
    Queue(queue::Command),
    /// Run steps in order, giving each the result of the step before
    #[command(subcommand)]
    Chain(chain::Command),
    /// Save text under a name, and read it back
    #[command(subcommand)]
    Result(result::Command),
    /// Manage proof folders under .agent/tasks; the output is always JSON
    #[command(subcommand)]
    Proof(proof::Command),
    /// The queue, under rp1's name for it
    #[command(subcommand, hide = true)]
    AgentTools(queue::AgentTools),
    /// Append, list and wait for raw events
    #[command(subcommand, alias = aliases::EVENT_COMMAND)]
    Event(event::Command),
    /// Store and fetch patches, files and logs
    #[command(subcommand)]
    Artifact(artifact::Command),
    /// Check that the log has not been altered
    Verify(verify::Args),
    /// Make and check receipts, which show a stranger who asked for, wrote and checked one task
    #[command(subcommand)]
    Receipt(receipt::Command),
    /// Show history as a timeline, with each change of state
    Replay(replay::Args),
    /// Write the whole log as JSON Lines
    Export(transfer::Export),
    /// Import an export, or a MemPalace logstream.sqlite3
    Import(transfer::Import),
    /// Copy the store while it is in use
    Backup(transfer::Backup),
    /// Rebuild the task tables from the event log, and mend indexes and triggers
    Rebuild(transfer::Rebuild),
    /// Erase an event's content or an artifact, and record who erased it
    Redact(redact::Args),
    /// Serve the tools of the Model Context Protocol on stdin and stdout
    Mcp(mcp::Args),
    /// Register the MCP server, the hooks and a skill with Claude Code, Codex or opencode
    Setup(setup::Args),
    /// Run as a coding agent's hook, to report new work or wake the agent
    Hook(hook::Args),
    /// Serve the log over HTTP, to agents on other machines
    Serve(serve::Args),
    /// Create, list and revoke a hub's tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Check the store, the file system, git, your identity and the project file
    Doctor(doctor::Args),
    /// Watch a hand-off, or with --fleet a whole plan, in a scratch repository
    Demo(demo::Args),
    /// Print the script that completes commands and options in a shell
    Completions(completions::Args),
    /// Print the tasks or agents that could end a command line; the completion scripts run this
    #[command(hide = true)]
    CompleteWord(complete::Args),
    /// Print the manual page, which covers every command
    Man(man::Args),
    /// Write the JSON Schemas of events, errors, requests and replies
    #[command(hide = true)]
    Schema(schema::Args),
}

/// Runs one command line, and returns its exit code.
pub fn run(args: Vec<OsString>) -> u8 {
    let format = usage::error_format(&args);
    let (cli, parser, matches) = match parse(&args) {
        Ok(parsed) => parsed,
        Err(cause) => {
            return usage::report(&cause, format, || {
                suggestions::for_error(&cause, &args, &listed_commands())
            });
        }
    };
    let checked = mistakes::check(&args, &parser, &matches);
    // A long-running command should not keep the parser in memory.
    drop((parser, matches));
    let exit_code = match checked.and_then(|()| Session::new(cli.globals)) {
        Ok(session) => match cli.command.read_config_and_run(&session) {
            Ok(exit) => exit as u8,
            Err(error) => session.fail(error, format),
        },
        Err(error) => output::error(&error, &BareCommands, &[], format),
    };
    interrupt::pending().unwrap_or(exit_code)
}

/// Parses `args`, and also returns the parser that did so and its matches. Clap copies the global
/// options into every command, which takes longer than all the rest of parsing. So the first try
/// uses only the commands that `args` mention. If that fails, the full parser produces the help or
/// the error.
fn parse(args: &[OsString]) -> Result<(Cli, clap::Command, ArgMatches), clap::Error> {
    let mentioned = |name: &'static str, all: clap::Command| {
        let is_mentioned = |command: &&clap::Command| {
            let mut names = command.get_all_aliases().chain([command.get_name()]);
            names.any(|name| args.iter().any(|arg| arg == name))
        };
        let commands = all.get_subcommands().filter(is_mentioned);
        clap::Command::new(name).args(all.get_arguments()).subcommands(commands)
    };
    let few =
        mentioned("batonlog", Cli::command()).mut_subcommands(|command| match command.get_name() {
            "task" => mentioned("task", task_commands()),
            _ => command,
        });
    let parse_with = |mut parser: clap::Command| {
        let matches = parser.try_get_matches_from_mut(args)?;
        Ok((Cli::from_arg_matches(&matches)?, parser, matches))
    };
    parse_with(few.version(env!("CARGO_PKG_VERSION"))).or_else(|error: clap::Error| {
        match error.kind() {
            clap::error::ErrorKind::DisplayVersion => Err(error),
            _ => parse_with(with_grouped_help()),
        }
    })
}

fn with_grouped_help() -> clap::Command {
    let all = Cli::command();
    help_groups::grouped(all.clone(), &all, &all).mut_subcommands(|command| {
        match command.get_name() {
            "task" => help_groups::grouped(command, &task_commands(), &all),
            _ => command,
        }
    })
}

fn task_commands() -> clap::Command {
    task::Command::augment_subcommands(clap::Command::new("task"))
}

/// Every command that the help lists, with all its options built. This is too slow to do at every
/// start.
fn listed_commands() -> clap::Command {
    let all = Cli::command();
    // Shells would complete a hidden command like any other, and clap cannot remove one, so copy
    // the visible ones.
    let mut listed = clap::Command::new("batonlog")
        .version(env!("CARGO_PKG_VERSION"))
        .about(all.get_about().cloned().unwrap_or_default())
        .after_help(all.get_after_help().cloned().unwrap_or_default())
        .args(all.get_arguments())
        .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()))
        .subcommand_required(true)
        .disable_help_subcommand(true);
    listed.build();
    listed
}

impl Command {
    /// Reads the file that `--config` names, and runs the command. `init` writes that file instead,
    /// `doctor` reports on it, and a job or a part of a run gets its text from its parent.
    fn read_config_and_run(self, session: &Session) -> Result<Exit> {
        if !matches!(
            self,
            Self::Init(_) | Self::Doctor(_) | Self::Work(_) | Self::Review(_) | Self::Land(_)
        ) {
            session.read_config()?;
        }
        self.run(session)
    }

    fn run(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Task(command) => command.run(session),
            Self::List(args) => args.run(session),
            Self::Show(args) => args.run(session),
            Self::CompleteWord(args) => args.run(&listed_commands()),
            Self::Status(args) => args.run(session),
            Self::Plan(args) => args.run(session),
            Self::Inbox(args) => args.run(session),
            Self::Watch(args) => args.run(session),
            Self::Agents(args) => args.run(session),
            Self::Board(args) => args.run(session),
            Self::Work(args) => args.run(session),
            Self::Review(args) => args.run(session),
            Self::Run(args) => args.run(session),
            Self::Land(args) => args.run(session),
            Self::Init(args) => args.run(session),
            Self::Worktree(command) => command.run(session),
            Self::Queue(command) | Self::AgentTools(queue::AgentTools::Task(command)) => {
                command.run(session)
            }
            Self::Proof(command) => command.run(session),
            Self::Chain(command) => command.run(session),
            Self::Result(command) => command.run(session),
            Self::Event(command) => command.run(session),
            Self::Artifact(command) => command.run(session),
            Self::Verify(args) => args.run(session),
            Self::Receipt(command) => command.run(session),
            Self::Replay(args) => args.run(session),
            Self::Export(args) => args.run(session),
            Self::Import(args) => args.run(session),
            Self::Backup(args) => args.run(session),
            Self::Rebuild(args) => args.run(session),
            Self::Redact(args) => args.run(session),
            Self::Mcp(args) => args.run(session),
            Self::Setup(args) => args.run(session),
            Self::Hook(args) => args.run(session),
            Self::Serve(args) => args.run(session),
            Self::Token(command) => command.run(session),
            Self::Doctor(args) => args.run(session),
            Self::Demo(args) => args.run(session),
            Self::Completions(args) => args.run(session, listed_commands()),
            Self::Man(args) => args.run(session, listed_commands()),
            Self::Schema(args) => args.run(session),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_is_well_formed_and_has_an_example() {
        fn check(command: &clap::Command) {
            let mut inner =
                command.get_subcommands().filter(|it| it.get_name() != "help").peekable();
            if inner.peek().is_none() {
                let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
                assert!(
                    help.contains("  batonlog ") && command.get_about().is_some(),
                    "{}",
                    command.get_name()
                );
            }
            inner.for_each(check);
        }
        let mut command = super::Cli::command();
        command.build();
        check(&command);
        command.debug_assert();
    }
}

//! `batonlog mcp`.

use super::{environment::parsed_variable, exit::Exit, session::Session};
use crate::{
    domain::{EventId, Name, error::Result},
    frontend::{
        mcp::{self, Naming, Settings},
        tool_sets::ToolSetName,
    },
    process,
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog mcp --agent codex
  batonlog mcp --tools mempalace --read-only

A coding agent starts this server and talks to it on stdin and stdout. `batonlog setup` registers it.")]
pub struct Args {
    /// Which tools to offer: native, mempalace or opencode
    #[arg(long, value_name = "SET", default_value = "native")]
    tools: ToolSetName,
    /// Hide and refuse the tools that write
    #[arg(long)]
    read_only: bool,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let naming = match session.named_agent()? {
            _ if session.is_agent_given() => Naming::Fixed,
            Some(_) => Naming::Default,
            None => Naming::Login,
        };
        let agent = session.agent()?;
        // A launcher's claim belongs to the agent that it launched, and this server may act as
        // another agent.
        let is_holder = parsed_variable("BATONLOG_AGENT")?.as_ref() == Some(&agent);
        let task = parsed_variable::<Name>("BATONLOG_TASK")?.and_then(|number| number.parse().ok());
        let claim = parsed_variable::<EventId>("BATONLOG_CLAIM")?;
        let held = if is_holder { task.zip(claim) } else { None };
        let (location, is_launched) = (session.client.location().clone(), process::is_launched());
        let (Self { tools, read_only }, project) = (self, session.workspace().project.cloned());
        mcp::serve(
            Settings { location, agent, naming, read_only, held, is_launched, project },
            tools.tools(true),
        )
        .map(|()| Exit::Done)
    }
}

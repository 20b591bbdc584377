//! `batonlog mcp`.

use std::path::PathBuf;

use super::{
    environment::{parsed_variable, variable},
    exit::Exit,
    session::Session,
};
use crate::{
    client::Location,
    domain::{Agent, EventId, Name, error::Result},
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
        let (location, agent) = match launched_identity(session)? {
            Some(identity) => identity,
            None => (session.client.location().clone(), session.agent()?),
        };
        // A launcher's claim belongs to the agent that it launched, and this server may act as
        // another agent.
        let is_holder = parsed_variable("BATONLOG_AGENT")?.as_ref() == Some(&agent);
        let task = parsed_variable::<Name>("BATONLOG_TASK")?.and_then(|number| number.parse().ok());
        let claim = parsed_variable::<EventId>("BATONLOG_CLAIM")?;
        let held = if is_holder { task.zip(claim) } else { None };
        let read_only = self.read_only || variable(process::READ_ONLY_VARIABLE).is_some();
        let (is_launched, project) = (process::is_launched(), session.workspace().project.cloned());
        mcp::serve(
            Settings { location, agent, naming, read_only, held, is_launched, project },
            self.tools.tools(true),
        )
        .map(|()| Exit::Done)
    }
}

/// A launched agent starts the server that the user registered, whose options name the user's own
/// agent and token. On the launcher's log, the server takes the launcher's instead.
fn launched_identity(session: &Session) -> Result<Option<(Location, Agent)>> {
    let store = variable("BATONLOG_STORE").filter(|_| process::is_launched());
    let Some((store, agent)) = store.zip(parsed_variable::<Agent>("BATONLOG_AGENT")?) else {
        return Ok(None);
    };
    let mut location = session.client.location().clone();
    if Location::new(Some(&store))?.name() != location.name() {
        return Ok(None);
    }
    let token_file = variable("BATONLOG_TOKEN_FILE");
    if token_file.is_some() || variable("BATONLOG_TOKEN").is_some() {
        location.token_file = token_file.map(PathBuf::from);
    }
    Ok(Some((location, agent)))
}

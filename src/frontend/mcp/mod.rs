//! The MCP front end. Each call runs on a thread and a connection of its own, so a wait blocks no
//! other request and an idle server holds nothing open.

pub mod arguments;
pub mod call;
mod http;
pub mod native;
mod server;
mod stdio;
pub mod tool;

use rmcp::{ServiceExt, service::ServerInitializeError};
use tokio_util::sync::CancellationToken;

pub use self::http::answer_http;
use self::{server::Server, tool::ToolSet};
use crate::{
    client::Location,
    domain::{
        Agent, EventId,
        error::{Code, Error, Result},
    },
};

pub struct Settings {
    pub location: Location,
    pub agent: Agent,
    pub naming: Naming,

    pub read_only: bool,
    /// A task and the claim on it that whoever started the server holds.
    pub held: Option<(u64, EventId)>,
    /// Whether it serves an agent that a launcher runs.
    pub is_launched: bool,
}

/// How the server came by its agent's name.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    /// It was told the name, and acts under no other.
    Fixed,
    /// A tool that takes a name may give another.
    Default,
    /// The same, and the name is only the login's.
    Login,
}

/// Serves on stdin and stdout until the client goes.
pub fn serve(settings: Settings, tools: ToolSet) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let runtime = runtime.map_err(|cause| Error::io("start the server", &cause))?;
    let server = Server::new(settings, tools, CancellationToken::new());
    let served = runtime.block_on(async {
        match server.clone().serve(stdio::Stdio::start(server.closing())).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|cause| cause.to_string()),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(cause.to_string()),
        }
    });
    server.finish_calls();
    served.map_err(|cause| {
        Error::new(Code::Io, format!("the MCP session failed: {cause}"), "Start the client again.")
    })
}

//! The MCP front end. Each call runs on a thread and a connection of its own, so a wait blocks no
//! other request and an idle server holds nothing open.

mod arguments;
mod call;
mod http;
mod mempalace;
mod native;
mod opencode;
mod server;
mod stdio;
mod tool;

use rmcp::{ServiceExt, service::ServerInitializeError};
use tokio_util::sync::CancellationToken;

pub use self::http::answer_http;
use self::server::Server;
use crate::{
    client::Location,
    domain::{
        Agent, EventId,
        error::{Code, Error, Result},
        string_enum,
    },
};

string_enum! {
    /// Whose tools a server offers.
    ToolSetName("a set of tools") {
        Native = "native",
        MemPalace = "mempalace",
        Opencode = "opencode",
    }
}

pub struct Settings {
    pub location: Location,
    pub agent: Agent,
    pub naming: Naming,
    pub tools: ToolSetName,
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
pub fn serve(settings: Settings) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let runtime = runtime.map_err(|cause| Error::io("start the server", &cause))?;
    let server = Server::new(settings, CancellationToken::new());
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

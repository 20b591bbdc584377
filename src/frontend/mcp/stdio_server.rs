//! Running the server as a process of its own, on stdin and stdout.

use rmcp::{ServiceExt, service::ServerInitializeError};
use tokio_util::sync::CancellationToken;

use super::{server::Server, settings::Settings, stdio::Stdio, tool_set::ToolSet};
use crate::domain::error::{Code, Error, Result};

/// Serves on stdin and stdout until the client disconnects.
pub fn serve(settings: Settings, tools: ToolSet) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let runtime = runtime.map_err(|cause| Error::io("start the server", &cause))?;
    let server = Server::new(settings, tools, CancellationToken::new());
    let served = runtime.block_on(async {
        match server.clone().serve(Stdio::start(server.closing())).await {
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

//! The MCP front end. Each tool call has its own thread and its own connection to the store, so a
//! call that waits blocks no other request, and an idle server holds nothing open.

pub mod arguments;
pub mod call;
mod http;
pub mod native;
mod schema;
mod server;
mod settings;
mod stdio;
mod stdio_server;
pub mod tool;
pub mod tool_set;

pub use self::{
    http::answer_http,
    settings::{Naming, Settings},
    stdio_server::serve,
};

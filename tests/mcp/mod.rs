//! The MCP server and its own tools.

mod bad_input;
mod official_client;
mod server;
mod tools;

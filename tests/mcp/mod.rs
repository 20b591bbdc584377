//! The MCP server and its own tools.

mod bad_input;
mod official_client;
mod reviewing;
mod server;
mod steering;
mod tools;

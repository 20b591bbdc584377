//! MemPalace's logstream: its database, its MCP tools and its names.

pub mod aliases;
mod logstream;
pub mod row_mapper;
pub mod tools;

pub use self::logstream::{FOREIGN_LOGS, Logstream, database_at};

//! batonlog's own MCP tools.

mod change;
mod files;
mod hints;
mod page;
mod read;
mod request;
mod steer;
mod tools;
mod work;

pub use self::tools::tool_set;

//! The sets of tools that the MCP server can offer: batonlog's own, and the replaced tools'.

use super::mcp::{native, tool_set::ToolSet};
use crate::{
    compat::{mempalace, opencode},
    domain::string_enum,
};

string_enum! {
    /// The name of a set of tools, as `--tools` takes it.
    #[schemars(rename = "ToolSet")]
    ToolSetName("a set of tools") {
        Native = "native",
        MemPalace = "mempalace",
        Opencode = "opencode",
    }
}

impl ToolSetName {
    /// `has_files` is false for a hub, which has no checkout.
    pub fn tools(self, has_files: bool) -> ToolSet {
        match self {
            Self::Native => native::tool_set(has_files),
            Self::MemPalace => mempalace::tools::tool_set(),
            Self::Opencode => opencode::tools::tool_set(),
        }
    }
}

//! A set of tools, each with the function that carries it out.

use super::{arguments::Arguments, call::Call, tool::Tool};
use crate::domain::{
    Agent,
    error::{Error, Result},
};

pub struct ToolSet {
    pub handlers: Vec<Handler>,
    /// What the server tells a model at the start of a session.
    pub instructions: fn(&Agent) -> String,
    /// Words an error as the text of a result that has `isError`.
    pub explain: fn(&Call, Error) -> String,
}

/// A tool, and the function that turns a call to it into the text of the result.
pub struct Handler {
    pub tool: Tool,
    pub run: fn(&Call, Arguments) -> Result<String>,
}

impl Tool {
    pub fn handled_by(self, run: fn(&Call, Arguments) -> Result<String>) -> Handler {
        Handler { tool: self, run }
    }
}

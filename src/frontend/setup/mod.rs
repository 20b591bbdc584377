//! Registering batonlog with a harness, by changing as little of its configuration as will do.

mod file;
mod harness;
mod json;
mod toml;

use std::path::PathBuf;

pub use self::{file::FileChange, harness::plan};
use crate::domain::string_enum;

string_enum! {
    /// A program that runs a coding agent.
    Harness("a harness") {
        Claude = "claude",
        Codex = "codex",
        Opencode = "opencode",
    }
}

pub enum Scope {
    User,
    /// The top of a project.
    Project(PathBuf),
}

/// How a harness starts batonlog.
pub struct Invocation {
    pub program: String,
    /// The options that name the agent and the store.
    pub options: Vec<String>,
}

impl Invocation {
    fn server_args(&self) -> Vec<String> {
        ["mcp".to_owned()].into_iter().chain(self.options.iter().cloned()).collect()
    }

    /// Keeps the options that the user has added to an earlier registration.
    fn server_args_after(&self, earlier: &[String]) -> Vec<String> {
        let (mut args, mut earlier) = (self.server_args(), earlier.iter());
        while let Some(arg) = earlier.next() {
            match arg.split('=').next() {
                Some("--tools") if !arg.contains('=') => {
                    args.extend([arg].into_iter().chain(earlier.next()).cloned())
                }
                Some("--tools" | "--read-only") => args.push(arg.clone()),
                _ => {}
            }
        }
        args
    }
}

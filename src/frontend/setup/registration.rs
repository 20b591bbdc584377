//! A registration: which harness it is for, where it applies, and how it starts batonlog.

use std::{
    env,
    path::{Path, PathBuf},
};

use crate::domain::string_enum;

/// The time that a harness allows an MCP tool. It is longer than a check's default time limit.
pub(super) const TOOL_LIMIT_S: i64 = 900;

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
    /// One project, given by the top directory of its checkout.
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

    /// The MCP server's arguments, plus the `--tools` and `--read-only` that the user added to
    /// `earlier`, the arguments of an existing registration.
    pub(super) fn server_args_after(&self, earlier: &[String]) -> Vec<String> {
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

/// Whether the command `words` runs `batonlog VERB`.
pub(super) fn runs_batonlog(words: &[String], verb: &str, run: Option<&Invocation>) -> bool {
    let [program, first, ..] = words else { return false };
    let name = Path::new(program).file_name();
    let is_ours = name.is_some_and(|name| name.to_string_lossy().starts_with("batonlog"))
        || env::current_exe().is_ok_and(|own| own.file_name() == name)
        || run.is_some_and(|run| run.program == *program);
    is_ours && first == verb
}

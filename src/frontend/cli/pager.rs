//! Showing long output in the user's pager.

use std::{
    io::{self, IsTerminal, Write},
    process::Stdio,
};

use super::{environment::variable, output};
use crate::{
    domain::{criteria::NOT_FOUND_EXIT_CODE, error::Result},
    process::{self, interrupt},
    system,
};

/// Keep the colours, quit if the text fits one screen, and leave it on the screen afterwards.
const LESS_OPTIONS: &str = "FRX";

/// Like `output::styled`, through a pager if stdout is a terminal. The text must be escaped.
pub fn styled(text: &str) -> Result<()> {
    match command() {
        Some(script) if page(&script, text) => Ok(()),
        _ => output::styled(text),
    }
}

/// An empty variable turns the pager off.
fn command() -> Option<String> {
    let chosen = ["BATONLOG_PAGER", "PAGER"].iter().find_map(|name| std::env::var(name).ok());
    let can_draw = variable("TERM").is_some_and(|terminal| terminal != "dumb");
    let less =
        || (can_draw && process::find_program("less".as_ref()).is_some()).then(|| "less".into());
    let script = io::stdout().is_terminal().then(|| chosen.or_else(less))?;
    script.filter(|script| !script.trim().is_empty())
}

/// Returns whether the pager could be started.
fn page(script: &str, text: &str) -> bool {
    let mut command = system::shell(script);
    // A user's own options may lack the one that keeps the colours.
    let options = std::env::var("LESS").map_or(LESS_OPTIONS.to_owned(), |own| format!("-R {own}"));
    command.env("LESS", options).stdin(Stdio::piped());
    // Ctrl-C is the pager's to handle. Exiting before it would leave the terminal in its hands.
    let _deferred_signals = interrupt::defer();
    let Ok(mut pager) = command.spawn() else { return false };
    if let Some(mut input) = pager.stdin.take() {
        // The reader may quit before the end, so a failed write is no error.
        let _ = match anstream::AutoStream::choice(&io::stdout()) {
            anstream::ColorChoice::Never => {
                input.write_all(anstream::adapter::strip_str(text).to_string().as_bytes())
            }
            _ => input.write_all(text.as_bytes()),
        };
    }
    pager.wait().is_ok_and(|status| status.code() != Some(NOT_FOUND_EXIT_CODE))
}

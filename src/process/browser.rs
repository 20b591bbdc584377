//! Opening a URL in the user's browser.

use std::{
    env,
    process::{Command, Stdio},
    thread,
};

use super::environment::hide_variables;
use crate::system;

/// Starts `$BROWSER`, or else the desktop's default browser. Returns whether one was started.
pub fn open_in_browser(url: &str) -> bool {
    let named = env::var_os("BROWSER").filter(|program| !program.is_empty());
    let Some(mut command) = named.map(Command::new).or_else(system::default_browser) else {
        return false;
    };
    hide_variables(&mut command, &["BATONLOG_TOKEN"]);
    command.arg(url);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // The Ctrl-C that stops the board must not close the browser.
    system::shield_from_signals(&mut command);
    command.spawn().map(|mut child| thread::spawn(move || child.wait())).is_ok()
}

//! Opening a URL in the user's browser.

use std::{
    env,
    ffi::OsString,
    process::{Command, Stdio},
    thread,
};

use super::environment::hide_variables;

/// Starts `$BROWSER`, or else the desktop's default browser. Returns whether one was started.
pub fn open_in_browser(url: &str) -> bool {
    let variable = |name: &str| env::var_os(name).filter(|value| !value.is_empty());
    let has_display = ["DISPLAY", "WAYLAND_DISPLAY", "WSL_DISTRO_NAME"]
        .iter()
        .any(|name| variable(name).is_some());
    let (program, options): (OsString, &[&str]) = match variable("BROWSER") {
        Some(program) => (program, &[]),
        None if cfg!(target_os = "macos") => ("open".into(), &[]),
        None if cfg!(windows) => ("rundll32".into(), &["url.dll,FileProtocolHandler"]),
        // With no display, `xdg-open` would start a text browser, which cannot run the page.
        None if has_display => ("xdg-open".into(), &[]),
        None => return false,
    };
    let mut command = Command::new(program);
    hide_variables(&mut command, &["BATONLOG_TOKEN"]);
    command.args(options).arg(url);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // The Ctrl-C that stops the board must not close the browser.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.spawn().map(|mut child| thread::spawn(move || child.wait())).is_ok()
}

//! Processes: starting them, their signals, their standard streams and the shell.

use std::{env, ffi::c_int, io, mem::MaybeUninit, os::unix::process::CommandExt, process::Command};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    fs::{FileType, fstat},
};

/// `text` as one word of a command that a user will paste into their shell.
pub use crate::domain::text::posix_word as shell_word;

/// The signals that not every system has.
pub const HANG_UP: Option<c_int> = Some(libc::SIGHUP);
pub const SUSPEND: Option<c_int> = Some(libc::SIGTSTP);
pub const FILE_TOO_LARGE: Option<c_int> = Some(libc::SIGXFSZ);

/// A path that runs the file from which this process was started, even once that is deleted.
pub const RUNNING_IMAGE: Option<&str> =
    if cfg!(target_os = "linux") { Some("/proc/self/exe") } else { None };

/// Whether a harness may run its hooks in PowerShell.
pub const HAS_POWERSHELL_HOOKS: bool = false;

/// Runs a script that the user wrote or asked to run.
pub fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]);
    command
}

/// Opens the URL that is added to it in the desktop's browser. `None` if there is no desktop.
pub fn default_browser() -> Option<Command> {
    let is_set = |name: &&str| env::var_os(name).is_some_and(|value| !value.is_empty());
    if cfg!(target_os = "macos") {
        return Some(Command::new("open"));
    }
    // With no display, `xdg-open` would start a text browser, which cannot run the page.
    ["DISPLAY", "WAYLAND_DISPLAY", "WSL_DISTRO_NAME"]
        .iter()
        .any(is_set)
        .then(|| Command::new("xdg-open"))
}

/// Gives `command` a process group of its own, so that Ctrl-C and a kill of our group leave it running.
pub fn shield_from_signals(command: &mut Command) {
    command.process_group(0);
}

/// As `shield_from_signals`. Also, a program that would ask for a passphrase fails at once, where in a
/// background group it would be suspended.
pub fn leave_terminal(command: &mut Command) {
    // SAFETY: `setsid` is safe to call between a fork and an exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

/// Whether this process runs under `nohup`, and so is meant to outlive whatever started it.
pub fn ignores_hang_ups() -> bool {
    // SAFETY: all zeroes are a valid `sigaction`, and with no new action this only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Makes this thread's reads of the terminal fail while the process is a background job. Otherwise they
/// would stop the process.
pub fn fail_reads_in_background() {
    let mut signals = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set before the other calls read it.
    unsafe {
        libc::sigemptyset(signals.as_mut_ptr());
        libc::sigaddset(signals.as_mut_ptr(), libc::SIGTTIN);
        libc::pthread_sigmask(libc::SIG_BLOCK, signals.as_ptr(), std::ptr::null_mut());
    }
}

/// Whether stdout is a pipe or a socket, whose reader `has_stdout_closed` can watch.
pub fn is_stdout_a_pipe() -> bool {
    fstat(io::stdout()).is_ok_and(|about| {
        matches!(FileType::from_raw_mode(about.st_mode), FileType::Fifo | FileType::Socket)
    })
}

/// Whether nobody reads stdout any more.
pub fn has_stdout_closed() -> bool {
    let stdout = io::stdout();
    // macOS watches nothing unless it is asked about some event.
    let mut watched = [PollFd::new(&stdout, PollFlags::OUT)];
    poll(&mut watched, Some(&Timespec::default())).is_ok()
        && watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
}

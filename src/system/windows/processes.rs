//! Processes: starting them, their signals, their standard streams and the shell.

use std::{
    ffi::c_int,
    io,
    os::windows::{io::AsRawHandle, process::CommandExt},
    path::PathBuf,
    process::Command,
};

use windows_sys::{
    Wdk::Storage::FileSystem::{
        FILE_PIPE_CLOSING_STATE, FILE_PIPE_LOCAL_INFORMATION, FilePipeLocalInformation,
        NtQueryInformationFile,
    },
    Win32::{
        Storage::FileSystem::{FILE_TYPE_PIPE, GetFileType},
        System::{IO::IO_STATUS_BLOCK, Threading::CREATE_NEW_PROCESS_GROUP},
    },
};

pub use crate::domain::text::windows_word as shell_word;

pub const HANG_UP: Option<c_int> = None;
pub const SUSPEND: Option<c_int> = None;
pub const FILE_TOO_LARGE: Option<c_int> = None;
pub const RUNNING_IMAGE: Option<&str> = None;
pub const HAS_POWERSHELL_HOOKS: bool = true;

/// The shell is the `sh` that comes with git, so that a check means the same on every machine. Only without
/// that is it cmd.
pub fn shell(script: &str) -> Command {
    let Some(sh) = sh_of_git() else {
        // cmd does not read quotes as Rust writes them. With `/S` it drops the outer pair and keeps the rest.
        let mut command = Command::new("cmd");
        command.raw_arg(format!("/D /S /C \"{script}\""));
        return command;
    };
    let mut command = Command::new(sh);
    command.args(["-c", script]);
    command
}

pub fn default_browser() -> Option<Command> {
    let mut command = Command::new("rundll32");
    command.arg("url.dll,FileProtocolHandler");
    Some(command)
}

pub fn shield_from_signals(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

pub fn leave_terminal(command: &mut Command) {
    shield_from_signals(command);
}

pub fn ignores_hang_ups() -> bool {
    false
}

pub fn fail_reads_in_background() {}

pub fn is_stdout_a_pipe() -> bool {
    // SAFETY: the call takes any handle, and only reads.
    unsafe { GetFileType(io::stdout().as_raw_handle()) == FILE_TYPE_PIPE }
}

/// Writing no bytes would tell too, but some readers take that for the end of the output.
pub fn has_stdout_closed() -> bool {
    let (mut status, mut pipe) =
        (IO_STATUS_BLOCK::default(), FILE_PIPE_LOCAL_INFORMATION::default());
    let (stdout, size) = (io::stdout().as_raw_handle(), size_of_val(&pipe) as u32);
    // SAFETY: both pointers are to values of the types and the size that this class of information has.
    let result = unsafe {
        NtQueryInformationFile(
            stdout,
            &mut status,
            (&raw mut pipe).cast(),
            size,
            FilePipeLocalInformation,
        )
    };
    result >= 0 && pipe.NamedPipeState == FILE_PIPE_CLOSING_STATE
}

/// `git.exe` is one or two folders below the top of its installation. The `sh` in `bin` sets `PATH` up, and
/// smaller installations have only the one in `usr/bin`.
fn sh_of_git() -> Option<PathBuf> {
    let git = which::which("git").ok()?;
    let places = ["bin/sh.exe", "usr/bin/sh.exe"].into_iter();
    let beside_git =
        places.flat_map(|sh| git.ancestors().skip(2).take(2).map(move |top| top.join(sh)));
    beside_git.chain(which::which("sh")).find(|sh| sh.is_file())
}

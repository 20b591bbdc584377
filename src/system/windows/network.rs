//! Sockets.

use std::{
    env,
    fs::File,
    io::{self, Read, Write},
};

use windows_sys::Win32::Networking::WinSock::{WSAHOST_NOT_FOUND, WSANO_DATA};

/// Here that option would let two servers share the port.
pub const REUSES_ADDRESS: bool = false;

pub fn connect_to_ssh_agent() -> io::Result<impl Read + Write> {
    let pipe = env::var_os("SSH_AUTH_SOCK").unwrap_or_else(|| r"\\.\pipe\openssh-ssh-agent".into());
    File::options().read(true).write(true).open(pipe)
}

pub fn is_lookup_failure(cause: &io::Error) -> bool {
    cause.raw_os_error().is_some_and(|code| (WSAHOST_NOT_FOUND..=WSANO_DATA).contains(&code))
}

/// Windows has no such limit.
pub fn allow_open_files(_: u64) {}

//! Giving a command a network of its own, with nothing on it but a loopback interface.

use std::{ffi::CStr, io, os::unix::process::CommandExt, process::Command};

use rustix::{
    fs::{Mode, OFlags, open},
    process::{getegid, geteuid},
};

/// The command fails to start on a system that forbids user namespaces.
pub fn enter_before_exec(command: &mut Command) {
    let unchanged = |id: u32| format!("{id} {id} 1");
    let (users, groups) = (unchanged(geteuid().as_raw()), unchanged(getegid().as_raw()));
    let enter = move || {
        // SAFETY: this takes no pointers.
        checked(unsafe { libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNET) })?;
        write(c"/proc/self/setgroups", "deny")?;
        write(c"/proc/self/uid_map", &users)?;
        write(c"/proc/self/gid_map", &groups)?;
        start_loopback()
    };
    // SAFETY: between fork and exec this only makes system calls, and allocates nothing.
    unsafe { command.pre_exec(enter) };
}

fn write(file: &CStr, text: &str) -> io::Result<()> {
    let file = open(file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    Ok(rustix::io::write(file, text.as_bytes()).map(drop)?)
}

fn start_loopback() -> io::Result<()> {
    // SAFETY: all zeros is a valid request, and it outlives the call that reads it. The socket is
    // closed by the exec.
    unsafe {
        let socket = libc::socket(libc::AF_INET, libc::SOCK_DGRAM | libc::SOCK_CLOEXEC, 0);
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as libc::c_char, b'o' as libc::c_char]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        checked(libc::ioctl(socket, libc::SIOCSIFFLAGS as _, &raw const request))
    }
}

fn checked(result: libc::c_int) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

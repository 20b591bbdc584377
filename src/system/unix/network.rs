//! Sockets.

use std::{
    env,
    io::{self, Read, Write},
    os::unix::net::UnixStream,
    time::Duration,
};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Whether a server should set `SO_REUSEADDR`, so that it can start again at once on the same port.
pub const REUSES_ADDRESS: bool = true;

/// ssh-agent may be asking a person, or waiting for a security key to be touched.
const SSH_AGENT_PATIENCE: Duration = Duration::from_secs(60);

pub fn connect_to_ssh_agent() -> io::Result<impl Read + Write> {
    let socket = env::var_os("SSH_AUTH_SOCK").filter(|path| !path.is_empty());
    let agent =
        UnixStream::connect(socket.ok_or_else(|| io::Error::other("SSH_AUTH_SOCK is not set"))?)?;
    agent.set_read_timeout(Some(SSH_AGENT_PATIENCE)).map(|()| agent)
}

/// Whether a host's name could not be resolved. Rust gives that no kind of its own.
pub fn is_lookup_failure(cause: &io::Error) -> bool {
    cause.to_string().contains("failed to lookup")
}

/// Raises this process's limit on open files and sockets to `wanted`, as far as it may.
pub fn allow_open_files(wanted: u64) {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(u64::MAX).min(wanted);
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit { current: current.map(|now| now.max(wanted)), maximum },
    );
}

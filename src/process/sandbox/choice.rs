//! Finding the best sandbox that works on this machine.

use std::{
    io,
    process::{Command, Stdio},
    sync::OnceLock,
};

use super::policy::{Policy, STARTED};
#[cfg(target_os = "linux")]
use super::{bubblewrap, landlock};
use crate::{domain::criteria::Sandbox, system::RealPath};

pub struct Found {
    pub sandbox: Sandbox,
    /// Why each better sandbox does not work.
    pub why_no_better: Vec<String>,
    /// What this one does not stop, of all that a policy forbids.
    pub leaves_open: Vec<&'static str>,
    /// Whether it can cut off the network and still let a command reach its own servers.
    pub has_own_loopback: bool,
}

/// Each sandbox is tried by running it, since a system may forbid one that is installed.
pub fn find() -> &'static Found {
    static FOUND: OnceLock<Found> = OnceLock::new();
    FOUND.get_or_init(|| {
        let mut why_no_better = Vec::new();
        for (sandbox, has_own_loopback) in
            [(Sandbox::Bubblewrap, true), (Sandbox::Landlock, true), (Sandbox::Landlock, false)]
        {
            let found = Found { sandbox, has_own_loopback, ..Found::none(Vec::new()) };
            match try_out(&found) {
                Ok(()) => {
                    return Found { leaves_open: leaves_open(&found), why_no_better, ..found };
                }
                Err(_) if sandbox == Sandbox::Landlock && has_own_loopback => {}
                Err(why) => why_no_better.push(format!("{sandbox} does not work here ({why})")),
            }
        }
        Found::none(why_no_better)
    })
}

/// The command that runs `script` in the system's shell, confined by `policy`.
pub fn confine(found: &Found, script: &str, policy: &Policy) -> io::Result<Command> {
    match found.sandbox {
        #[cfg(target_os = "linux")]
        Sandbox::Bubblewrap => bubblewrap::command(script, policy),
        #[cfg(target_os = "linux")]
        Sandbox::Landlock => landlock::command(script, policy, found.has_own_loopback),
        _ => {
            let _ = (script, policy);
            Err(io::Error::other("it needs Linux"))
        }
    }
}

impl Found {
    fn none(why_no_better: Vec<String>) -> Self {
        let sandbox = Sandbox::Absent;
        Self { sandbox, why_no_better, leaves_open: Vec::new(), has_own_loopback: true }
    }
}

fn try_out(found: &Found) -> io::Result<()> {
    let dir = tempfile::tempdir()?;
    let mut command = confine(found, ":", &Policy::trial(&dir.path().real_path()?))?;
    let output = command.stdin(Stdio::null()).output()?;
    if output.status.success() && output.stdout == STARTED.as_bytes() {
        return Ok(());
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    let first_line = complaint.lines().next().map(str::to_owned);
    Err(io::Error::other(first_line.unwrap_or_else(|| output.status.to_string())))
}

fn leaves_open(found: &Found) -> Vec<&'static str> {
    match found.sandbox {
        #[cfg(target_os = "linux")]
        Sandbox::Landlock => landlock::leaves_open(found.has_own_loopback),
        _ => Vec::new(),
    }
}

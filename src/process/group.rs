//! Ending a command together with every process that it started.

use std::{
    io,
    process::{Child, Command},
    sync::{Mutex, MutexGuard, PoisonError},
};

/// An adopted process does not show which group it left, so there is one group at a time.
static TURN: Mutex<()> = Mutex::new(());

/// Dropping it ends the processes that joined it.
///
/// On Unix it is a process group, led by a shell that kills the group once its input closes. So
/// the group also ends if this process is killed outright.
pub struct Group {
    leader: Option<Child>,
    _turn: MutexGuard<'static, ()>,
}

#[cfg(unix)]
impl Group {
    pub fn new() -> io::Result<Self> {
        use std::{os::unix::process::CommandExt, process::Stdio};
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        // A process that leaves the group and loses its parent then becomes our child.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
        let mut leader = Command::new("/bin/sh");
        leader
            .args(["-c", "trap '' HUP INT TERM; read _; kill -s KILL 0"])
            .env_clear()
            .process_group(0);
        Ok(Self {
            _turn: turn,
            leader: Some(
                leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?,
            ),
        })
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let group = self.leader.as_ref().map_or(0, |leader| leader.id().cast_signed());
        std::os::unix::process::CommandExt::process_group(command, group).spawn()
    }

    pub fn ask_to_end(&self) {
        self.signal(rustix::process::Signal::TERM);
    }

    fn signal(&self, signal: rustix::process::Signal) {
        if let Some(leader) = &self.leader {
            let _ = rustix::process::kill_process_group(
                rustix::process::Pid::from_child(leader),
                signal,
            );
        }
    }
}

#[cfg(not(unix))]
impl Group {
    pub fn new() -> io::Result<Self> {
        Ok(Self { leader: None, _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner) })
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.spawn()
    }

    pub fn ask_to_end(&self) {}
}

impl Group {
    /// Lets go of the adopted processes that have ended, which would otherwise seem to live on.
    pub fn reap_all_but(&self, _child: &Child) {
        #[cfg(target_os = "linux")]
        for pid in adopted() {
            let is_own = |own: &Child| rustix::process::Pid::from_child(own) == pid;
            if !self.leader.iter().chain([_child]).any(is_own) {
                let _ = rustix::process::waitpid(Some(pid), rustix::process::WaitOptions::NOHANG);
            }
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        self.signal(rustix::process::Signal::KILL);
        let Some(leader) = &mut self.leader else { return };
        let _ = leader.wait();
        #[cfg(target_os = "linux")]
        end_orphans();
    }
}

#[cfg(target_os = "linux")]
fn end_orphans() {
    use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
    let ended = |pid: &Pid| {
        kill_process(*pid, Signal::KILL).is_ok()
            && waitpid(Some(*pid), WaitOptions::empty()).is_ok()
    };
    // Each that ends may leave children of its own to be adopted.
    while adopted().filter(ended).count() > 0 {}
}

/// This process's children outside its own group, which is where those such as git are.
#[cfg(target_os = "linux")]
fn adopted() -> impl Iterator<Item = rustix::process::Pid> {
    let (me, my_group) =
        (std::process::id().to_string(), rustix::process::getpgrp().as_raw_pid().to_string());
    let is_child = move |pid: &i32| {
        let stat = std::fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<_> = stat.rsplit_once(')').unwrap_or_default().1.split(' ').collect();
        matches!(fields[..], [_, _, parent, group, ..] if parent == me && group != my_group)
    };
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = processes.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(is_child).filter_map(rustix::process::Pid::from_raw)
}

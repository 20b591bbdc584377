//! A command in a Unix process group, which is killed even if this process gets SIGKILL.

use std::{
    io,
    process::{ChildStdin, Command, ExitStatus, Stdio},
    sync::{Mutex, MutexGuard, PoisonError},
};

use process_wrap::std::{ChildWrapper, CommandWrap, ProcessGroup};

#[cfg(target_os = "linux")]
use super::orphans;

/// An orphaned process does not show which group it came from, so only one group exists at a time.
static ONE_GROUP: Mutex<()> = Mutex::new(());

/// A running command, and the processes that it starts. Dropping the group kills them all.
pub struct Group {
    child: Box<dyn ChildWrapper>,
    watchdog: Watchdog,
}

/// The leader of the process group: a shell that kills the whole group when its stdin closes.
///
/// This process holds the other end of that pipe, which the kernel closes however this process
/// ends. A `Drop` alone would not do, because SIGKILL runs no destructors.
struct Watchdog {
    shell: Box<dyn ChildWrapper>,
    _one_group: MutexGuard<'static, ()>,
}

impl Group {
    /// Starts `command`, after waiting for any other group of this process to be dropped.
    pub fn spawn(command: Command) -> io::Result<Self> {
        let watchdog = Watchdog::start()?;
        let group = ProcessGroup::attach_to(watchdog.shell.id());
        // The library's wrapper takes the child's id for the group's, which is true only of a
        // leader. So the child is unwrapped, and the group is signalled through the watchdog.
        let child = CommandWrap::from(command).wrap(group).spawn()?.into_inner();
        Ok(Self { child, watchdog })
    }

    pub fn take_stdin(&mut self) -> Option<ChildStdin> {
        self.child.stdin().take()
    }

    /// The command's exit status if it has ended, even if processes that it started still run.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.child.try_wait()
    }

    /// Sends SIGTERM to the whole group.
    pub fn ask_to_end(&self) {
        let _ = self.watchdog.shell.signal(libc::SIGTERM);
    }

    /// Sends SIGINT to the whole group.
    pub fn interrupt(&self) {
        let _ = self.watchdog.shell.signal(libc::SIGINT);
    }

    /// Reaps the orphaned processes that have exited. As zombies they would seem to be running.
    pub fn reap_orphans(&self) {
        #[cfg(target_os = "linux")]
        orphans::reap_exited(&[self.child.id(), self.watchdog.shell.id()]);
    }
}

impl Drop for Group {
    /// Kills the command by its own id, in case it has left the group. The watchdog is dropped
    /// next, and kills the rest.
    fn drop(&mut self) {
        // Once the child has been reaped, its id may belong to an unrelated process.
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill();
        }
    }
}

impl Watchdog {
    fn start() -> io::Result<Self> {
        let one_group = ONE_GROUP.lock().unwrap_or_else(PoisonError::into_inner);
        #[cfg(target_os = "linux")]
        orphans::become_subreaper();
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "trap '' HUP INT TERM; read _; kill -s KILL 0"]).env_clear();
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let shell = CommandWrap::from(command).wrap(ProcessGroup::leader()).spawn()?;
        Ok(Self { shell, _one_group: one_group })
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // This sends SIGKILL to the whole group.
        let _ = self.shell.start_kill();
        // Wait for the shell alone. The wrapper would wait for all our children in the group, and
        // would never return if one of them runs as another user and so could not be killed.
        let _ = self.shell.inner_mut().wait();
        #[cfg(target_os = "linux")]
        orphans::kill_all();
    }
}

//! A command in a Windows job object, which is killed even if this process is killed.

use std::{
    io,
    process::{ChildStdin, Command, ExitStatus},
};

use process_wrap::std::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};

/// A running command, and the processes that it starts. Dropping the group kills them all.
pub struct Group(Box<dyn ChildWrapper>);

impl Group {
    pub fn spawn(command: Command) -> io::Result<Self> {
        // `KillOnDrop` also makes Windows kill the job when its handle closes, which happens
        // however this process ends. It must be the last wrapper.
        CommandWrap::from(command).wrap(JobObject).wrap(KillOnDrop).spawn().map(Self)
    }

    pub fn take_stdin(&mut self) -> Option<ChildStdin> {
        self.0.stdin().take()
    }

    /// The command's exit status if it has ended, even if processes that it started still run.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        // Go below both wrappers, since the job's wrapper gives no status until the job is empty.
        self.0.inner_mut().inner_mut().try_wait()
    }

    /// Does nothing, because Windows has no SIGTERM.
    pub fn ask_to_end(&self) {}

    /// Does nothing, because Windows has no SIGINT for another process.
    pub fn interrupt(&self) {}

    /// Does nothing, because Windows has no zombie processes.
    pub fn reap_orphans(&self) {}
}

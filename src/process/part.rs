//! A worker, a reviewer or a lander that `run` has started, as a child process of this same program.

use std::{
    ffi::OsString,
    io::{self, Read},
    path::Path,
    process::{ChildStdin, Command, ExitStatus, Stdio},
    sync::mpsc::{self, Sender},
    thread,
    time::Duration,
};

use super::{environment::hide_variables, lines::by_lines};
use crate::{
    domain::error::{Error, Result},
    system,
};

/// How long the output of a part that has ended is still read. Its jobs may keep the pipes open.
const LAST_OUTPUT_WAIT: Duration = Duration::from_millis(500);

/// A running part. Dropping this closes its stdin, which asks it to stop. So it also stops if this
/// process is killed.
pub struct Part {
    _stdin: Option<ChildStdin>,
}

pub struct PartCommand {
    pub args: Vec<OsString>,
    pub variables: Vec<(&'static str, OsString)>,
    /// The variables of this process that the part does not get.
    pub hidden: &'static [&'static str],
}

pub enum Heard {
    Stdout(String),
    Stderr(String),
    Ended(io::Result<ExitStatus>),
}

impl Part {
    /// `hear` is called from other threads, with each line and with the part's end.
    pub fn start(
        program: &Path,
        wanted: &PartCommand,
        hear: impl Fn(Heard) + Clone + Send + 'static,
    ) -> Result<Self> {
        let mut command = Command::new(program);
        hide_variables(&mut command, wanted.hidden);
        command.args(&wanted.args).envs(wanted.variables.iter().cloned());
        // Ctrl-C then reaches only the parent, which stops its parts in good order.
        system::leave_terminal(&mut command);
        let child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child =
            child.map_err(|cause| Error::io(format!("run {}", program.display()), &cause))?;
        let (stdin, (reading, all_read)) = (child.stdin.take(), mpsc::channel());
        read_lines(child.stdout.take(), Heard::Stdout, hear.clone(), reading.clone());
        read_lines(child.stderr.take(), Heard::Stderr, hear.clone(), reading);
        thread::spawn(move || {
            let status = child.wait();
            let _ = all_read.recv_timeout(LAST_OUTPUT_WAIT);
            hear(Heard::Ended(status));
        });
        Ok(Self { _stdin: stdin })
    }

    /// Called inside the part's process. When its stdin closes, it stops as it would on SIGTERM.
    pub fn stop_when_asked() {
        thread::spawn(|| {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            // A second signal would end the process before it has saved its work.
            if super::interrupt::pending().is_none() {
                let _ = signal_hook::low_level::raise(signal_hook::consts::SIGTERM);
            }
        });
    }
}

/// `reading` is dropped at the end of the pipe.
fn read_lines(
    pipe: Option<impl Read + Send + 'static>,
    as_heard: fn(String) -> Heard,
    hear: impl Fn(Heard) + Send + 'static,
    reading: Sender<()>,
) {
    let Some(mut pipe) = pipe else { return };
    let mut sink = by_lines(move |lines| {
        String::from_utf8_lossy(lines).lines().for_each(|line| hear(as_heard(line.to_owned())))
    });
    thread::spawn(move || {
        let mut buffer = [0; 8192];
        while let Ok(count @ 1..) = pipe.read(&mut buffer) {
            sink(&buffer[..count]);
        }
        sink(&[]);
        drop(reading);
    });
}

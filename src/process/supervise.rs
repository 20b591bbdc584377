//! Running a command within limits, so that nothing that it started outlives it.

use std::{
    io::{self, PipeReader, Read, Write},
    process::{Command, Stdio},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
        mpsc::{self, Receiver},
    },
    thread,
    time::{Duration, Instant},
};

use super::{group::Group, interrupt};

/// A command that prints this much is stuck in a loop, so it is stopped before its time limit.
const FLOOD_BYTES: u64 = 1 << 30;
const SHORTEST_POLL: Duration = Duration::from_millis(2);
const LONGEST_POLL: Duration = Duration::from_millis(50);
const REAP_EVERY: Duration = Duration::from_secs(1);
/// How long to wait for more output after the command has ended, in case an orphaned process still
/// holds the pipe open.
const LAST_OUTPUT_WAIT: Duration = Duration::from_secs(1);

/// How a supervised command ended.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ending {
    Exited(i32),
    Signalled,
    TimedOut,
    /// The command printed more than `FLOOD_BYTES`.
    Flooded,
    /// The command was stopped because `Dialogue::is_idle` returned true.
    Idle,
    /// This process got a signal, or `Limits::is_stopped` returned true.
    Stopped,
}

pub struct Limits<'a> {
    pub time: Duration,
    /// How long the command has to exit after SIGTERM, before it is killed. With zero, it is killed
    /// at once.
    pub grace: Duration,
    pub is_stopped: &'a dyn Fn() -> bool,
}

pub struct Pipes {
    /// Written to the command's stdin, which is then closed.
    pub input: Vec<u8>,
    pub stdout: Sink,
    /// If this is `None`, stderr is merged into stdout.
    pub stderr: Option<Sink>,
}

/// What a supervisor knows of a command whose output it understands.
pub struct Dialogue<'a> {
    /// Input that follows `Pipes::input`. Stdin is closed once every sender is dropped.
    pub more_input: Option<Receiver<Vec<u8>>>,
    /// Whether the command has done nothing for too long.
    pub is_idle: &'a dyn Fn() -> bool,
    /// Called once, when a command that is still running must stop.
    pub ask_to_stop: &'a dyn Fn() -> StopRequest,
}

/// How a command is first asked to stop. SIGTERM follows if it has not exited within the grace.
#[derive(Clone, Copy, PartialEq)]
pub enum StopRequest {
    /// There is nothing gentler than SIGTERM.
    Terminate,
    /// With SIGINT.
    Interrupt,
    /// It has been asked on its stdin.
    Sent,
}

/// Receives output as it arrives, and then an empty slice when the output ends.
pub type Sink = Box<dyn FnMut(&[u8]) + Send>;

impl Ending {
    pub fn exit_code(self) -> Option<i32> {
        if let Self::Exited(code) = self { Some(code) } else { None }
    }

    /// Describes the ending, as the rest of a sentence that begins with the command's name.
    pub fn describe(self, duration: Duration) -> String {
        let seconds = duration.as_secs_f64();
        match self {
            Self::Exited(127) => {
                format!("exited 127 (a command was not found) after {seconds:.1}s")
            }
            Self::Exited(code) => format!("exited {code} after {seconds:.1}s"),
            Self::Signalled => format!("was ended by a signal after {seconds:.1}s"),
            Self::TimedOut => format!("timed out after {seconds:.1}s (see --timeout)"),
            Self::Flooded => {
                format!("was stopped after {seconds:.1}s for printing over a gigabyte")
            }
            Self::Idle => {
                format!("went silent, and was stopped after {seconds:.1}s (see --idle-timeout)")
            }
            Self::Stopped => format!("was stopped after {seconds:.1}s"),
        }
    }
}

/// Runs `command` until it exits or reaches a limit, and then kills every process that it started.
/// Returns how it ended and how long it ran.
pub fn supervise(
    command: Command,
    pipes: Pipes,
    limits: &Limits,
) -> io::Result<(Ending, Duration)> {
    let (is_idle, ask_to_stop) = (&|| false, &|| StopRequest::Terminate);
    supervise_dialogue(command, pipes, limits, Dialogue { more_input: None, is_idle, ask_to_stop })
}

/// Like `supervise`, for a command that is watched and talked to while it runs.
pub fn supervise_dialogue(
    mut command: Command,
    pipes: Pipes,
    limits: &Limits,
    Dialogue { more_input, is_idle, ask_to_stop }: Dialogue,
) -> io::Result<(Ending, Duration)> {
    let _defer_signals = interrupt::defer();
    let (printed, (reading, all_read)) = (Arc::<AtomicU64>::default(), mpsc::channel::<()>());
    let pipe_to = |sink| {
        let ((reader, writer), printed, reading) = (io::pipe()?, printed.clone(), reading.clone());
        thread::Builder::new().spawn(move || {
            drain(reader, sink, &printed);
            drop(reading);
        })?;
        io::Result::Ok(writer)
    };
    let stdout = pipe_to(pipes.stdout)?;
    command.stderr(pipes.stderr.map_or_else(|| stdout.try_clone(), pipe_to)?).stdout(stdout);
    let has_input = !pipes.input.is_empty() || more_input.is_some();
    command.stdin(if has_input { Stdio::piped() } else { Stdio::null() });
    // This drops the command with our copies of the pipes, so that the readers can see their end.
    let mut group = Group::spawn(command)?;
    let started = Instant::now();
    drop(reading);
    if let Some(mut stdin) = group.take_stdin() {
        // The command may exit without reading its input, so a failed write is not an error.
        thread::Builder::new().spawn(move || {
            let mut input = [pipes.input].into_iter().chain(more_input.into_iter().flatten());
            input.try_for_each(|bytes| stdin.write_all(&bytes))
        })?;
    }

    let reason_to_stop = || {
        if interrupt::pending().is_some() || (limits.is_stopped)() {
            Some(Ending::Stopped)
        } else if started.elapsed() >= limits.time {
            Some(Ending::TimedOut)
        } else if is_idle() {
            Some(Ending::Idle)
        } else {
            (printed.load(Relaxed) > FLOOD_BYTES).then_some(Ending::Flooded)
        }
    };
    let ending = wait(&mut group, reason_to_stop)?;
    // A system shutdown signals every process. A command that then exits 0 has not finished its
    // work.
    let ending = if interrupt::pending().is_some() { Ending::Stopped } else { ending };
    let duration = started.elapsed();
    if !limits.grace.is_zero() && group.try_wait()?.is_none() {
        stop(&mut group, ask_to_stop(), limits.grace)?;
    }
    drop(group);
    let _ = all_read.recv_timeout(LAST_OUTPUT_WAIT);
    Ok((ending, duration))
}

/// Locks a mutex, even if a thread panicked while holding it.
pub fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives the command `grace` to exit after the first request, and as long again after SIGTERM.
fn stop(group: &mut Group, request: StopRequest, grace: Duration) -> io::Result<()> {
    let wait_for_exit = |group: &mut Group| {
        let asked_at = Instant::now();
        wait(group, || (asked_at.elapsed() >= grace).then_some(Ending::Stopped))
    };
    if request == StopRequest::Interrupt {
        group.interrupt();
    }
    if request == StopRequest::Terminate || wait_for_exit(group)? == Ending::Stopped {
        group.ask_to_end();
        wait_for_exit(group)?;
    }
    Ok(())
}

fn wait(group: &mut Group, reason_to_stop: impl Fn() -> Option<Ending>) -> io::Result<Ending> {
    let (started, mut reaped_at) = (Instant::now(), Instant::now());
    loop {
        if let Some(status) = group.try_wait()? {
            return Ok(status.code().map_or(Ending::Signalled, Ending::Exited));
        } else if let Some(ending) = reason_to_stop() {
            return Ok(ending);
        } else if reaped_at.elapsed() >= REAP_EVERY {
            group.reap_orphans();
            reaped_at = Instant::now();
        }
        thread::sleep((started.elapsed() / 50).clamp(SHORTEST_POLL, LONGEST_POLL));
    }
}

fn drain(mut pipe: PipeReader, mut sink: Sink, printed: &AtomicU64) {
    let mut buffer = vec![0; 64 << 10];
    loop {
        match pipe.read(&mut buffer) {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return sink(&[]),
            Ok(length) => {
                printed.fetch_add(length as u64, Relaxed);
                sink(&buffer[..length]);
            }
        }
    }
}

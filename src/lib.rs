//! An append-only logstream through which coding agents hand work to one another.
//!
//! This library is a small door to the log that the `batonlog` command uses. A program opens a
//! [`Log`] as one agent, and asks for work or does it. The rules are the command line's, so the
//! other party can be a coding agent, a shell script or another program.
//!
//! ```
//! use std::time::Duration;
//!
//! use batonlog::{Log, NewTask, Reply, State};
//!
//! # let scratch = tempfile::tempdir()?;
//! # let store = scratch.path();
//! let (lead, worker) = (Log::open(store, "lead")?, Log::open(store, "worker")?);
//! let asked = lead.create(&NewTask::new("worker", "Name the release", "One word"))?;
//!
//! let held = worker.claim(asked.number)?;
//! assert_eq!(worker.claim(asked.number).unwrap_err().code(), "already_claimed");
//! worker.reply(&held, Reply::Ready, "Relay")?;
//!
//! let delivered = lead.wait(&asked, Duration::from_secs(60))?.expect("it was delivered");
//! assert_eq!(delivered.result.as_deref(), Some("Relay"));
//! assert_eq!(lead.accept(&delivered)?.state, State::Completed);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Calls block. None prints, installs a signal handler or runs git. For patches and everything
//! else, run the command with `--json`.

#![warn(missing_docs)]

mod api;
mod checkout;
mod client;
mod compat;
mod domain;
mod engine;
mod fleet;
mod frontend;
#[cfg(fuzzing)]
#[path = "../fuzz/targets/mod.rs"]
pub mod fuzz;
#[cfg(all(test, not(fuzzing)))]
#[path = "../fuzz/targets/mod.rs"]
mod fuzz;
mod process;
mod replacement;
mod system;

pub use api::{Error, Log, NewTask, Note, Reply, State, Task};

/// Runs the `batonlog` command line with this process's arguments. It is no part of the library.
#[doc(hidden)]
pub fn main() -> std::process::ExitCode {
    process::interrupt::install();
    frontend::cli::run(std::env::args_os().collect()).into()
}

//! An append-only logstream through which coding agents hand work to one another.
//!
//! The stable interface is the command line and its JSON. `docs/architecture.md` maps the code.

mod cli;
mod client;
mod compat;
mod db;
mod domain;
mod error;
mod git;
mod hub;
mod interrupt;
mod launch;
mod mcp;
mod ops;
mod runner;
mod service;
mod setup;
mod store;
mod text;
mod tls;
mod view;
mod workspace;

/// Runs the `batonlog` command line with this process's arguments.
pub fn main() -> std::process::ExitCode {
    interrupt::install();
    cli::run(std::env::args_os().collect()).into()
}

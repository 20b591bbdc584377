//! batonlog as its users meet it: the real binary, real git and a real database.
//!
//! `docs/testing.md` describes the folders, and how to write a test.

#[cfg(unix)]
mod architecture;
mod backends;
#[cfg(unix)]
mod board;
#[cfg(unix)]
mod checkout;
mod cli;
mod compat;
#[cfg(unix)]
mod docs;
#[cfg(unix)]
mod faults;
#[cfg(unix)]
mod fleet;
mod formats;
mod hub;
#[cfg(unix)]
mod landing;
mod library;
mod log;
mod mcp;
#[cfg(unix)]
mod night;
#[cfg(unix)]
mod packages;
mod plans;
mod portable;
#[cfg(unix)]
mod postgres;
#[cfg(unix)]
mod project;
#[cfg(unix)]
mod receipts;
#[cfg(unix)]
mod runners;
// Some of it serves only the folders that need Unix.
#[cfg_attr(not(unix), allow(dead_code, unused_imports))]
mod support;
mod tasks;
mod waiting;

use std::process::ExitCode;

fn main() -> ExitCode {
    portable::be_stand_in().unwrap_or_else(|| {
        if cfg!(not(unix)) {
            eprintln!("LEFT OUT: the tests under #[cfg(unix)], which rest on sh and Unix signals");
        }
        support::run_tests(portable::trials())
    })
}

//! batonlog as its users meet it: the real binary, real git and a real database.
//!
//! `docs/testing.md` describes the folders, and how to write a test.

#[cfg(unix)]
mod architecture;
#[cfg(unix)]
mod backends;
#[cfg(unix)]
mod board;
#[cfg(unix)]
mod checkout;
#[cfg(unix)]
mod cli;
#[cfg(unix)]
mod compat;
#[cfg(unix)]
mod docs;
#[cfg(unix)]
mod faults;
#[cfg(unix)]
mod fleet;
#[cfg(unix)]
mod formats;
#[cfg(unix)]
mod hub;
#[cfg(unix)]
mod landing;
#[cfg(unix)]
mod library;
#[cfg(unix)]
mod log;
#[cfg(unix)]
mod mcp;
#[cfg(unix)]
mod night;
#[cfg(unix)]
mod packages;
#[cfg(unix)]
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
#[cfg(unix)]
mod support;
#[cfg(unix)]
mod tasks;
#[cfg(unix)]
mod waiting;

use std::process::ExitCode;

#[cfg(unix)]
fn main() -> ExitCode {
    portable::be_stand_in().unwrap_or_else(|| support::run_tests(portable::trials()))
}

#[cfg(not(unix))]
fn main() -> ExitCode {
    portable::be_stand_in().unwrap_or_else(|| {
        eprintln!(
            "LEFT OUT: all but the portable tests, because the others need sh and Unix signals"
        );
        libtest_mimic::run(&libtest_mimic::Arguments::from_args(), portable::trials()).exit_code()
    })
}

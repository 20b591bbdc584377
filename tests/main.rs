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
mod plans;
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

#[cfg(not(unix))]
#[path = "support/left_out.rs"]
mod left_out;

use std::process::ExitCode;

#[cfg(unix)]
fn main() -> ExitCode {
    support::run_tests()
}

#[cfg(not(unix))]
fn main() -> ExitCode {
    use libtest_mimic::{Arguments, Trial};

    let reason = "NO INTEGRATION TEST RAN: they need sh and Unix signals";
    let all = Trial::ignorable_test("every_integration_test", || left_out::left_out(reason));
    libtest_mimic::run(&Arguments::from_args(), vec![all]).exit_code()
}

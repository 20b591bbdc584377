//! Speed, measured on the release binary. `cargo bench` runs all, and `cargo bench -- NAME` one.
//!
//! Each figure is printed beside its target. The exit code is 1 if a target was missed.

#[cfg(unix)]
mod bare;
#[cfg(unix)]
mod commands;
#[cfg(unix)]
mod rig;
#[cfg(unix)]
mod waiting;

use std::process::ExitCode;

#[cfg(unix)]
fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with("--")).collect();
    if let [mode, database] = &args[..]
        && mode == bare::MODE
    {
        bare::commit_one_row(database);
        return ExitCode::SUCCESS;
    }
    let benchmarks: &[(&str, rig::Benchmark)] = &[
        ("create", commands::create),
        ("pickup", commands::pickup),
        ("wake", waiting::wake),
        ("idle", waiting::idle),
    ];
    let mut report = rig::Report::default();
    for (name, run) in benchmarks {
        if args.is_empty() || args.iter().any(|arg| arg == name) {
            println!("{name}");
            run(&mut report);
        }
    }
    ExitCode::from(u8::from(report.missed))
}

#[cfg(not(unix))]
fn main() -> ExitCode {
    eprintln!("The benchmarks measure processes in ways that need Unix.");
    ExitCode::FAILURE
}

//! Speed, measured on the binary that packages hold. `cargo bench` runs every group, and
//! `cargo bench -- NAME` runs one.
//!
//! Each figure is printed beside its target. The exit code is 1 if a target was missed.

#[cfg(unix)]
mod agents;
#[cfg(unix)]
mod bare;
#[cfg(unix)]
mod board;
#[cfg(unix)]
#[path = "../tests/support/node.rs"]
mod browser;
#[cfg(unix)]
mod commands;
#[cfg(unix)]
mod disk;
#[cfg(unix)]
mod git;
#[cfg(unix)]
mod growth;
#[cfg(unix)]
mod history;
#[cfg(unix)]
mod hub;
#[cfg(unix)]
mod hub_client;
#[cfg(unix)]
mod landing;
#[cfg(unix)]
mod logs;
#[cfg(unix)]
mod night;
#[cfg(unix)]
mod peers;
#[cfg(unix)]
#[expect(dead_code, reason = "the tests use more of it")]
#[path = "../tests/support/postgres_server.rs"]
mod postgres_server;
#[cfg(unix)]
mod reads;
#[cfg(unix)]
mod shop;
#[cfg(unix)]
mod signing;
#[cfg(unix)]
mod steering;
#[cfg(unix)]
mod support;
#[cfg(unix)]
mod waiting;

use std::process::ExitCode;

#[cfg(unix)]
fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with("--")).collect();
    // A child's peak memory counts its parent's, so the groups that need much run last.
    let benchmarks: &[(&str, support::Benchmark)] = &[
        ("commands", commands::beside_peers),
        ("writers", commands::eight_writers),
        ("signing", signing::writes),
        ("mcp", agents::mcp),
        ("work", agents::work),
        ("wake", waiting::wake),
        ("idle", waiting::idle),
        ("disk", disk::usage),
        ("git", git::large_repository),
        ("land", landing::batches),
        ("land-growth", landing::growth),
        ("run", night::run),
        ("hub-sqlite", hub::on_sqlite),
        ("hub-postgres", hub::on_postgres),
        ("hub-subscribers", hub::subscribers),
        ("hub-agents", hub::agents),
        ("board", board::in_a_browser),
        ("plan", steering::plan),
        ("steering", steering::status_and_search),
        ("history", history::whole_log),
        ("reads", reads::at_a_million),
        ("receipt", signing::receipt),
        ("pickup", reads::pickup),
        ("growth", growth::at_ten_times),
    ];
    if let Some(unknown) = args.iter().find(|arg| benchmarks.iter().all(|(name, _)| name != arg)) {
        let names: Vec<_> = benchmarks.iter().map(|(name, _)| *name).collect();
        eprintln!("There is no group '{unknown}'. The groups are: {}", names.join(", "));
        return ExitCode::FAILURE;
    }
    let mut report = support::Report::default();
    for (name, run) in benchmarks {
        if args.is_empty() || args.iter().any(|arg| arg == name) {
            println!("{name}");
            if let Err(lack) = run(&mut report) {
                report.left_out(&lack);
            }
        }
    }
    ExitCode::from(u8::from(report.missed))
}

#[cfg(not(unix))]
fn main() -> ExitCode {
    eprintln!("The benchmarks measure processes in ways that need Unix.");
    ExitCode::FAILURE
}

//! Running other programs.

mod check;
mod group;
mod program;
mod shell;

pub use check::{Ending, Run, run_check};
pub use program::Program;
pub use shell::{feed, find_program};

/// Set for a launched agent, whose launcher speaks the protocol for it.
pub const LAUNCHED_VARIABLE: &str = "BATONLOG_LAUNCHED";

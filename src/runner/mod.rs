//! Running other programs.

mod agent;
mod browser;
mod check;
mod group;
mod job;
mod kept;
mod program;
mod shell;
mod supervise;
mod vendor;

pub use agent::{AgentRun, Assignment, Runner, Show};
pub use browser::open_in_browser;
pub use check::{Run, run_check};
pub use job::Job;
pub use program::Program;
pub use shell::{feed, find_program};
pub use supervise::Ending;
pub use vendor::Vendor;

/// Set for a launched agent, whose launcher speaks the protocol for it.
pub const LAUNCHED_VARIABLE: &str = "BATONLOG_LAUNCHED";
/// Set for a `Job`, to say which it is.
pub const JOB_VARIABLE: &str = "BATONLOG_JOB";

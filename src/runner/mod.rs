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
const LAUNCHED_VARIABLE: &str = "BATONLOG_LAUNCHED";
/// Set for a `Job`, to say which it is.
pub const JOB_VARIABLE: &str = "BATONLOG_JOB";

/// Whether this process is a launched agent, or was started by one.
pub fn is_launched() -> bool {
    std::env::var_os(LAUNCHED_VARIABLE).is_some()
}

//! The environment variables by which a batonlog process knows who started it.

/// Set for a launched agent, whose launcher speaks the protocol for it.
pub const LAUNCHED_VARIABLE: &str = "BATONLOG_LAUNCHED";

/// Set for a `Job`, to say which it is.
pub const JOB_VARIABLE: &str = "BATONLOG_JOB";

/// Whether this process is a launched agent, or was started by one.
pub fn is_launched() -> bool {
    std::env::var_os(LAUNCHED_VARIABLE).is_some()
}

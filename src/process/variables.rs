//! The environment variables that tell a batonlog process what started it.

/// Set for an agent that batonlog launched. The launcher claims and delivers the task for it.
pub const LAUNCHED_VARIABLE: &str = "BATONLOG_LAUNCHED";

/// Set for a launched agent that may change nothing, the log included.
pub const READ_ONLY_VARIABLE: &str = "BATONLOG_LAUNCHED_READ_ONLY";

/// Set for a `Job`, to tell it which task and claim it has.
pub const JOB_VARIABLE: &str = "BATONLOG_JOB";

/// Set for a `Job` and a `Part`, to give it the project file as its parent read it.
pub const JOB_SETTINGS_VARIABLE: &str = "BATONLOG_JOB_SETTINGS";

/// Whether this process is a launched agent, or was started by one.
pub fn is_launched() -> bool {
    std::env::var_os(LAUNCHED_VARIABLE).is_some()
}

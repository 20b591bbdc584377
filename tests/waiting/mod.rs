//! Waiting for news, and seeing who is waiting.

mod hooks;
#[cfg(unix)]
mod orphans;
mod presence;
mod stalled_store;
mod watch;

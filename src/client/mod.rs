//! Sends an operation to the store that the user named.

mod bulk;
mod cursor;
mod dispatch;
mod health;
mod hook_session;
mod local;
mod location;
mod notice;
mod redaction;
pub mod remote;
mod result_files;
mod signed_write;
mod signing_key;
mod ssh_agent;
mod time_limit;
mod times;
mod waiter;
mod watch;

pub use self::{
    bulk::ImportSource,
    dispatch::Client,
    health::{Health, HealthCheck},
    hook_session::HookSession,
    location::{ForeignLog, Location, absolute, key_files},
    notice::Notice,
    signing_key::{SigningKey, read_signers},
    times::{parse_moment, parse_time},
    waiter::Waiter,
    watch::{Watch, WatchStart},
};

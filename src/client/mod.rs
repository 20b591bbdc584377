//! Sends an operation to the store that the user named.

mod bulk;
mod cursor;
mod dispatch;
mod health;
mod hook_session;
mod local;
mod location;
mod notice;
pub mod remote;
mod result_files;
mod waiter;
mod watch;

pub use self::{
    bulk::ImportSource,
    dispatch::Client,
    health::{Health, HealthCheck},
    hook_session::HookSession,
    location::{ForeignLog, Location, absolute},
    notice::Notice,
    waiter::Waiter,
    watch::{Watch, WatchStart},
};

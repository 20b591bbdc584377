//! Confining a shell command. Each sandbox has its own file, and `choice` picks among them.

#[cfg(target_os = "linux")]
mod bubblewrap;
mod choice;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod network_namespace;
mod policy;
mod read_only;

pub use self::{
    choice::{Found, confine, find},
    policy::{Policy, STARTED},
    read_only::keeping_read_only,
};

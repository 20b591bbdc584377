//! Plans, and steering a day's work.

mod comments;
mod commits;
mod editing;
mod files;
mod habits;
#[cfg(unix)]
mod obstacles;
mod reading_a_delivery;
mod running;
mod search;
mod status;

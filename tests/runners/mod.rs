//! The agent programs that batonlog runs: what they print, their limits and their cost.

mod acp;
mod budgets;
mod deferrals;
mod questions;
mod read_only;
mod recorded;
mod sessions;
mod settings;
mod stage;
mod stalls;
mod usage;

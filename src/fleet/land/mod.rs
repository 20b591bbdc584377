//! The merge queue. `domain::merge_queue` decides each step, and this carries it out with git, the
//! checks and the log.

mod admission;
mod bare_tip;
mod batch;
mod check_cache;
mod intake;
mod lander;
mod landing;
mod memory;
mod named;
mod notify;
mod outcome;
mod queue;
mod send_back;
mod tip;
mod words;

pub use self::{
    bare_tip::TipFailure,
    lander::{LandOptions, Lander},
    outcome::{Fate, Outcome},
    queue::Queue,
};

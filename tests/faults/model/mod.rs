//! What should happen, written from `protocol/rules.md` and `docs/`. It shares no code with `src/`.
//!
//! A claim or a delivery is known by the number of the request that made it. Time is in minutes.

mod gate;
mod log;
mod request;
mod task;
mod verbs;

pub use self::{
    gate::{Criterion, Grade},
    log::Model,
    request::*,
    task::Task,
};

//! Reviewing deliveries with a headless agent. The pool, its pauses and the budgets are those of `launch`.

mod duty;
mod job;
mod lease_renewer;
mod prompt;

pub use self::{
    duty::ReviewDuty,
    job::{ReviewJob, ReviewOutcome, ReviewReport},
};

//! The merge queue's decisions: what to check together, how to halve a batch that fails, and whom to
//! blame.
//!
//! `next_step` is a pure function of the queue and of what has been tried on the branch's present tip.
//! A lander carries out the step, notes what came of it, and asks again.

mod check_order;
mod stage;
mod steps;
#[cfg(test)]
mod tests;

pub use self::{
    check_order::{OrderedCheck, order_checks},
    stage::{Stage, why_unchecked},
    steps::{Entry, Settlement, Step, Trial, Trials, next_step, settlement},
};

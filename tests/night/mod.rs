//! `review` and `run`: from a plan to the branch, with nobody at the keyboard.

pub mod eight_tasks;
pub mod fixture;
mod preflight;
mod review;
mod review_races;
mod stopping;
mod waiting;

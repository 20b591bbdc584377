//! `batonlog land`, and sending work back.

mod by_hand;
mod checkouts;
pub mod fixture;
mod kills;
mod people;
mod queue;
mod red_branch;
mod remote;
mod rework;

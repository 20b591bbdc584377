//! Plans, and steering a day's work.

mod habits;
mod reading_a_delivery;
mod search;

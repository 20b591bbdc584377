//! Tasks, from their creation to their last state.

mod chains;
mod checks;
mod criteria;
mod criteria_fixture;
mod dependencies;
mod edit;
mod force;
mod idempotency_keys;
mod inbox;
mod leases;
mod lifecycle;
mod races;
mod results;
mod unchecked;
mod wrong_clock;

//! Tasks, from their creation to their last state.

mod addressees;
mod briefs;
mod chains;
mod checks;
mod criteria;
mod criteria_fixture;
mod dependencies;
mod edit;
mod findings;
mod force;
mod idempotency_keys;
mod inbox;
mod lander;
mod leases;
mod lifecycle;
mod races;
mod results;
mod reviewers;
mod unchecked;
mod wrong_clock;

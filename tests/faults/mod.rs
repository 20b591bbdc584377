//! Nothing is lost, whatever fails. `docs/testing.md` says how to run the long forms.

mod checker;
mod choices;
mod commands;
mod dice;
mod disk;
mod flush;
mod kills;
mod limits;
mod model;
mod run_kills;
mod settings;
mod simulation;
mod simulation_checks;
mod wording;

//! Running other programs.

mod check;
mod group;
mod program;

pub use check::{Ending, Run, run_check};
pub use program::Program;

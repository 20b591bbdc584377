//! Running other programs.

mod program;

pub use program::Program;

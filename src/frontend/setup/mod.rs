//! Registering batonlog with a harness, with the smallest possible change to its configuration.

mod file;
mod harness;
mod json;
mod program;
mod registration;
mod toml;

pub use self::{
    file::FileChange,
    harness::plan,
    program::Program,
    registration::{Harness, Invocation, Scope},
};

//! Registering batonlog with a harness, by changing as little of its configuration as will do.

mod file;
mod harness;
mod json;
mod registration;
mod toml;

pub use self::{
    file::FileChange,
    harness::plan,
    registration::{Harness, Invocation, Scope},
};

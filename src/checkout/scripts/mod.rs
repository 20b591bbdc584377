//! Running a check or a set-up command, in the sandbox if one is wanted.

mod advice;
mod confinement;
mod leaks;
mod runner;
mod secret_places;

pub use self::{
    confinement::{Purpose, Site},
    leaks::pointers_into,
    runner::{Run, ScriptOptions, ScriptRunner, describe_sandbox},
};

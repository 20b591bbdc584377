//! Child processes and signals.

mod ancestors;
mod bounded_output;
mod browser;
mod environment;
mod group;
pub mod interrupt;
mod isolated_command;
mod job;
mod lines;
pub mod sandbox;
mod shell;
mod supervise;
mod variables;

pub use self::{
    ancestors::Ancestors,
    bounded_output::BoundedOutput,
    browser::open_in_browser,
    environment::{hide_variables, shield_from_signals},
    isolated_command::Program,
    job::Job,
    lines::by_lines,
    shell::{feed, find_program, shell},
    supervise::{Ending, Limits, Pipes, locked, supervise},
    variables::{JOB_SETTINGS_VARIABLE, JOB_VARIABLE, LAUNCHED_VARIABLE, is_launched},
};

//! Child processes and signals.

mod bounded_output;
mod browser;
mod environment;
mod group;
pub mod interrupt;
mod isolated_command;
mod job;
mod keyboard;
mod lines;
mod outlet;
mod own_program;
mod part;
pub mod sandbox;
mod shell;
mod supervise;
mod variables;

pub use self::{
    bounded_output::BoundedOutput,
    browser::open_in_browser,
    environment::hide_variables,
    isolated_command::{Program, Shown},
    job::Job,
    keyboard::on_enter,
    lines::by_lines,
    outlet::Outlet,
    own_program::OwnProgram,
    part::{Heard, Part, PartCommand},
    shell::{feed, find_program},
    supervise::{
        Dialogue, Ending, Limits, Pipes, Sink, StopRequest, locked, supervise, supervise_dialogue,
    },
    variables::{
        JOB_SETTINGS_VARIABLE, JOB_VARIABLE, LAUNCHED_VARIABLE, READ_ONLY_VARIABLE, is_launched,
    },
};

//! Formatting replies as text. Everything that an agent wrote is escaped here, so that it cannot
//! control the terminal.

pub mod agents;
mod audience;
pub mod chain;
pub mod command_line;
pub mod criteria;
pub mod diff;
pub mod errors;
pub mod event;
pub mod inbox;
pub mod land;
pub mod launch;
mod nouns;
pub mod outcome;
pub mod plan;
pub mod read;
pub mod receipt;
pub mod replay;
pub mod review;
pub mod run;
pub mod run_table;
mod style;
pub mod summary;
pub mod task;
mod text;
pub mod tree;

pub use self::{
    audience::Audience,
    nouns::{counted, writers},
    style::{BAD, BOLD, BUSY, DIM, GOOD, PLAIN, WARN},
    text::{Text, cell, header},
};
pub use crate::domain::text::{escape, escape_in_json, indented, preview};

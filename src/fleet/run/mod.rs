//! `run`: starting the project's workers, reviewers and lander, and stopping them when nothing more can
//! move. It decides nothing about any task.

mod crew;
mod parts;
mod preflight;
mod report;
mod scope;
mod step;
mod supervisor;

pub use self::{
    crew::{Member, Post},
    parts::Notice,
    preflight::{Prepared, RunOptions, prepare},
    report::{RunEnding, RunReport},
    step::{Step, StepKind},
    supervisor::{Observer, Supervisor},
};

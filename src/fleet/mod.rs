//! Running coding agents unattended, and reviewing and landing their work.

pub mod idle;
pub mod land;
pub mod launch;
pub mod review;
pub mod run;
pub mod runner;
pub mod vetting;

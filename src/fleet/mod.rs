//! Running coding agents unattended.

pub mod launch;
pub mod runner;

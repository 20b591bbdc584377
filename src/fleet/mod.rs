//! Running coding agents unattended, and landing their work.

pub mod land;
pub mod launch;
pub mod runner;

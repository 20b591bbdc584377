//! Running coding agents with nobody at the keyboard.

pub mod launch;
pub mod runner;

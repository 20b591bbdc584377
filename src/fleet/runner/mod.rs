//! The agent programs that batonlog can run headless, and what they print.
//!
//! `agent` runs one. Each program has a file of its own, which implements `adapter::Adapter`.

mod acp;
mod adapter;
mod agent;
mod assignment;
mod claude;
mod codex;
mod command;
mod figures;
mod findings;
mod opencode;
mod run;
mod transcript;
mod trouble;
mod vendor;

#[cfg(test)]
mod tests;

#[cfg(any(test, fuzzing))]
pub use self::{adapter::Start, agent::adapter_for, transcript::Transcript};
pub use self::{
    agent::Runner,
    assignment::{Access, Assignment, Show},
    command::REPORT_VARIABLE,
    run::{AgentRun, Conclusion},
    trouble::Incident,
    vendor::Vendor,
};

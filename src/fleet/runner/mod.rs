//! The agent programs that batonlog can run headless, and what they print.

mod agent;
mod vendor;

pub use self::{
    agent::{AgentRun, Assignment, Runner, Show},
    vendor::Vendor,
};

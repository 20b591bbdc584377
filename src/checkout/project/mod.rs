//! The project file, `batonlog.toml`.

mod file;
mod fleet_keys;
mod protected;
mod reading;
mod starter;
mod unknown_key;
mod values;

pub use self::{
    file::{FILE_NAME, SandboxMode, schema},
    fleet_keys::{AgentRole, AgentSettings},
    protected::Protected,
    reading::Project,
    starter::{Starter, write_starter},
};

//! The project file, `batonlog.toml`.

mod file;
mod reading;
mod starter;
mod unknown_key;

pub use self::{
    file::{FILE_NAME, SandboxMode, schema},
    reading::Project,
    starter::{Starter, write_starter},
};

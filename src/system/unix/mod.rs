//! Linux and macOS.

mod ancestors;
mod files;
mod mounts;
mod network;
mod processes;

pub use self::{
    ancestors::Ancestors, files::*, mounts::file_system_type, network::*, processes::*,
};

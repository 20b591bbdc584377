//! The library's public items. They must stay stable, so they use types of their own and expose no
//! internal type.

mod error;
mod log;
mod task;

pub use self::{
    error::Error,
    log::Log,
    task::{NewTask, Note, Reply, State, Task},
};

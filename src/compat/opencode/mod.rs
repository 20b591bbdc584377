//! opencode-task-utils' saved results and chains.

pub mod steps;
pub mod tools;

//! Signed statements, who may sign them, and what a task's statements show. `protocol/statements.md`
//! specifies them.

pub mod account;
pub mod checked;
pub mod intent;
pub mod log_audit;
mod objections;
pub mod pass;
pub mod receipt_files;
mod remarks;
pub mod signature;
pub mod signers;
pub mod statement;
pub mod terms;

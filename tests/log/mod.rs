//! The event log: appending, verifying, redacting, replaying and moving it.

mod audit;
mod events;
mod redact;
mod replay;
mod sqlite_store;
mod structure;
mod transfer;
mod unfinished_redaction;
mod unsafe_mounts;

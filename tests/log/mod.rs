//! The event log: appending, verifying, redacting, replaying and moving it.

mod audit;
mod events;
mod redact;
mod replay;
mod sqlite_store;
mod transfer;
mod unsafe_mounts;

//! Any agent that speaks version 1 of the Agent Client Protocol.

mod client;
mod permissions;
mod reports;

pub use self::client::Acp;

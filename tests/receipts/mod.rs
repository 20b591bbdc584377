//! Signatures, receipts, and checking commits against the log.

mod commits;
pub mod fixture;
mod forgeries;
mod histories;
mod keys;
mod openssh;
mod outcomes;
mod requests;
mod signers;

//! Thin translations of other tools' formats to and from operations.

pub mod proof;
pub mod rp1;
pub mod steps;

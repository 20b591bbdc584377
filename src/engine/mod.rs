//! The log, and its one write path.

pub mod db;
pub mod ops;
pub mod service;
pub mod store;
pub mod tls;

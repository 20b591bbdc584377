//! The Rust library.

mod api;

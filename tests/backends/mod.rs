//! The backends that every behaviour test runs on.

mod variants;

//! The ways in which people and agents use batonlog. They hold no rules.

pub mod cli;
pub mod hub;
pub mod mcp;
pub mod setup;
mod tool_sets;
pub mod view;

//! Reading a plan from TOML, JSON or Markdown, and sending it to the log.

mod fields;
mod file;
mod json;
mod markdown;
mod markdown_keys;
mod reading;
mod submitting;
mod toml;

pub use self::{file::PlanFile, reading::read};

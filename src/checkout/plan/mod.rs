//! Reading a plan from TOML, JSON or Markdown.

mod fields;
mod file;
mod json;
mod markdown;
mod markdown_keys;
mod reading;
mod toml;

pub use self::{file::PlanFile, reading::read};

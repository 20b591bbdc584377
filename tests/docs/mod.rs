//! The documentation is true: its examples run, its commands exist and its links resolve.

mod examples;
mod links;
mod markdown;
mod names;
mod reader;
mod reference;
mod terminal;

//! Commands that read or change a git checkout.

mod apply;
mod apply_files;
mod delivery;
mod submit;

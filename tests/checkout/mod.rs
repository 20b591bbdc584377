//! Commands that read or change a git checkout.

mod apply;
mod apply_beside_user;
mod apply_files;
pub mod delivery;
mod foreign_commits;
mod left_out;
mod missing_base;
mod secrets;
mod submit;
mod submodules;
mod unfinished_work;

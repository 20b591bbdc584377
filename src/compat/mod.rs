//! The tools that batonlog replaces: one folder for the dialect of each.

pub mod mempalace;
pub mod opencode;
pub mod proof_loop;
pub mod rp1;

//! The project file, worktrees that build, and the sandbox.

mod file;
mod fixture;
mod init;
mod repository;
mod reuse;
mod sandbox;
mod set_up;

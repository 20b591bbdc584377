//! Running a program that can write everywhere except in a few directories.
//!
//! An agent needs its home directory and the network, so the sandbox for checks does not fit it.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use super::choice::find;
use crate::{domain::criteria::Sandbox, process::shell::find_program, system::RealPath};

/// The command that runs `program` with `dirs` read-only, or `None` if this machine cannot do that.
pub fn keeping_read_only(program: &Path, dirs: &[PathBuf]) -> Option<Command> {
    let works = find().sandbox == Sandbox::Bubblewrap;
    let mut command = Command::new(find_program("bwrap".as_ref()).filter(|_| works)?);
    command.args(["--dev-bind", "/", "/"]);
    for dir in dirs.iter().filter_map(|dir| dir.real_path().ok()) {
        command.arg("--ro-bind").args([&dir, &dir]);
    }
    command.arg("--").arg(program);
    Some(command)
}

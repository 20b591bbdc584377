//! The system's shell, for commands that the machine's owner wrote or asked for.

use std::{
    env,
    ffi::OsStr,
    io::{self, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use crate::domain::error::{Code, Error, Result};

pub fn shell(script: &str) -> Command {
    let (program, option) = if cfg!(windows) { ("cmd", "/C") } else { ("/bin/sh", "-c") };
    let mut command = Command::new(program);
    command.args([option, script]);
    command
}

/// Runs `script` with `input` on its stdin, and fails if it does. It prints to our stderr.
pub fn feed(script: &str, input: &[u8]) -> Result<()> {
    let failed = |cause| Error::io("run the command", &cause);
    let mut child =
        shell(script).stdin(Stdio::piped()).stdout(io::stderr()).spawn().map_err(failed)?;
    // It need not read any of it.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input));
    match child.wait().map_err(failed)? {
        status if status.success() => Ok(()),
        status => Err(Error::new(
            Code::CommandFailed,
            format!("the command ended with {status}"),
            "Mend it, and watch again: the same events will come.",
        )),
    }
}

/// The absolute path of the program that a shell would run for `name`.
pub fn find_program(name: &OsStr) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let places: Vec<_> = match Path::new(name).components().count() {
        1 => env::split_paths(&path).map(|dir| dir.join(name)).collect(),
        _ => vec![name.into()],
    };
    let endings: &[&str] = if cfg!(windows) { &[".exe", ".cmd", ""] } else { &[""] };
    let mut files = places.iter().flat_map(|place| {
        endings
            .iter()
            .map(|ending| PathBuf::from([place.as_os_str(), ending.as_ref()].join(OsStr::new(""))))
    });
    std::path::absolute(files.find(|file| is_program(file))?).ok()
}

fn is_program(path: &Path) -> bool {
    #[cfg(unix)]
    return path.metadata().is_ok_and(|about| {
        about.is_file() && std::os::unix::fs::MetadataExt::mode(&about) & 0o111 != 0
    });
    #[cfg(not(unix))]
    return path.is_file();
}

//! What differs between operating systems. `unix` and `windows` have the same items, and `unix` has the
//! comments that say what each is for. Only `process::group` and `process::sandbox` have such code besides.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::{
    io,
    path::{Path, PathBuf},
};

#[cfg(unix)]
pub use self::unix::*;
#[cfg(windows)]
pub use self::windows::*;

pub trait RealPath {
    /// The absolute path with its links resolved. On Windows `canonicalize` would begin it with `\\?\`,
    /// which git and most other programs refuse.
    fn real_path(&self) -> io::Result<PathBuf>;
}

impl RealPath for Path {
    fn real_path(&self) -> io::Result<PathBuf> {
        dunce::canonicalize(self).map(plain_network_path)
    }
}

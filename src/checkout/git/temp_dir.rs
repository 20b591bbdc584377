//! Temporary directories that a later run removes if this process is killed.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use crate::{
    domain::error::{Error, Result},
    system,
};

const PURPOSES: [&str; 3] = ["git", "check", "apply"];
const RANDOM_CHARS: usize = 6;
const SUFFIX: &str = ".locked";
/// Another process can remove a new directory before it is locked. It is then made again.
const TRIES: usize = 10;

/// The process holds a lock on the directory, which the system releases however the process ends.
pub struct TempDir {
    path: PathBuf,
    _lock: Option<fs::File>,
}

impl TempDir {
    /// `purpose` is one of `PURPOSES`.
    pub fn new(purpose: &str) -> Result<Self> {
        debug_assert!(PURPOSES.contains(&purpose));
        remove_abandoned();
        let create = || {
            for _ in 0..TRIES {
                let mut builder = tempfile::Builder::new();
                let prefix = format!("batonlog-{purpose}-");
                let made = builder.prefix(&prefix).rand_bytes(RANDOM_CHARS).suffix(SUFFIX);
                let path = made.tempdir()?.keep();
                // Where a directory cannot be locked, no other process can take it for abandoned.
                let lock =
                    system::open_for_lock(&path).and_then(|dir| dir.lock().map(|()| dir)).ok();
                if path.exists() {
                    return Ok(Self { path, _lock: lock });
                }
            }
            Err(io::ErrorKind::NotFound.into())
        };
        create().map_err(|cause| Error::io("make a temporary directory", &cause))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for TempDir {
    fn drop(&mut self) {
        system::forget_lock(&self.path);
        let _ = remove_tree(&self.path);
    }
}

/// Removes a directory with all that it holds. Some build tools leave read-only directories, which
/// must be made writable first.
pub fn remove_tree(dir: &Path) -> io::Result<()> {
    fs::remove_dir_all(dir).or_else(|_| {
        make_writable(dir);
        fs::remove_dir_all(dir)
    })
}

fn remove_abandoned() {
    for entry in fs::read_dir(env::temp_dir()).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(is_our_name)
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && let Ok(dir) = system::open_for_lock(&entry.path())
            && system::is_own_dir(&dir)
            && dir.try_lock().is_ok()
        {
            system::forget_lock(&entry.path());
            let _ = remove_tree(&entry.path());
        }
    }
}

fn is_our_name(name: &str) -> bool {
    let middle = name.strip_prefix("batonlog-").and_then(|rest| rest.strip_suffix(SUFFIX));
    middle.and_then(|middle| middle.split_once('-')).is_some_and(|(purpose, random)| {
        PURPOSES.contains(&purpose) && random.len() == RANDOM_CHARS
    })
}

fn make_writable(dir: &Path) {
    let _ = system::set_mode(dir, 0o700);
    let inner = fs::read_dir(dir).into_iter().flatten().flatten();
    inner
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .for_each(|entry| make_writable(&entry.path()));
}

//! Files: their permissions, identity, locks and flushing.

use std::{
    env,
    fs::{self, DirBuilder, File, Metadata, OpenOptions},
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;

use crate::domain::hash;

pub const DATA_DIR_VARIABLE: &str = "LOCALAPPDATA";

pub fn data_dir() -> Option<PathBuf> {
    env::var_os(DATA_DIR_VARIABLE).map(PathBuf::from).filter(|dir| dir.is_absolute())
}

pub fn path_of(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

pub fn plain_network_path(real: PathBuf) -> PathBuf {
    match real.to_str().and_then(|it| it.strip_prefix(r"\\?\UNC\")) {
        Some(share) => format!(r"\\{share}").into(),
        None => real,
    }
}

pub fn mode_of(_: &fs::Permissions) -> Option<u32> {
    None
}

pub fn set_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

/// What is made in a user's profile inherits its permissions, which keep other users out.
pub fn private_dirs() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.recursive(true);
    builder
}

pub fn private_files() -> OpenOptions {
    File::options()
}

pub fn is_program(path: &Path) -> bool {
    path.is_file()
}

/// Windows does not let an open database be replaced, so no file needs telling from another.
pub fn identity(_: &Metadata) -> u64 {
    0
}

pub fn changed_at(file: &Metadata) -> Option<SystemTime> {
    file.modified().ok()
}

/// Making a link needs a right that most users lack.
pub fn copy_link(_: &Path, _: &Path) -> Option<io::Result<()>> {
    None
}

pub fn flush(path: &Path) -> io::Result<()> {
    File::options().write(true).open(path)?.sync_all()
}

/// NTFS keeps a journal of its directories, and has no way to flush one.
pub fn make_dir_durable(_: &Path) -> io::Result<()> {
    Ok(())
}

/// A directory cannot be locked, so an empty file in the data directory stands for it.
pub fn open_for_lock(dir: &Path) -> io::Result<File> {
    let file = lock_file(dir)?;
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::options().write(true).create(true).truncate(false).open(file)
}

pub fn forget_lock(dir: &Path) {
    let _ = lock_file(dir).and_then(fs::remove_file);
}

/// Rust unlocks twice, in case the file is locked in two ways. Wine gives this error the second time.
pub fn unlock(file: &File) -> io::Result<()> {
    match file.unlock() {
        Err(cause) if cause.raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32) => Ok(()),
        result => result,
    }
}

/// Each user has a temporary directory of their own.
pub fn is_own_dir(_: &File) -> bool {
    true
}

fn lock_file(dir: &Path) -> io::Result<PathBuf> {
    let name = hash::sha256(dunce::canonicalize(dir)?.as_os_str().as_encoded_bytes());
    Ok(data_dir().unwrap_or_else(env::temp_dir).join("batonlog-locks").join(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_on_a_share_loses_the_prefix_that_git_refuses() {
        let plain = |path: &str| plain_network_path(path.into()).into_os_string();
        assert_eq!(plain(r"\\?\UNC\nas\home\shop"), r"\\nas\home\shop");
        assert_eq!(plain(r"C:\shop"), r"C:\shop");
    }
}

//! Files: their permissions, identity, locks and flushing.

use std::{
    env,
    ffi::OsStr,
    fs::{self, DirBuilder, File, Metadata, OpenOptions},
    io,
    os::unix::{
        ffi::OsStrExt,
        fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt},
    },
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

/// The variable that moves `data_dir`.
pub const DATA_DIR_VARIABLE: &str = "XDG_DATA_HOME";

/// Where programs keep a user's data.
pub fn data_dir() -> Option<PathBuf> {
    let named = env::var_os(DATA_DIR_VARIABLE).map(PathBuf::from).filter(|dir| dir.is_absolute());
    let under_home =
        if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/share" };
    named.or_else(|| Some(env::home_dir()?.join(under_home)))
}

/// A path as git prints it, which need not be UTF-8.
pub fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// The resolved path of a file on a network share, in the form that other programs accept.
pub fn plain_network_path(real: PathBuf) -> PathBuf {
    real
}

/// A file's permission bits, on a system that has them.
pub fn mode_of(permissions: &fs::Permissions) -> Option<u32> {
    Some(permissions.mode())
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, fs::Permissions::from_mode(mode))
}

/// Makes directories that only this user can enter.
pub fn private_dirs() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(0o700).recursive(true);
    builder
}

/// Makes files that only this user can read.
pub fn private_files() -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600);
    options
}

/// Whether this user may run the file.
pub fn is_program(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

/// A number that changes if the file is replaced.
pub fn identity(file: &Metadata) -> u64 {
    file.ino()
}

/// When the file or its directory entry last changed. No program can set that back.
pub fn changed_at(file: &Metadata) -> Option<SystemTime> {
    let (seconds, nanos) = (file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
    Some(SystemTime::UNIX_EPOCH + Duration::new(seconds, nanos))
}

/// Makes `to` a link like `from`. `None` if `from` is no link, or this system makes none.
pub fn copy_link(from: &Path, to: &Path) -> Option<io::Result<()>> {
    Some(std::os::unix::fs::symlink(fs::read_link(from).ok()?, to))
}

/// Hands a file or a directory to the drive. On macOS `sync_all` would also empty the drive's cache for
/// each file, and the log's commit does that once.
pub fn flush(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::fsync(File::open(path)?)?)
}

/// Makes a directory's entries survive a crash.
pub fn make_dir_durable(dir: &Path) -> io::Result<()> {
    File::open(dir)?.sync_all()
}

/// A file whose lock stands for the directory. It leaves nothing in the directory.
pub fn open_for_lock(dir: &Path) -> io::Result<File> {
    File::open(dir)
}

/// Removes whatever `open_for_lock` has made for a directory that is about to be removed.
pub fn forget_lock(_dir: &Path) {}

pub fn unlock(file: &File) -> io::Result<()> {
    file.unlock()
}

/// Whether this user owns the directory that `open_for_lock` has opened. The temporary directory may be
/// shared with others.
pub fn is_own_dir(dir: &File) -> bool {
    dir.metadata().is_ok_and(|it| it.uid() == rustix::process::geteuid().as_raw())
}

//! Finding file systems on which SQLite's write-ahead log is unsafe.
//!
//! WAL mode needs all processes to share memory and locks through the file. Network mounts do not
//! guarantee that, and neither do mounts between a host and its virtual machines or containers.

use std::{fmt, path::Path};

use super::sqlite::DATABASE_FILE;
use crate::system::{self, RealPath};

const NETWORK: &[&str] = &[
    "nfs",
    "nfs4",
    "cifs",
    "smb3",
    "smbfs",
    "afs",
    "afpfs",
    "webdav",
    "davfs",
    "ceph",
    "lustre",
    "gpfs",
    "beegfs",
    "glusterfs",
    "sshfs",
    "rclone",
    "s3fs",
    "gcsfuse",
    "juicefs",
    "ceph-fuse",
    "gvfsd-fuse",
    "gfs2",
    "ocfs2",
];
const SHARED_WITH_HOST: &[&str] = &[
    "9p",
    "virtiofs",
    "vboxsf",
    "vmhgfs",
    "vmhgfs-fuse",
    "prl_fs",
    "prl_fsd",
    "drvfs",
    "fakeowner",
    "grpcfuse",
    "osxfs",
];

pub struct UnsafeFileSystem {
    kind: String,
    why: &'static str,
}

impl UnsafeFileSystem {
    pub fn remedy(&self) -> &'static str {
        "Keep the store on a local disk, with --store or BATONLOG_STORE. \
         To share it with another machine or a container, serve it as a hub."
    }

    fn of(kind: String) -> Option<Self> {
        let why = match kind.strip_prefix("fuse.").unwrap_or(&kind) {
            name if NETWORK.contains(&name) => "a network mount",
            name if SHARED_WITH_HOST.contains(&name) => "a mount shared with a host",
            _ => return None,
        };
        Some(Self { kind, why })
    }
}

impl fmt::Display for UnsafeFileSystem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the store is on {} ({}), where SQLite's write-ahead log can be corrupted",
            self.why, self.kind
        )
    }
}

pub fn unsafe_file_system(dir: &Path) -> Option<UnsafeFileSystem> {
    UnsafeFileSystem::of(file_system(dir)?)
}

/// The type of the file system that holds the database of the store `dir`, or that would once it is
/// created. `None` if that cannot be determined.
pub fn file_system(dir: &Path) -> Option<String> {
    // The database may be a link or a mount of its own, on another file system than `dir`.
    let existing = dir.join(DATABASE_FILE).ancestors().find_map(|path| path.real_path().ok())?;
    system::file_system_type(&existing)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn network_and_host_mounts_are_unsafe() {
        let kinds = ["ext4", "xfs", "apfs", "local", "nfs4", "fuse.sshfs", "9p", "smbfs"];
        let found = kinds.map(|kind| UnsafeFileSystem::of(kind.to_owned()).is_some());
        assert_eq!(found, [false, false, false, false, true, true, true, true]);
    }
}

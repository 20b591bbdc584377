//! Finding file systems on which SQLite's write-ahead log is unsafe.
//!
//! WAL mode needs all processes to share memory and locks through the file. Network mounts do not
//! guarantee that, and neither do mounts between a host and its virtual machines or containers.

use std::{fmt, path::Path};

use super::sqlite::DATABASE_FILE;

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
    let existing = dir.join(DATABASE_FILE).ancestors().find_map(|path| path.canonicalize().ok())?;
    let mounts = std::fs::read("/proc/self/mounts").ok()?;
    mounted_type(&String::from_utf8_lossy(&mounts), &existing)
}

/// The type of the deepest mount that contains `path`. Of several mounts at one point, the last one
/// counts.
fn mounted_type(mounts: &str, path: &Path) -> Option<String> {
    let over_path = mounts.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        let place =
            fields.next()?.replace("\\040", " ").replace("\\011", "\t").replace("\\134", "\\");
        path.starts_with(&place).then_some((place.len(), fields.next()?))
    });
    over_path.max_by_key(|(depth, _)| *depth).map(|(_, kind)| kind.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn network_and_host_mounts_are_unsafe() {
        let mounts = "/dev/vda / ext4 rw 0 0\n\
                      auto /home autofs rw 0 0\n\
                      nas:/home /home nfs4 rw 0 0\n\
                      /dev/vdb /home/local xfs rw 0 0\n\
                      me@box: /mnt/my\\040box fuse.sshfs rw 0 0\n\
                      C:\\134 /mnt/c 9p rw 0 0\n";
        for (path, kind, is_unsafe) in [
            ("/var/log", "ext4", false),
            ("/homework", "ext4", false),
            ("/home/me", "nfs4", true),
            ("/home/local/me", "xfs", false),
            ("/mnt/my box/log", "fuse.sshfs", true),
            ("/mnt/c/Users", "9p", true),
        ] {
            let found = mounted_type(mounts, Path::new(path)).unwrap();
            assert_eq!(
                (&*found, UnsafeFileSystem::of(found.clone()).is_some()),
                (kind, is_unsafe),
                "{path}"
            );
        }
    }
}

//! Finding out which kind of file system holds a path.

use std::path::Path;

/// The name that the system gives it, such as `ext4` or `nfs`. `path` must exist and have no links.
#[cfg(not(target_os = "macos"))]
pub fn file_system_type(path: &Path) -> Option<String> {
    mounted_type(&String::from_utf8_lossy(&std::fs::read("/proc/self/mounts").ok()?), path)
}

#[cfg(target_os = "macos")]
pub fn file_system_type(path: &Path) -> Option<String> {
    let name = rustix::fs::statfs(path).ok()?.f_fstypename.map(|letter| letter as u8);
    Some(std::ffi::CStr::from_bytes_until_nul(&name).ok()?.to_string_lossy().into_owned())
}

/// The type of the deepest mount that contains `path`. Of several mounts at one point, the last one
/// counts.
#[cfg(not(target_os = "macos"))]
fn mounted_type(mounts: &str, path: &Path) -> Option<String> {
    let over_path = mounts.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        let place =
            fields.next()?.replace("\\040", " ").replace("\\011", "\t").replace("\\134", "\\");
        path.starts_with(&place).then_some((place.len(), fields.next()?))
    });
    over_path.max_by_key(|(depth, _)| *depth).map(|(_, kind)| kind.to_owned())
}

#[cfg(not(target_os = "macos"))]
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deepest_and_latest_mount_counts() {
        let mounts = "/dev/vda / ext4 rw 0 0\n\
                      auto /home autofs rw 0 0\n\
                      nas:/home /home nfs4 rw 0 0\n\
                      /dev/vdb /home/local xfs rw 0 0\n\
                      me@box: /mnt/my\\040box fuse.sshfs rw 0 0\n\
                      C:\\134 /mnt/c 9p rw 0 0\n";
        for (path, kind) in [
            ("/var/log", "ext4"),
            ("/homework", "ext4"),
            ("/home/me", "nfs4"),
            ("/home/local/me", "xfs"),
            ("/mnt/my box/log", "fuse.sshfs"),
            ("/mnt/c/Users", "9p"),
        ] {
            assert_eq!(mounted_type(mounts, Path::new(path)).unwrap(), kind, "{path}");
        }
    }
}

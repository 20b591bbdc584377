//! What some tests need beyond Rust, a C compiler, git and a POSIX shell. `.ci/run` installs it all.

use std::{
    collections::BTreeMap,
    path::Path,
    process::{Command, Stdio},
    sync::Mutex,
    thread,
};

use super::{left_out::needs_unix, node, pgbouncer, postgres_server};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Prerequisite {
    Bash,
    /// Chromium, and Node.js to drive it.
    Browser,
    /// `bwrap`, on a system that lets it run.
    Bubblewrap,
    Curl,
    Firefox,
    /// git-crypt and Git LFS.
    GitFilters,
    /// Python 3.11 with `venv`, uv, npm and `strip`.
    Installers,
    /// Linux 6.7 or later with Landlock, and the right to make a user namespace.
    Landlock,
    /// `man` with its formatter, and `col`.
    Man,
    /// nginx, and `openssl` to make its certificate.
    Nginx,
    /// An `openssl` that can make an X.509 version 1 certificate.
    Openssl,
    PgBouncer,
    /// PostgreSQL's server. A backend that uses it needs it without being told.
    Postgres,
    /// Linux's `/proc`, which gives a process's peak memory.
    Proc,
    /// `ps` and `pkill`.
    Ps,
    Python,
    /// The right to mount a tmpfs in a private mount namespace.
    SmallDisk,
    /// `ssh-keygen`, `ssh-agent` and `ssh-add`, of OpenSSH 8.7 or later.
    Ssh,
    Strace,
}

impl Prerequisite {
    /// Says what this machine lacks, or `None` if it lacks nothing. Each is probed once.
    pub fn why_missing(self) -> Option<&'static str> {
        needs_unix(&format!("{self:?}"));
        static PROBED: Mutex<BTreeMap<Prerequisite, Option<&str>>> = Mutex::new(BTreeMap::new());
        *PROBED.lock().unwrap().entry(self).or_insert_with(|| self.probe())
    }

    fn probe(self) -> Option<&'static str> {
        let scratch = tempfile::tempdir().unwrap();
        let dir = scratch.path();
        let (is_present, otherwise) = match self {
            Self::Bash => (succeeds(dir, "bash -c :"), "bash is not installed"),
            Self::Browser => (node::missing().is_none(), "Node.js or Chromium is not installed"),
            Self::Bubblewrap => (
                succeeds(dir, "bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc true"),
                "bubblewrap does not run here",
            ),
            Self::Firefox => (
                succeeds(dir, "command -v firefox || command -v firefox-esr"),
                "Firefox is not installed",
            ),
            Self::Nginx => (
                succeeds(dir, "PATH=$PATH:/usr/sbin nginx -v; openssl version"),
                "nginx or openssl is not installed",
            ),
            Self::GitFilters => (
                succeeds(dir, "git-crypt --version; git lfs version"),
                "git-crypt or Git LFS is not installed",
            ),
            Self::Installers => (
                succeeds(dir, "python3 -c 'import ensurepip, tomllib'; uvx -V; npm -v; strip -V"),
                "Python 3.11 with venv, uv, npm or strip is not installed",
            ),
            Self::Landlock => (
                landlock_version() >= 4 && succeeds(dir, "unshare --user --net true"),
                "this system lacks Landlock or user namespaces",
            ),
            Self::Curl => (succeeds(dir, "curl --version"), "curl is not installed"),
            // Some minimal systems have a `man` that only prints an apology.
            Self::Man => (
                succeeds(dir, "printf '.TH a 1\nprobe\n' > a.1; man ./a.1 | col -bx | grep probe"),
                "man or col is not installed",
            ),
            Self::Openssl => {
                postgres_server::write_certificate(
                    &dir.join("server.crt"),
                    &dir.join("server.key"),
                );
                (make_version_1_certificate(dir), "no openssl here makes a version 1 certificate")
            }
            Self::PgBouncer => (
                succeeds(dir, &format!("PATH={} pgbouncer --version", pgbouncer::PATH)),
                "PgBouncer is not installed",
            ),
            Self::Postgres => {
                (postgres_server::is_installed(), "PostgreSQL's server is not installed")
            }
            Self::Proc => (Path::new("/proc/self/status").exists(), "this system has no /proc"),
            Self::Ps => {
                (succeeds(dir, "ps -p $$; command -v pkill"), "ps or pkill is not installed")
            }
            Self::Python => (succeeds(dir, "python3 -V"), "python3 is not installed"),
            Self::SmallDisk => (
                thread::scope(|scope| scope.spawn(|| mount_small_disk(dir)).join().unwrap()),
                "only root on Linux may mount a tmpfs",
            ),
            Self::Ssh => (
                succeeds(dir, "ssh-keygen -q -t ed25519 -N '' -f key; ssh-agent ssh-add -q key"),
                "OpenSSH's client is not installed",
            ),
            Self::Strace => (succeeds(dir, "strace -o trace true"), "strace does not run here"),
        };
        (!is_present).then_some(otherwise)
    }
}

/// Writes `server.crt` in `dir` for its `server.key`, and says whether that is a version 1 certificate.
pub fn make_version_1_certificate(dir: &Path) -> bool {
    // OpenSSL 3.2 and later make version 1 only with `-x509v1`, which earlier releases do not know.
    let script = "
        openssl req -new -x509v1 -config /dev/null -key server.key -subj /CN=db -out server.crt ||
            openssl req -new -key server.key -subj /CN=db |
            openssl x509 -req -signkey server.key -out server.crt
        openssl x509 -in server.crt -noout -text | grep 'Version: 1'";
    succeeds(dir, script)
}

/// Mounts a 4 MiB tmpfs on `dir`, and says whether that worked.
///
/// Only the calling thread and its child processes see the mount, and it ends with them.
pub fn mount_small_disk(dir: &Path) -> bool {
    // SAFETY: this takes no pointers, and changes nothing for other threads.
    #[cfg(target_os = "linux")]
    let has_own_mounts = unsafe { libc::unshare(libc::CLONE_NEWNS) } == 0;
    #[cfg(not(target_os = "linux"))]
    let has_own_mounts = false;
    let script = r#"mount --make-rprivate /; mount -t tmpfs -o size=4m tmpfs "$PWD""#;
    has_own_mounts && succeeds(dir, script)
}

fn landlock_version() -> i64 {
    // SAFETY: with this flag the call only returns a number.
    #[cfg(target_os = "linux")]
    return unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, 1) };
    #[cfg(not(target_os = "linux"))]
    return 0;
}

fn succeeds(dir: &Path, script: &str) -> bool {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-ec", script]).current_dir(dir).stdin(Stdio::null());
    shell.output().unwrap().status.success()
}

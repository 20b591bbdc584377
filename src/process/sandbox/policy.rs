//! What a confined command may do.

use std::path::{Path, PathBuf};

/// What a confined shell prints before it runs its script. Output that does not begin with it means
/// that the sandbox failed, and the script never ran.
pub const STARTED: &str = "batonlog: the sandbox has started\n";

/// All that is not named here can be read, and not written. Where paths nest, the longer one decides.
/// Each path on this machine must exist, and have no link in it.
#[derive(Default)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has a sandbox"))]
pub struct Policy {
    /// The working directory, which can be written.
    pub dir: PathBuf,
    /// The path at which the command sees `dir`, if the sandbox can move it.
    pub dir_shown_at: PathBuf,
    pub also_shown_at: Vec<PathBuf>,
    /// An empty directory for temporary files.
    pub temp: PathBuf,
    pub writable: Vec<PathBuf>,
    /// Paths that can be read even inside a hidden one, each with the path at which it is shown.
    pub readable: Vec<(PathBuf, PathBuf)>,
    pub hidden: Vec<PathBuf>,
    /// Files that are hidden too. They read as empty if that is possible, because their programs fail
    /// on a file that they cannot open.
    pub emptied: Vec<PathBuf>,
    pub has_network: bool,
}

impl Policy {
    /// A policy that hides nothing, for trying whether a sandbox works.
    pub(super) fn trial(dir: &Path) -> Self {
        Self { dir: dir.into(), dir_shown_at: dir.into(), temp: dir.into(), ..Self::default() }
    }
}

/// The program and the arguments that print `STARTED` and run `script`.
#[cfg(target_os = "linux")]
pub(super) fn announcing_shell(script: &str) -> [&str; 5] {
    ["/bin/sh", "-c", r#"printf %s "$0"; exec /bin/sh -c "$1""#, STARTED, script]
}

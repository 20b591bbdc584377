//! Node.js, with the packages that drive Chromium. The benchmarks use this file too.

use std::{env, path::Path, process::Command, sync::Once};

const DIR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser");

/// What a browser test needs and this machine lacks.
pub fn missing() -> Option<&'static str> {
    let path = env::var_os("PATH").unwrap_or_default();
    let has = |program: &str| env::split_paths(&path).any(|dir| dir.join(program).exists());
    let has_browser = ["chromium", "chromium-browser", "google-chrome"].into_iter().any(has);
    let needs =
        [("Node.js", has("npm")), ("Chromium", has_browser || env::var_os("CHROMIUM").is_some())];
    needs.into_iter().find_map(|(name, is_there)| (!is_there).then_some(name))
}

/// `node`, in `tests/browser`. The first call installs its packages if they are not there.
pub fn node() -> Command {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        if !Path::new(DIR).join("node_modules/.package-lock.json").exists() {
            let install = ["ci", "--silent", "--no-audit", "--no-fund"];
            assert!(Command::new("npm").args(install).current_dir(DIR).status().unwrap().success());
        }
    });
    let mut node = Command::new("node");
    node.current_dir(DIR).env("BATONLOG_BINARY", env!("CARGO_BIN_EXE_batonlog"));
    node
}

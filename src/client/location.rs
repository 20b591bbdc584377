//! Where a store is.

use std::{
    env,
    ffi::OsStr,
    path::{Path, PathBuf},
};

use crate::{
    domain::{Agent, shell_word},
    error::{Error, Result},
};

#[derive(Debug, Clone)]
pub struct Location {
    /// Absolute, so that it means the same in a pasted line and in another directory.
    pub dir: PathBuf,
    pub is_default: bool,
}

impl Location {
    /// The store that the user named, else the one in their data directory, which all their
    /// clones and worktrees share.
    pub fn new(named: Option<&OsStr>) -> Result<Self> {
        let default = data_dir().map(|dir| dir.join("batonlog"));
        let Some(named) = named else {
            let homeless = || {
                Error::invalid(
                    "there is no home directory for the default store",
                    "Name one with --store DIR.",
                )
            };
            return Ok(Self { dir: default.ok_or_else(homeless)?, is_default: true });
        };
        // Only the scheme is shown, since a URL may hold a password.
        if let Some((scheme, _)) = named.to_string_lossy().split_once("://") {
            let message = format!("a {scheme}:// store is not supported");
            return Err(Error::invalid(message, "Give --store a directory."));
        }
        // A `~` that no shell expanded, as in `--store=~/log` or a configuration file.
        let dir = match (Path::new(named).strip_prefix("~"), env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => PathBuf::from(named),
        };
        let dir: PathBuf = std::path::absolute(dir)
            .map_err(|cause| {
                Error::invalid(format!("--store: {cause}"), "Give --store a directory.")
            })?
            .components()
            .collect();
        Ok(Self { is_default: default.as_ref() == Some(&dir), dir })
    }

    /// Outside the store, which an agent in a sandbox may have been given to write.
    pub fn worktrees_dir(&self) -> PathBuf {
        data_dir().unwrap_or_else(env::temp_dir).join("batonlog-worktrees")
    }

    /// A command on this store that works in any shell on this machine.
    pub fn command(&self, words: &str, agent: Option<&Agent>) -> String {
        self.spell(words, agent, !self.is_default)
    }

    pub fn spell(&self, words: &str, agent: Option<&Agent>, with_store: bool) -> String {
        let mut command = format!("batonlog {words}");
        if let Some(agent) = agent {
            // After a space, a name that begins with a hyphen would be read as an option.
            command.extend([
                " --agent",
                if agent.starts_with('-') { "=" } else { " " },
                &shell_word(agent),
            ]);
        }
        if with_store {
            command.extend([" --store ", &shell_word(&self.dir.to_string_lossy())]);
        }
        command
    }
}

fn data_dir() -> Option<PathBuf> {
    let from_env = |name| env::var_os(name).map(PathBuf::from).filter(|dir| dir.is_absolute());
    if cfg!(windows) {
        return from_env("LOCALAPPDATA");
    }
    let under_home =
        if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/share" };
    from_env("XDG_DATA_HOME").or_else(|| Some(env::home_dir()?.join(under_home)))
}

//! Where a store is.

use std::{
    env,
    ffi::OsStr,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use super::remote::{Endpoint, HttpSettings, HubUrl, Transport, read_token};
use crate::{
    domain::{
        Credentials,
        error::{Error, Result},
        hash,
    },
    engine::db::{PostgresUrl, unsafe_file_system},
    system::data_dir,
};

#[derive(Clone)]
pub struct Location {
    pub(super) address: Address,
    /// The store's directory. For PostgreSQL or a hub, this is the local directory that holds this
    /// machine's cursors and result files for that store. It is absolute, so that it means the same
    /// in a pasted command and from another working directory.
    pub(super) dir: PathBuf,
    pub is_default: bool,
    /// The file that holds a hub's token. Without one, the token is read from `BATONLOG_TOKEN`.
    pub token_file: Option<PathBuf>,
    pub allows_plain_http: bool,
    /// The OpenSSH key with which statements are signed. `variables` does not pass it on.
    pub signing_key: Option<PathBuf>,
    /// A directory that holds one of these logs and no store is refused until the log is imported.
    pub foreign_logs: &'static [ForeignLog],
    /// Shared by all clones, so that a server with a client for each call warns only once.
    is_mount_checked: Arc<AtomicBool>,
}

/// Another tool's log.
pub struct ForeignLog {
    /// The name of the file by which the log is recognised in a directory.
    pub file: &'static str,
    /// How a message refers to the log.
    pub name: &'static str,
}

#[derive(Clone)]
pub(super) enum Address {
    Dir,
    Postgres(Box<PostgresUrl>),
    Hub(HubUrl),
    /// This process is the hub. The string is the URL by which its caller reached it.
    Hosted(String, Arc<dyn Transport>),
}

impl Location {
    /// The store that the user named. The default is in the user's data directory, so all their
    /// clones and worktrees share it.
    pub fn new(named: Option<&OsStr>) -> Result<Self> {
        let default = data_dir().map(|dir| dir.join("batonlog"));
        let text = named.map(OsStr::to_string_lossy).unwrap_or_default();
        if let Some((scheme, _)) = text.trim().split_once("://") {
            return Self::of_url(scheme, text.trim());
        }
        let no_home = || {
            Error::invalid(
                "there is no home directory for the default store",
                "Name one with --store DIR.",
            )
        };
        let dir = named.map_or_else(|| default.clone().ok_or_else(no_home), absolute)?;
        let has_port = text.rsplit_once(':').is_some_and(|(host, port)| {
            !host.contains(['/', '\\']) && port.trim_end_matches('/').parse::<u16>().is_ok()
        });
        if has_port && !dir.exists() {
            let message = "the store looks like a hub's address, but has no scheme";
            return Err(Error::invalid(
                message,
                "Begin it with https:// or http://, or for a directory, with ./",
            ));
        }
        Ok(Self { is_default: default.as_ref() == Some(&dir), ..Self::at(Address::Dir, dir) })
    }

    /// The location for a hub's own MCP tools, which reach the hub through `transport` and use no
    /// files.
    pub fn hosted(url: String, transport: Arc<dyn Transport>) -> Self {
        Self::at(Address::Hosted(url, transport), PathBuf::new())
    }

    /// The value of `--store` for this location, without any password.
    pub fn name(&self) -> String {
        match &self.address {
            Address::Dir => self.dir.to_string_lossy().into_owned(),
            Address::Postgres(url) => url.shown.clone(),
            Address::Hub(url) => url.to_string(),
            Address::Hosted(url, _) => url.clone(),
        }
    }

    /// The environment variables that let another process of the same user reach this store with
    /// the same credentials.
    pub fn variables(&self) -> Vec<(&'static str, std::ffi::OsString)> {
        let store = match &self.address {
            Address::Dir => self.dir.clone().into(),
            Address::Postgres(url) => url.whole.clone().into(),
            _ => self.name().into(),
        };
        let token_file = self
            .token_file
            .clone()
            .filter(|file| file.exists())
            .map(|file| ("BATONLOG_TOKEN_FILE", file.into()));
        let plain = self.allows_plain_http.then(|| ("BATONLOG_ALLOW_PLAIN_HTTP", "1".into()));
        [("BATONLOG_STORE", store)].into_iter().chain(token_file).chain(plain).collect()
    }

    /// The credentials that a child process could print: those in the environment, and those that
    /// `variables` gives it.
    pub fn credentials(&self) -> Credentials {
        let text = |text: &std::ffi::OsStr| text.to_string_lossy().into_owned();
        let inherited = env::vars_os().map(|(name, value)| (text(&name), text(&value)));
        let given = self.variables().into_iter().map(|(name, value)| (name.into(), text(&value)));
        let token = self.token_file.as_deref().and_then(|file| read_token(file).ok());
        let token = token.map(|token| ("BATONLOG_TOKEN".to_owned(), token));
        Credentials::among(inherited.chain(given).chain(token))
    }

    /// The files and directories on this machine that open the store, or hold parts of it.
    pub fn private_paths(&self) -> Vec<PathBuf> {
        [self.dir.clone()]
            .into_iter()
            .chain(self.token_file.clone())
            .chain(self.signing_key.iter().flat_map(|file| key_files(file)))
            .collect()
    }

    pub fn directory(&self) -> Option<&Path> {
        matches!(self.address, Address::Dir).then_some(&self.dir)
    }

    /// A warning if the store is on a mount where it can be corrupted. Only the first call looks.
    pub(super) fn mount_warning(&self) -> Option<String> {
        let dir = self.directory().filter(|_| !self.is_mount_checked.swap(true, Relaxed))?;
        unsafe_file_system(dir).map(|found| format!("{found}. {}", found.remedy()))
    }

    /// For a process whose parent has already given any warning about the store's mount.
    pub fn skip_mount_warning(&self) {
        self.is_mount_checked.store(true, Relaxed);
    }

    pub fn is_hub(&self) -> bool {
        matches!(self.address, Address::Hub(_) | Address::Hosted(..))
    }

    /// How to reach the hub, if this location is one.
    pub(super) fn hub_endpoint(&self) -> Option<Endpoint> {
        match &self.address {
            Address::Dir | Address::Postgres(_) => None,
            Address::Hub(url) => Some(Endpoint::Http(HttpSettings {
                url: url.clone(),
                token_file: self.token_file.clone(),
                allows_plain_http: self.allows_plain_http,
            })),
            Address::Hosted(url, transport) => {
                Some(Endpoint::Hosted { url: url.clone(), transport: transport.clone() })
            }
        }
    }

    /// Whether this process is the hub itself, answering an MCP call.
    pub fn is_hosted(&self) -> bool {
        matches!(self.address, Address::Hosted(..))
    }

    pub fn hides_password(&self) -> bool {
        matches!(&self.address, Address::Postgres(url) if url.whole.trim_end_matches('?') != url.shown.trim_end_matches('?'))
    }

    /// Worktrees are kept outside the store, because a sandboxed agent may have write access to the
    /// store. Many build tools fail on a path with a space, which macOS's data directory has, so the home
    /// directory is used if that avoids one.
    pub fn worktrees_dir(&self) -> PathBuf {
        let has_space = |dir: &PathBuf| dir.to_string_lossy().contains(char::is_whitespace);
        let usual = beside_default_store("batonlog-worktrees");
        match env::home_dir() {
            Some(home) if has_space(&usual) && !has_space(&home) => {
                home.join(".batonlog-worktrees")
            }
            _ => usual,
        }
    }

    fn at(address: Address, dir: PathBuf) -> Self {
        Self {
            address,
            dir,
            is_default: false,
            token_file: None,
            allows_plain_http: false,
            signing_key: None,
            foreign_logs: &[],
            is_mount_checked: Arc::default(),
        }
    }

    fn of_url(scheme: &str, url: &str) -> Result<Self> {
        let place = match &*scheme.to_ascii_lowercase() {
            "postgres" | "postgresql" => Address::Postgres(Box::new(PostgresUrl::parse(url)?)),
            "http" | "https" => Address::Hub(HubUrl::parse(url)?),
            // Only the scheme is shown, since a URL may hold a password.
            _ => {
                let hint = "Give --store a directory, a postgres:// URL, or a hub's https:// URL.";
                return Err(Error::invalid(format!("a {scheme}:// store is not supported"), hint));
            }
        };
        let location = Self::at(place, PathBuf::new());
        let dir = beside_default_store("batonlog-remote")
            .join(&hash::sha256(location.name().as_bytes())[..24]);
        Ok(Self { dir, ..location })
    }
}

/// A key's file, and that of its private half if it is a public key.
pub fn key_files(key: &Path) -> Vec<PathBuf> {
    let is_public = key.extension().is_some_and(|extension| extension == "pub");
    [key.to_owned()].into_iter().chain(is_public.then(|| key.with_extension(""))).collect()
}

/// Makes a path absolute. Also expands a leading `~` that no shell has expanded, as in
/// `--store=~/log` or in a configuration file.
pub fn absolute(path: &OsStr) -> Result<PathBuf> {
    let path = match (Path::new(path).strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => PathBuf::from(path),
    };
    let path = std::path::absolute(path).map_err(|cause| {
        Error::invalid(format!("a path cannot be used: {cause}"), "Check --store and --token-file.")
    })?;
    Ok(path.components().collect())
}

fn beside_default_store(name: &str) -> PathBuf {
    data_dir().unwrap_or_else(env::temp_dir).join(name)
}

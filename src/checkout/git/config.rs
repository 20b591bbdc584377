//! The user's git settings for one repository, read once.

use std::path::Path;

use super::{
    command::{Git, Setting},
    paths::{fields, lossy_text},
};
use crate::domain::error::Result;

/// Names and values in git's order, so the last of a name wins. A name is in lower case, except for
/// its subsection.
#[derive(Debug)]
pub struct Config(Vec<(String, String)>);

impl Config {
    pub fn read(dir: &Path) -> Result<Self> {
        Ok(Self::parse(&Git::with_users_settings(dir, "config -z --list").bytes()?))
    }

    /// Parses the output of `git config -z --list`.
    pub fn parse(listed: &[u8]) -> Self {
        let entry = |entry: String| {
            let (name, value) = entry.split_once('\n').unwrap_or((&entry, "true"));
            (name.to_owned(), value.to_owned())
        };
        Self(fields(listed).map(lossy_text).map(entry).collect())
    }

    pub fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|(key, _)| key == name).map(|(_, value)| &**value)
    }

    /// A boolean setting, or `None` if it is not set.
    pub fn flag(&self, name: &str) -> Option<bool> {
        let value = self.get(name)?.to_lowercase();
        Some(!["", "false", "no", "off", "0"].contains(&&*value))
    }

    /// The name and the value of each `SECTION.name.KEY`.
    pub fn each(&self, section: &str, key: &str) -> impl Iterator<Item = (&str, &str)> {
        let (before, after) = (format!("{section}."), format!(".{key}"));
        self.0.iter().filter_map(move |(name, value)| {
            Some((name.strip_prefix(&before)?.strip_suffix(&after)?, &**value))
        })
    }

    /// Settings that turn off the hooks in the configuration, which git has had since 2.54. Each is
    /// turned off by name, because that version cannot turn off a whole event.
    pub fn hooks_off(&self) -> Vec<Setting> {
        let off = |(name, _)| (format!("hook.{name}.enabled"), "false".to_owned());
        self.each("hook", "event").map(off).collect()
    }

    /// The remotes from which a partial clone fetches the objects that it lacks.
    pub fn promisor_remotes(&self) -> Vec<&str> {
        let is_promisor = |name: &&str| self.flag(&format!("remote.{name}.promisor")) == Some(true);
        let marked = self.each("remote", "promisor").map(|(name, _)| name).filter(is_promisor);
        marked.chain(self.get("extensions.partialclone")).collect()
    }

    /// The remote to suggest for a fetch.
    pub fn main_remote(&self) -> Option<&str> {
        self.each("remote", "url").map(|(name, _)| name).min_by_key(|name| *name != "origin")
    }
}

//! One path that differs between two trees.

use std::collections::HashSet;

use serde::Serialize;

use super::paths::{fields, lossy_text};

const SUBMODULE_MODE: &str = "160000";
const LINK_MODE: &str = "120000";
pub(super) const ABSENT_MODE: &str = "000000";
/// With SHA-1 and with SHA-256.
const EMPTY_FILE_IDS: [&str; 2] = [
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
];

#[derive(Debug, Clone, Serialize)]
pub struct Change {
    #[serde(serialize_with = "as_text")]
    pub path: Vec<u8>,
    /// `added`, `deleted` or `modified`.
    pub change: &'static str,
    #[serde(skip)]
    pub(super) old: Entry,
    #[serde(skip)]
    pub(super) new: Entry,
}

/// What a tree has at one path.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub mode: String,
    pub id: String,
}

impl Change {
    pub(super) fn new(path: Vec<u8>, old: Entry, new: Entry) -> Self {
        let change = match (old.is_absent(), new.is_absent()) {
            (true, _) => "added",
            (_, true) => "deleted",
            _ => "modified",
        };
        Self { path, change, old, new }
    }

    /// Parses the output of `diff-tree -z --raw --no-renames`.
    pub(super) fn parse_all(raw: &[u8]) -> Vec<Self> {
        let parse = |(header, path): (&[u8], &[u8])| {
            let header = lossy_text(header);
            let words: Vec<_> = header.trim_start_matches(':').split(' ').collect();
            let [old_mode, new_mode, old_id, new_id, _] = words[..] else { return None };
            Some(Self::new(
                path.to_vec(),
                Entry::new(old_mode, old_id),
                Entry::new(new_mode, new_id),
            ))
        };
        let mut raw = fields(raw);
        std::iter::from_fn(|| raw.next().zip(raw.next())).filter_map(parse).collect()
    }

    /// The ids of the files that `changes` delete. A new file with one of them has been moved.
    pub(super) fn deleted_content(changes: &[Self]) -> HashSet<&str> {
        let deletions = changes.iter().filter(|change| change.is_deletion());
        deletions
            .map(|change| &change.old)
            .filter(|it| it.has_content())
            .map(|it| &*it.id)
            .collect()
    }

    pub fn is_addition(&self) -> bool {
        self.old.is_absent()
    }

    pub fn makes_link(&self) -> bool {
        self.new.is_link()
    }

    pub fn is_deletion(&self) -> bool {
        self.new.is_absent()
    }

    pub(super) fn touches_submodule(&self) -> bool {
        self.old.is_submodule() || self.new.is_submodule()
    }

    /// The change that undoes this one.
    pub(super) fn reversed(&self) -> Self {
        Self::new(self.path.clone(), self.new.clone(), self.old.clone())
    }

    /// What this does to a file on disk. A submodule's pointer is not a file, so it counts as
    /// absent.
    pub(super) fn on_disk(&self) -> Option<Self> {
        let [old, new] = [&self.old, &self.new].map(|entry| match entry.is_submodule() {
            true => Entry::new(ABSENT_MODE, &entry.id),
            false => entry.clone(),
        });
        (!old.is_absent() || !new.is_absent()).then(|| Self::new(self.path.clone(), old, new))
    }
}

impl Entry {
    pub fn new(mode: &str, id: &str) -> Self {
        Self { mode: mode.to_owned(), id: id.to_owned() }
    }

    pub fn submodule(commit: &str) -> Self {
        Self::new(SUBMODULE_MODE, commit)
    }

    pub fn is_absent(&self) -> bool {
        self.mode == ABSENT_MODE
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE_MODE
    }

    pub fn is_link(&self) -> bool {
        self.mode == LINK_MODE
    }

    /// Whether it is a regular file that is not empty.
    pub fn has_content(&self) -> bool {
        self.is_file() && !EMPTY_FILE_IDS.contains(&&*self.id)
    }

    /// Whether it is a regular file, executable or not.
    pub fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }
}

pub fn as_text<S: serde::Serializer>(path: &[u8], to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&lossy_text(path))
}

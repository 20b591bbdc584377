//! A patch, file by file: what it adds and removes in each, and choosing some of them. This needs
//! no repository, so it works in a hub too.

use std::{ops::Range, path::Path};

use glob::Pattern;
use serde::Serialize;

use super::git::{
    patch_syntax::{Hunk, unquoted},
    paths::{list_paths, lossy_text},
};
use crate::domain::{
    error::{Code, Error, Result},
    excerpt, limits,
};

/// One file's part of a patch.
#[derive(Debug, Default, Serialize)]
pub struct PatchFile {
    pub path: String,
    /// The path that it was renamed or copied from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_path: Option<String>,
    /// `added`, `deleted`, `renamed` or `modified`.
    pub change: &'static str,
    pub added_lines: usize,
    pub removed_lines: usize,
    pub binary: bool,
    /// Its bytes in the patch.
    #[serde(skip)]
    pub bytes: Range<usize>,
}

/// A path, a directory or a glob that chooses files.
struct Choice<'a> {
    given: &'a str,
    excludes: bool,
    /// The path from the top of the repository. There are two if it may be from a subdirectory.
    paths: Vec<(String, Option<Pattern>)>,
}

impl PatchFile {
    pub fn all(patch: &[u8]) -> Vec<Self> {
        let (mut files, mut hunk, mut at) = (Vec::<Self>::new(), Hunk::default(), 0);
        let mut is_in_git_header = false;
        for line in patch.split_inclusive(|byte| *byte == b'\n') {
            let is_git_start = line.starts_with(b"diff --git ");
            let is_plain_start = !is_in_git_header
                && line.starts_with(b"--- ")
                && patch[at + line.len()..].starts_with(b"+++ ");
            if (is_git_start || is_plain_start) && !hunk.has_lines_left() {
                files.push(Self { change: "modified", bytes: at..at, ..Self::default() });
                is_in_git_header = is_git_start;
            }
            at += line.len();
            let Some(file) = files.last_mut() else { continue };
            file.bytes.end = at;
            if hunk.has_lines_left() {
                file.added_lines += usize::from(line[0] == b'+');
                file.removed_lines += usize::from(line[0] == b'-');
                hunk.count(line[0]);
            } else if let Some(header) = line.strip_prefix(b"@@ -") {
                hunk = Hunk::parse(&lossy_text(header)).unwrap_or_default();
                is_in_git_header = false;
            } else {
                file.read_header(line);
            }
        }
        files
    }

    /// The files that `paths` name, or all if there are none. A path that begins `:!` leaves files
    /// out. `subdirectory` is where the reader is, from the top of the repository.
    pub fn choose(files: Vec<Self>, paths: &[String], subdirectory: &Path) -> Result<Vec<Self>> {
        limits::check_count("paths", paths.len(), limits::LIST_ITEMS)?;
        let (excluded, included): (Vec<_>, Vec<_>) =
            paths.iter().map(|path| Choice::new(path, subdirectory)).partition(|it| it.excludes);
        if let Some(unused) = included.iter().find(|it| !files.iter().any(|file| it.names(file))) {
            let changed: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
            return Err(Error::new(
                Code::NotFound,
                format!("the patch changes nothing at {}", excerpt(unused.given)),
                format!("It changes {}.", list_paths(&changed)),
            ));
        }
        let is_chosen = |file: &Self| {
            (included.is_empty() || included.iter().any(|it| it.names(file)))
                && !excluded.iter().any(|it| it.names(file))
        };
        Ok(files.into_iter().filter(is_chosen).collect())
    }

    fn read_header(&mut self, line: &[u8]) {
        let after = |start: &str| line.strip_prefix(start.as_bytes());
        if let Some(names) = after("diff --git ") {
            // The two names differ only in a rename, which has lines of its own for them.
            let names = names.trim_ascii_end();
            self.path = without_prefix(names[names.len() / 2..].trim_ascii_start());
        } else if let Some(name) = after("rename from ").or(after("copy from ")) {
            self.old_path = Some(lossy_text(&unquoted(name)));
            self.change = if line[0] == b'r' { "renamed" } else { "added" };
        } else if let Some(name) = after("rename to ").or(after("copy to ")) {
            self.path = lossy_text(&unquoted(name));
        } else if after("new file mode ").or(after("--- /dev/null")).is_some() {
            self.change = "added";
        } else if after("deleted file mode ").or(after("+++ /dev/null")).is_some() {
            self.change = "deleted";
        } else if let Some(name) = after("--- ").or(after("+++ ")) {
            self.path = without_prefix(name);
        } else if after("GIT binary patch").or(after("Binary files ")).is_some() {
            self.binary = true;
        }
    }
}

/// Where the current directory is in its checkout. It is empty at the top, and outside any.
pub fn current_subdirectory() -> std::path::PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    let top = here.ancestors().find(|dir| dir.join(".git").exists());
    top.and_then(|top| here.strip_prefix(top).ok()).map(Into::into).unwrap_or_default()
}

impl<'a> Choice<'a> {
    fn new(given: &'a str, subdirectory: &Path) -> Self {
        let excluded = [":!", ":^", ":(exclude)"].iter().find_map(|it| given.strip_prefix(it));
        let path = excluded.unwrap_or(given);
        let mut paths = vec![joined(&subdirectory.to_string_lossy(), path)];
        paths.extend((!path.starts_with('.')).then(|| joined("", path)));
        let with_glob = |path: String| {
            let glob = Pattern::new(&path).ok();
            (path, glob)
        };
        Self {
            given,
            excludes: excluded.is_some(),
            paths: paths.into_iter().map(with_glob).collect(),
        }
    }

    fn names(&self, file: &PatchFile) -> bool {
        let is_named = |name: &String| {
            self.paths.iter().any(|(path, glob)| {
                Path::new(name).starts_with(path)
                    || glob.as_ref().is_some_and(|it| it.matches(name))
            })
        };
        is_named(&file.path) || file.old_path.as_ref().is_some_and(is_named)
    }
}

/// `path` from `dir`, with its `.` and `..` resolved.
fn joined(dir: &str, path: &str) -> String {
    let mut names = Vec::new();
    for name in dir.split(std::path::is_separator).chain(path.split(std::path::is_separator)) {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
            name => names.push(name),
        }
    }
    names.join("/")
}

/// The path in a header's name, without the `a/` or `b/` before it.
fn without_prefix(name: &[u8]) -> String {
    let name = lossy_text(&unquoted(name));
    name.split_once('/').map_or(&*name, |(_, path)| path).to_owned()
}

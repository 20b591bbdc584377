//! The paths that the worker chose to leave out of a delivery, or to send in any case.

use std::{collections::HashMap, path::PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    checkout::git::{index::Index, paths::fields},
    domain::{
        error::{Error, Result},
        excerpt, limits,
        phrase::{option, phrase},
    },
};

/// Each path is a git pathspec, so it may also be a directory or a pattern.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Choices {
    /// Paths to leave out.
    #[serde(default)]
    pub exclude: Vec<PathBuf>,
    /// Paths to send that a warning named.
    #[serde(default)]
    pub include: Vec<PathBuf>,
    /// The directory that the paths are relative to.
    #[serde(skip)]
    pub dir: PathBuf,
}

/// The files that `Choices` name. Each has how many files its pathspec matched, and whether it is
/// included.
#[derive(Default)]
pub struct Selection(HashMap<Vec<u8>, (usize, bool)>);

impl Selection {
    /// Matches the choices against the files on disk, in `index` and in the tree `from`.
    ///
    /// Where two choices match one file, the narrower wins, and of two equal ones the exclusion. A
    /// choice that matches nothing is an error, since a mistyped exclusion would send the file.
    pub fn new(index: &Index, from: &str, choices: &Choices) -> Result<Self> {
        let mut chosen = HashMap::new();
        for (name, pathspecs) in [("exclude", &choices.exclude), ("include", &choices.include)] {
            limits::check_count("paths", pathspecs.len(), limits::LIST_ITEMS)?;
            for pathspec in pathspecs {
                let list = index
                    .git("ls-files -z --cached --others --deduplicate --full-name --with-tree");
                let listed =
                    list.arg(from).arg("--").arg(pathspec).in_dir(&choices.dir).output()?;
                let choice = (fields(&listed.stdout).count(), name == "include");
                if choice.0 == 0 {
                    let path = excerpt(&pathspec.to_string_lossy());
                    let message =
                        phrase![option(name), format!(" {path} matches no file of this checkout")];
                    return Err(Error::invalid(
                        message,
                        "Give a path as you would give it to git.",
                    ));
                }
                for path in fields(&listed.stdout) {
                    let path = path.strip_suffix(b"/").unwrap_or(path).to_vec();
                    chosen.entry(path).and_modify(|it| *it = choice.min(*it)).or_insert(choice);
                }
            }
        }
        Ok(Self(chosen))
    }

    /// The choices as exact paths, for when there is no checkout to match them in.
    pub fn of_exact_paths(choices: &Choices) -> Self {
        let path = |path: &PathBuf| (path.as_os_str().as_encoded_bytes().to_vec(), (1, true));
        Self(choices.include.iter().map(path).collect())
    }

    pub fn excludes(&self, path: &[u8]) -> bool {
        self.choice(path) == Some(false)
    }

    pub fn includes(&self, path: &[u8]) -> bool {
        self.choice(path) == Some(true)
    }

    pub fn included(&self) -> impl Iterator<Item = &[u8]> {
        self.0.keys().map(|path| &**path).filter(|path| self.includes(path))
    }

    pub fn has(&self, path: &[u8]) -> bool {
        self.choice(path).is_some()
    }

    fn choice(&self, path: &[u8]) -> Option<bool> {
        self.0.get(path.strip_suffix(b"/").unwrap_or(path)).map(|(_, is_included)| *is_included)
    }
}

//! Finding the files that git does not list: inside an ignored directory, or in that of a submodule
//! that is not checked out.

use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use crate::checkout::{file_kinds, git::files};

/// How many entries one search looks at, in a checkout that stays. It is only for a warning, and an
/// ignored directory can be very large.
const SEARCHED_ENTRIES: usize = 20_000;

pub struct LooseFiles<'a> {
    top: &'a Path,
    /// Older files do not count. `None` if every file does, and the search must be complete.
    since: Option<SystemTime>,
    entries_left: usize,
}

impl<'a> LooseFiles<'a> {
    pub fn since(top: &'a Path, since: SystemTime) -> Self {
        Self { top, since: Some(since), entries_left: SEARCHED_ENTRIES }
    }

    pub fn of_any_age(top: &'a Path) -> Self {
        Self { top, since: None, entries_left: usize::MAX }
    }

    /// The files at or below `path` that may be somebody's work. A repository, or a directory that
    /// cannot be read, counts as one file.
    pub fn at(&mut self, path: &Path) -> Vec<PathBuf> {
        let (top, mut todo, mut found) = (self.top, vec![path.to_owned()], Vec::new());
        while let Some(path) = todo.pop().filter(|_| self.entries_left > 0) {
            self.entries_left -= 1;
            if file_kinds::is_build_output(top, &path)
                || file_kinds::is_litter(top, &path)
                || file_kinds::is_device(top, &path)
                || file_kinds::is_link_to_outside(top, &path)
            {
                continue;
            }
            let whole = top.join(&path);
            let is_plain_dir = files::is_dir(&whole) && !whole.join(".git").exists();
            match is_plain_dir.then(|| fs::read_dir(&whole).ok()).flatten() {
                Some(entries) => todo.extend(entries.flatten().map(|it| path.join(it.file_name()))),
                None if self
                    .since
                    .is_some_and(|since| whole.is_dir() || is_older(&whole, since)) => {}
                None => found.push(path),
            }
        }
        found
    }
}

pub fn is_older(file: &Path, time: SystemTime) -> bool {
    file.symlink_metadata().and_then(|file| file.modified()).is_ok_and(|modified| modified < time)
}

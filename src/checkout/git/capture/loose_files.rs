//! Finding the files that git does not list: inside an ignored directory, or in that of a submodule
//! that is not checked out.

use std::{
    collections::{HashMap, VecDeque},
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use crate::checkout::{
    file_kinds,
    git::{
        files,
        paths::{fields, path_of},
        repo::Repo,
    },
};

/// How many entries one search examines, and how many it lists, in a checkout that stays. It is only
/// for a warning, and an ignored directory can be very large.
const EXAMINED_ENTRIES: usize = 20_000;
const LISTED_ENTRIES: usize = 200_000;

pub struct LooseFiles<'a> {
    repo: &'a Repo,
    /// Older files do not count. `None` if every file does, and the search must be complete.
    since: Option<SystemTime>,
    left_to_examine: usize,
    left_to_list: usize,
    /// A cache of `holds_source`.
    with_source: HashMap<PathBuf, bool>,
}

impl<'a> LooseFiles<'a> {
    pub fn since(repo: &'a Repo, since: SystemTime) -> Self {
        let (left_to_examine, left_to_list) = (EXAMINED_ENTRIES, LISTED_ENTRIES);
        Self { since: Some(since), left_to_examine, left_to_list, ..Self::of_any_age(repo) }
    }

    pub fn of_any_age(repo: &'a Repo) -> Self {
        let (left_to_examine, left_to_list) = (usize::MAX, usize::MAX);
        Self { repo, since: None, left_to_examine, left_to_list, with_source: HashMap::new() }
    }

    /// The files at or below `paths` that may be somebody's work. A repository, or a directory that
    /// cannot be read, counts as one file.
    pub fn among(&mut self, paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
        let (top, mut todo, mut found) = (&*self.repo.top, Vec::from_iter(paths), Vec::new());
        // An old directory has gained no file, so only those below it matter. It is listed last, so
        // that a large one does not use up the limits.
        let mut old_dirs = VecDeque::<PathBuf>::new();
        while self.left_to_examine > 0 {
            let Some(path) = todo.pop() else {
                let Some(dir) = old_dirs.pop_front() else { break };
                let entries = self.list(&dir).unwrap_or_default().into_iter();
                todo.extend(entries.filter_map(|(path, is_dir)| is_dir.then_some(path)));
                continue;
            };
            self.left_to_examine -= 1;
            if self.repo.is_kept(&path)
                || self.repo.is_from_set_up(&path)
                || file_kinds::is_build_output(top, &path, &mut |dir| self.holds_source(dir))
                || file_kinds::is_litter(top, &path)
                || file_kinds::is_device(top, &path)
                || file_kinds::is_link_to_outside(top, &path)
            {
                continue;
            }
            let whole = top.join(&path);
            let is_old = self.since.is_some_and(|since| is_older(&whole, since));
            let is_plain_dir = files::is_dir(&whole) && !whole.join(".git").exists();
            if is_plain_dir && is_old {
                old_dirs.push_back(path);
            } else if let Some(entries) = is_plain_dir.then(|| self.list(&path)).flatten() {
                todo.extend(entries.into_iter().map(|(path, _)| path));
            } else if !(is_old || self.since.is_some() && whole.is_dir()) {
                found.push(path);
            }
        }
        found
    }

    /// Each entry's path, and whether it is a directory.
    fn list(&mut self, dir: &Path) -> Option<Vec<(PathBuf, bool)>> {
        let entries = fs::read_dir(self.repo.top.join(dir)).ok()?.flatten().take(self.left_to_list);
        let describe = |entry: fs::DirEntry| {
            (dir.join(entry.file_name()), entry.file_type().is_ok_and(|kind| kind.is_dir()))
        };
        let entries: Vec<_> = entries.map(describe).collect();
        self.left_to_list -= entries.len();
        Some(entries)
    }

    /// Whether git tracks a file in `dir`, other than one such as `.gitkeep`.
    fn holds_source(&mut self, dir: &Path) -> bool {
        *self.with_source.entry(dir.to_owned()).or_insert_with(|| {
            let tracked = self.repo.git("--literal-pathspecs ls-files -z --").arg(dir).bytes();
            let is_source = |path: &[u8]| {
                path_of(path).file_name().is_some_and(|it| !it.as_encoded_bytes().starts_with(b"."))
            };
            tracked.map_or(true, |tracked| fields(&tracked).any(is_source))
        })
    }
}

pub fn is_older(file: &Path, time: SystemTime) -> bool {
    file.symlink_metadata().and_then(|file| file.modified()).is_ok_and(|modified| modified < time)
}

//! Reading `git status`.

use std::collections::{HashMap, HashSet};

use super::{
    change::Entry,
    command::Git,
    paths::{fields, lossy_text, path_of},
    repo::Repo,
};
use crate::{checkout::file_kinds, domain::error::Result};

pub const STATUS: &str =
    "status --porcelain=v2 -z --no-renames --untracked-files=all --ignore-submodules=none";
/// So that a command line stays within every system's limit.
const PATHS_PER_RUN: usize = 100;

#[derive(Default)]
pub struct Status {
    pub tracked: Vec<Tracked>,
    pub unmerged: Vec<Vec<u8>>,
    /// A nested repository is listed with a slash at its end.
    pub untracked: Vec<Vec<u8>>,
    /// A directory that is ignored as a whole is listed with a slash at its end.
    pub ignored: Vec<Vec<u8>>,
    /// The directories that git had no permission to read.
    pub unreadable: Vec<Vec<u8>>,
}

/// A tracked path that differs between `HEAD`, the index and the working tree.
pub struct Tracked {
    pub path: Vec<u8>,
    pub in_head: Entry,
    pub in_index: Entry,
    /// Git's letter for how the working tree differs from the index, such as `M`, `D`, or `.` for
    /// not at all.
    pub unstaged: char,
    /// Whether it is a submodule with edited or untracked files.
    pub is_dirty_submodule: bool,
    /// Whether it is a submodule that has the commit checked out that the index points at.
    is_submodule_in_place: bool,
}

impl Status {
    /// Runs `git`, which must be a run of `STATUS`.
    pub fn read(git: Git) -> Result<Self> {
        let (output, mut status) = (git.output()?, Self::default());
        let unreadable = |line: &str| {
            let rest = line.strip_prefix("warning: could not open directory '")?;
            Some(rest.rsplit_once("':")?.0.trim_end_matches('/').into())
        };
        status.unreadable = output.stderr.lines().filter_map(unreadable).collect();
        for entry in fields(&output.checked()?) {
            let words = |count| entry.splitn(count, |byte| *byte == b' ').collect::<Vec<_>>();
            match entry {
                [b'?', b' ', path @ ..] => status.untracked.push(path.to_vec()),
                [b'!', b' ', path @ ..] => status.ignored.push(path.to_vec()),
                [b'u', ..] => status.unmerged.extend(words(11).pop().map(<[u8]>::to_vec)),
                _ => status.tracked.extend(Tracked::parse(&words(9))),
            }
        }
        Ok(status)
    }
}

impl Tracked {
    fn parse(words: &[&[u8]]) -> Option<Self> {
        let [b"1", [_, unstaged], submodule, head_mode, index_mode, _, head_id, index_id, path] =
            words[..]
        else {
            return None;
        };
        let entry = |mode, id| Entry::new(&lossy_text(mode), &lossy_text(id));
        Some(Self {
            path: path.to_vec(),
            in_head: entry(head_mode, head_id),
            in_index: entry(index_mode, index_id),
            unstaged: char::from(*unstaged),
            is_dirty_submodule: submodule.starts_with(b"S") && !submodule.ends_with(b".."),
            is_submodule_in_place: submodule.starts_with(b"S.") && *unstaged == b'M',
        })
    }

    /// Whether adding the path would change the index.
    pub fn differs_from_index(&self) -> bool {
        self.unstaged != '.' && !self.is_submodule_in_place
    }
}

impl Repo {
    /// Whether the checkout has changes that are not committed. A harness's own files do not count,
    /// nor does a file that git calls modified only because of its line ends.
    pub fn has_uncommitted_changes(&self) -> Result<bool> {
        self.has_uncommitted_changes_besides(None)
    }

    /// `ignored` is a file's path with no links in it.
    pub fn has_uncommitted_changes_besides(
        &self,
        ignored: Option<&std::path::Path>,
    ) -> Result<bool> {
        let mut status = Status::read(self.git(STATUS))?;
        let counts = |path: &[u8]| Some(&*self.top.join(path_of(path))) != ignored;
        status.untracked.retain(|path| counts(path));
        status.tracked.retain(|it| counts(&it.path));
        let is_device = |path: &[u8]| file_kinds::is_device(&self.top, &path_of(path));
        let is_harnesses = |path: &Vec<u8>| {
            is_device(path)
                || file_kinds::is_litter(&self.top, &path_of(path))
                || self.is_kept(&path_of(path))
                || self.is_from_set_up(&path_of(path))
                || self.has_own_worktree_at(path)
        };
        let tracked: Vec<_> = status
            .tracked
            .iter()
            .filter(|it| !is_device(&it.path) && !self.is_from_set_up(&path_of(&it.path)))
            .collect();
        let may_be_untouched =
            |it: &&Tracked| it.unstaged == 'M' && it.in_head == it.in_index && it.in_head.is_file();
        if !status.unmerged.is_empty()
            || !status.untracked.iter().all(is_harnesses)
            || !tracked.iter().all(may_be_untouched)
        {
            return Ok(true);
        }
        let files: Vec<_> = tracked.iter().map(|it| (&*it.path, &it.in_head)).collect();
        Ok(self.untouched(&files)?.len() < files.len())
    }

    /// Those of `files` that are on disk exactly as their entries have them, byte for byte.
    ///
    /// Git calls such a file modified if it was committed with line ends that the attributes now
    /// convert.
    pub(super) fn untouched(&self, files: &[(&[u8], &Entry)]) -> Result<HashSet<Vec<u8>>> {
        let is_same_kind = |(path, entry): &&(&[u8], &Entry)| {
            let on_disk = self.top.join(path_of(path)).symlink_metadata();
            entry.is_file() && on_disk.is_ok_and(|it| it.is_file() && self.has_mode(&it, entry))
        };
        let files: Vec<_> = files.iter().filter(is_same_kind).collect();
        let ids = self.ids_on_disk(&files.iter().map(|(path, _)| *path).collect::<Vec<_>>())?;
        let same = files.iter().filter(|(path, entry)| ids.get(*path) == Some(&entry.id));
        Ok(same.map(|(path, _)| path.to_vec()).collect())
    }

    /// The id that each of some regular files has, byte for byte as it is on disk.
    pub(super) fn ids_on_disk(&self, paths: &[&[u8]]) -> Result<HashMap<Vec<u8>, String>> {
        let mut found = HashMap::new();
        for paths in paths.chunks(PATHS_PER_RUN) {
            let hash = self.git("hash-object --no-filters --");
            let ids = lossy_text(&hash.args(paths.iter().map(|it| path_of(it))).output()?.stdout);
            found.extend(paths.iter().map(|it| it.to_vec()).zip(ids.lines().map(str::to_owned)));
        }
        Ok(found)
    }

    fn has_mode(&self, file: &std::fs::Metadata, entry: &Entry) -> bool {
        self.config.flag("core.filemode") == Some(false)
            || file_kinds::is_executable(file) == (entry.mode == "100755")
    }
}

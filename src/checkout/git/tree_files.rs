//! Making a directory hold the files of one tree and nothing else, whatever its last user left there.
//!
//! That user is not trusted. So git runs in the user's own repository, with an index that is kept
//! outside the directory, and never reads a repository inside it.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use super::{
    index::Index,
    paths::{bytes_of, fields, lossy_text, path_of},
    temp_dir::remove_tree,
};
use crate::{
    checkout::patterns::Patterns,
    domain::{
        error::{Error, Result},
        hash,
    },
};

/// The strict settings make git notice an edit whose time was put back. Unlike `checkout-index`,
/// `read-tree` has a partial clone fetch all the files at once.
const READ_TREE: &str = "-c core.sparseCheckout=false -c core.untrackedCache=false \
                         -c core.trustctime=true -c core.checkStat=default read-tree --reset -u";

/// The entries of a tree, as `git ls-files -s -z` lists them.
pub struct TreeFiles(Vec<u8>);

/// The untracked paths that stay in a directory.
pub struct Kept<'a> {
    pub patterns: &'a Patterns,
    /// The top of the worktree, which the patterns start from.
    pub top: &'a Path,
    pub found: Vec<PathBuf>,
}

struct Sweeper<'a, 'k> {
    tracked: HashSet<&'a [u8]>,
    dirs: HashSet<&'a [u8]>,
    seen: usize,
    kept: &'a mut Kept<'k>,
}

impl TreeFiles {
    /// Puts `tree` in `dir` through the filters of `index`'s repository. If `index` is from an earlier
    /// call for `dir`, only the files that differ are written. Submodules' directories are not entered.
    pub fn fill(index: &Index, tree: &str, dir: &Path, kept: &mut Kept) -> Result<Self> {
        let (note, found_before) = (index.path.with_extension("conversions"), kept.found.len());
        // Git does not write a file again when only the way to convert it has changed.
        if let Ok(conversions) = fs::read_to_string(&note)
            && let Ok(files) = Self::read_tree(index, tree, dir)
            && files.conversions(index) == conversions
            && files.sweep(dir, kept).is_ok()
        {
            return Ok(files);
        }
        let unwritable = |cause| Error::io(format!("fill {}", dir.display()), &cause);
        kept.found.truncate(found_before);
        for path in [&note, &index.path, &index.path.with_added_extension("lock"), dir] {
            remove_any(path).map_err(unwritable)?;
        }
        fs::create_dir_all(dir).map_err(unwritable)?;
        let files = Self::read_tree(index, tree, dir)?;
        fs::write(note, files.conversions(index)).map(|()| files).map_err(unwritable)
    }

    pub fn list(index: &Index) -> Result<Self> {
        index.git("ls-files -s -z").bytes().map(Self)
    }

    /// A digest of the files that are wanted.
    pub fn digest(&self, is_wanted: impl Fn(&[u8]) -> bool) -> String {
        let wanted = fields(&self.0).filter(|entry| is_wanted(path_in(entry)));
        hash::sha256(&wanted.collect::<Vec<_>>().join(&0))
    }

    /// The path and the commit of each submodule.
    pub fn submodules(&self) -> impl Iterator<Item = (&[u8], String)> {
        fields(&self.0).filter_map(|entry| {
            let commit = entry.strip_prefix(b"160000 ")?.split(|byte| *byte == b' ').next()?;
            Some((path_in(entry), lossy_text(commit)))
        })
    }

    fn read_tree(index: &Index, tree: &str, dir: &Path) -> Result<Self> {
        let read = index.git(READ_TREE).arg(tree);
        read.env("GIT_DIR", &index.repo.git_dir).env("GIT_WORK_TREE", dir).run()?;
        Self::list(index)
    }

    /// A digest of all that decides how git converts a file as it writes it.
    fn conversions(&self, index: &Index) -> String {
        let repo = index.repo;
        let is_about_conversion = |name: &str| {
            name.starts_with("filter.") || ["core.autocrlf", "core.eol"].contains(&name)
        };
        let settings: Vec<_> = repo.config.all().filter(|it| is_about_conversion(it.0)).collect();
        let local = fs::read(repo.common_dir.join("info/attributes")).unwrap_or_default();
        let tracked = self.digest(|path| path.ends_with(b".gitattributes"));
        hash::sha256(format!("{settings:?} {local:?} {tracked}").as_bytes())
    }

    /// Removes all that is neither tracked nor kept. `git clean` would leave pipes, sockets and
    /// anything that is named `.git`.
    fn sweep(&self, dir: &Path, kept: &mut Kept) -> io::Result<()> {
        let tracked: HashSet<_> = fields(&self.0).map(path_in).collect();
        let mut dirs = HashSet::new();
        for mut path in fields(&self.0).map(path_in) {
            while let Some(slash) = path.iter().rposition(|byte| *byte == b'/')
                && dirs.insert(&path[..slash])
            {
                path = &path[..slash];
            }
        }
        let mut sweeper = Sweeper { tracked, dirs, seen: 0, kept };
        sweeper.sweep(dir, &[])?;
        // A file system that changes the spelling of names would make a tracked file look foreign.
        let is_whole = sweeper.seen == sweeper.tracked.len();
        if is_whole { Ok(()) } else { Err(io::ErrorKind::NotFound.into()) }
    }
}

impl Sweeper<'_, '_> {
    /// `prefix` is git's path of `dir`, with a slash at its end unless it is empty.
    fn sweep(&mut self, dir: &Path, prefix: &[u8]) -> io::Result<()> {
        for entry in fs::read_dir(dir)? {
            let (entry, is_dir) =
                entry.and_then(|it| it.file_type().map(|kind| (it, kind.is_dir())))?;
            let name = [prefix, entry.file_name().as_encoded_bytes()].concat();
            if self.tracked.contains(&*name) {
                self.seen += 1;
                continue;
            }
            let (path, Kept { patterns, top, found }) = (entry.path(), &mut *self.kept);
            let is_repository = entry.file_name() == ".git";
            if is_dir && self.dirs.contains(&*name) {
                self.sweep(&path, &[&name[..], b"/"].concat())?;
            } else if !is_repository && patterns.covers(path.strip_prefix(top).unwrap_or(&path)) {
                found.push(path);
            } else if is_dir && !is_repository && patterns.has_paths() {
                self.sweep(&path, &[&name[..], b"/"].concat())?;
                let _ = fs::remove_dir(path);
            } else {
                remove_any(&path)?;
            }
        }
        Ok(())
    }
}

/// Removes a file, a link or a directory, if it is there.
pub fn remove_any(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => remove_tree(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

/// The file for the index of the directory `dir`, which is in the worktree `top`.
pub fn index_path(indexes: &Path, top: &Path, dir: &Path) -> PathBuf {
    let inside = bytes_of(dir.strip_prefix(top).unwrap_or(&path_of(b"")));
    indexes.join(format!("index-{:.16}", hash::sha256(&inside)))
}

fn path_in(entry: &[u8]) -> &[u8] {
    entry.splitn(2, |byte| *byte == b'\t').last().unwrap_or_default()
}

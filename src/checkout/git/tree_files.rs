//! Making a directory hold the files of one tree and nothing else, whatever its last user left there.
//!
//! That user is not trusted. So git runs in the user's own repository, with an index that is kept
//! outside the directory, and never reads a repository inside it.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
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
    system,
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
    action: Action<'a>,
}

/// What to do with all that is neither tracked nor kept.
enum Action<'a> {
    /// Remove it, and give what is tracked its usual permissions back.
    Remove(LastFill),
    List(&'a mut Vec<PathBuf>),
}

struct LastFill {
    /// Those of a new file.
    permissions: fs::Permissions,
    began_at: SystemTime,
}

impl TreeFiles {
    /// Puts `tree` in `dir` through the filters of `index`'s repository. If `index` is from an earlier
    /// call for `dir`, only the files that differ are written. Submodules' directories are not entered.
    pub fn fill(index: &Index, tree: &str, dir: &Path, kept: &mut Kept) -> Result<Self> {
        let (note, found_before) = (index.path.with_extension("conversions"), kept.found.len());
        // Git does not write a file again when only the way to convert it has changed.
        if let Ok(conversions) = fs::read_to_string(&note)
            && let Ok(last) = LastFill::replace(&note, &conversions)
            && let Ok(files) = Self::read_tree(index, tree, dir)
            && files.conversions(index) == conversions
            && files.sweep(dir, kept, Action::Remove(last)).is_ok()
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

    /// The untracked paths in `dir` that `keep` names, and then the others. Each is relative to `dir`.
    pub fn untracked_in(&self, dir: &Path, keep: &Patterns) -> [Vec<PathBuf>; 2] {
        let (mut kept, mut others) =
            (Kept { patterns: keep, top: dir, found: Vec::new() }, Vec::new());
        // It is no fault here that a tracked file is missing.
        let _ = self.sweep(dir, &mut kept, Action::List(&mut others));
        let relative = |path: PathBuf| Some(path.strip_prefix(dir).ok()?.to_owned());
        [kept.found, others].map(|paths| paths.into_iter().filter_map(relative).collect())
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

    /// Puts the tracked files back, and leaves all else.
    pub fn read_tree(index: &Index, tree: &str, dir: &Path) -> Result<Self> {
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

    /// Finds all that is neither tracked nor kept. `git clean` would leave pipes, sockets and
    /// anything that is named `.git`.
    fn sweep(&self, dir: &Path, kept: &mut Kept, action: Action) -> io::Result<()> {
        let tracked: HashSet<_> = fields(&self.0).map(path_in).collect();
        let mut dirs = HashSet::new();
        for mut path in fields(&self.0).map(path_in) {
            while let Some(slash) = path.iter().rposition(|byte| *byte == b'/')
                && dirs.insert(&path[..slash])
            {
                path = &path[..slash];
            }
        }
        let mut sweeper = Sweeper { tracked, dirs, seen: 0, kept, action };
        sweeper.sweep(dir, &[])?;
        // A file system that changes the spelling of names would make a tracked file look foreign.
        let is_whole = sweeper.seen == sweeper.tracked.len();
        if is_whole { Ok(()) } else { Err(io::ErrorKind::NotFound.into()) }
    }
}

impl LastFill {
    /// Reads it from the time and the mode of `note`, which is then written again for this fill.
    fn replace(note: &Path, text: &str) -> io::Result<Self> {
        let old = note.metadata()?;
        fs::write(note, text)?;
        Ok(Self { permissions: old.permissions(), began_at: old.modified()? })
    }
}

impl Sweeper<'_, '_> {
    /// `prefix` is git's path of `dir`, with a slash at its end unless it is empty.
    fn sweep(&mut self, dir: &Path, prefix: &[u8]) -> io::Result<()> {
        let mut has_recent_files = false;
        if let Action::Remove(last) = &self.action {
            let found = dir.symlink_metadata()?;
            restore_mode(|| dir.to_owned(), &found, &last.permissions);
            // Git notices a new mode by the file's time of change, unless that is still in the second in
            // which git wrote the file. Writing a file changes its directory's time too.
            has_recent_files = found.modified()? + Duration::from_secs(2) >= last.began_at;
        }
        for entry in fs::read_dir(dir)? {
            let (entry, is_dir) =
                entry.and_then(|it| it.file_type().map(|kind| (it, kind.is_dir())))?;
            let name = [prefix, entry.file_name().as_encoded_bytes()].concat();
            if self.tracked.contains(&*name) {
                self.seen += 1;
                if let (Action::Remove(last), true) = (&self.action, has_recent_files) {
                    restore_mode(|| entry.path(), &entry.metadata()?, &last.permissions);
                }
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
                if matches!(self.action, Action::Remove(_)) {
                    let _ = fs::remove_dir(path);
                }
            } else if let Action::List(others) = &mut self.action {
                others.push(path);
            } else {
                remove_any(&path)?;
            }
        }
        Ok(())
    }
}

/// Git looks only at whether the owner may run a file, and not at directories at all.
fn restore_mode(path: impl Fn() -> PathBuf, found: &fs::Metadata, usual: &fs::Permissions) {
    let Some((mode, usual)) = system::mode_of(&found.permissions()).zip(system::mode_of(usual))
    else {
        return;
    };
    let (is_run, plain) = (found.is_dir() || mode & 0o100 != 0, usual & 0o666);
    let wanted = if is_run { plain | (plain & 0o444) >> 2 } else { plain };
    if !found.is_symlink() && mode & 0o777 != wanted {
        let _ = system::set_mode(&path(), mode & 0o2000 | wanted);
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

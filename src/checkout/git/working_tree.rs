//! The user's working tree as a git tree, for a patch to be merged with.

use super::{
    change::{Change, Entry},
    files,
    index::{Index, SpecialEntries},
    paths::{bytes_of, path_of},
    scratch::Scratch,
    status::{STATUS, Status},
};
use crate::{checkout::file_kinds, domain::error::Result};

pub struct WorkingTree {
    pub tree: String,
    /// The files that the user has marked assume-unchanged or skip-worktree.
    pub marked: Vec<Vec<u8>>,
}

impl WorkingTree {
    /// Every file that the patch touches is in the tree as it is on disk.
    pub fn read(scratch: &Scratch, touched: &[Change]) -> Result<Self> {
        let (repo, index) = (scratch.repo, scratch.copy_of_users_index()?);
        let SpecialEntries { marked, submodules } = index.special_entries()?;
        // A local edit to a marked file would otherwise be overwritten without warning.
        let marked = index.unmark(marked)?;
        // A file that cannot be added matters only if the patch touches it, and then fails below.
        let added = index.git("add --update --sparse --ignore-errors").output()?;
        if added.code != Some(1) {
            added.checked()?;
        }
        // A file that nobody has edited keeps its line ends, even if git would now convert them.
        let old_files: Vec<_> = touched.iter().map(|it| (&*it.path, &it.old)).collect();
        let untouched = repo.untouched(&old_files)?;
        let (untouched, others): (Vec<_>, Vec<_>) =
            touched.iter().partition(|change| untouched.contains(&change.path));
        // Add only the untracked and ignored files that the patch touches, so that git cannot mistake
        // another one for the target of a rename.
        let others = others.iter().map(|change| &*change.path);
        let is_own_file = |path: &&[u8]| {
            let path = path_of(path);
            files::is_file(&repo.top, &path)
                && !files::parents(&path).any(|dir| submodules.contains_key(&bytes_of(dir)))
        };
        index.update("--add", others.filter(is_own_file))?;
        index.make(untouched.into_iter().map(Change::reversed).chain(pointers(submodules)))?;
        Ok(Self { tree: index.write_tree()?, marked })
    }

    /// An index of the working tree with its untracked files, less those of a harness.
    pub fn index_with_untracked<'s>(scratch: &'s Scratch) -> Result<Index<'s>> {
        let (repo, index) = (scratch.repo, scratch.copy_of_users_index()?);
        let SpecialEntries { marked, submodules } = index.special_entries()?;
        if repo.config.flag("core.ignorestat") == Some(true) {
            index.unmark(marked)?;
        }
        index.git("add --update --sparse --ignore-errors").output()?;
        let untracked = Status::read(index.git(STATUS))?.untracked;
        let is_users = |path: &&Vec<u8>| {
            let path = path_of(path);
            let on_disk = repo.top.join(&path);
            files::is_file(&repo.top, &path)
                && !file_kinds::is_device(&repo.top, &path)
                && !file_kinds::is_litter(&repo.top, &path)
                && (on_disk.is_symlink() || std::fs::File::open(on_disk).is_ok())
        };
        index.update("--add --remove", untracked.iter().filter(is_users).map(|path| &**path))?;
        index.make(pointers(submodules))?;
        Ok(index)
    }
}

/// The changes that point each submodule where the user's index does. An apply moves that pointer and
/// leaves the submodule's own checkout alone, so the two often differ.
fn pointers(
    submodules: impl IntoIterator<Item = (Vec<u8>, String)>,
) -> impl Iterator<Item = Change> {
    submodules.into_iter().map(|(path, commit)| {
        Change::new(path, Entry::submodule(&commit), Entry::submodule(&commit))
    })
}

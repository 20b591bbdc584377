//! The tree that checks run on, and writing it out as a repository of its own.
//!
//! That is not a `git worktree`. So nothing is left in the user's repository however this process
//! ends, and a check that runs git cannot change the user's refs.

use std::{fs, io, path::Path, rc::Rc};

use super::{
    delivery::Delivery,
    filling::Filling,
    index::Index,
    repo::Repo,
    scratch::Scratch,
    stand_in::StandIn,
    start_tree::StartTree,
    tree_files::{TreeFiles, index_path},
};
use crate::domain::{
    CommitId,
    error::{Error, Result},
};

pub struct TreeToCheck<'a> {
    pub tree: String,
    pub(super) parent: Option<CommitId>,
    pub(super) scratch: Rc<Scratch<'a>>,
}

impl<'a> TreeToCheck<'a> {
    /// The starting tree plus the patch.
    pub fn of_delivery(repo: &'a Repo, delivery: &Delivery) -> Result<Self> {
        let scratch = Scratch::new(repo)?;
        let tree = delivery.whole_tree(&scratch)?;
        let base = delivery.start.map(|start| repo.find_commit(&start.base)).transpose()?.flatten();
        let parent = if base.is_some() { base } else { repo.head()? };
        Ok(Self { tree, parent, scratch: scratch.into() })
    }

    /// The starting tree, for a delivery that has no patch.
    pub fn of_start(repo: &'a Repo, start: &StartTree) -> Result<Self> {
        let scratch = Scratch::new(repo)?;
        let (tree, parent) = (start.tree(&scratch)?, Some(repo.base(&start.base)?));
        Ok(Self { tree, parent, scratch: scratch.into() })
    }

    pub fn repo(&self) -> &'a Repo {
        self.scratch.repo
    }

    /// Makes the top of `filling` a clean checkout of a commit that has the tree.
    pub fn write(&self, filling: &mut Filling) -> Result<TreeFiles> {
        let (source, work_tree) = (self.scratch.repo, filling.kept.top);
        let (git_dir, objects) = (&work_tree.join(".git"), self.scratch.objects_dir());
        let head = &self.scratch.plain_commit(&self.tree, self.parent.as_deref())?;
        let files = filling.files(source, Some(objects.clone()), &self.tree, work_tree)?;
        copy_objects(&objects, &git_dir.join("objects"))
            .map_err(|cause| Error::io(format!("write {}", git_dir.display()), &cause))?;
        let index = &filling.index_of(work_tree);
        StandIn { source, work_tree, git_dir, head, index, is_for_check: true }
            .write(&mut filling.borrowed)?;
        filling.submodules(source, &files, work_tree, None).map(|()| files)
    }

    /// Undoes what has been done to the tracked files since `write`. `indexes` is that of its filling.
    pub fn restore(&self, top: &Path, indexes: &Path) -> Result<()> {
        let (path, objects) = (index_path(indexes, top, top), self.scratch.objects_dir());
        let index = Index { repo: self.scratch.repo, path, scratch_objects: Some(objects) };
        TreeFiles::read_tree(&index, &self.tree, top).map(drop)
    }
}

/// They are copied and not linked, since a check must not be able to change the originals.
fn copy_objects(from: &Path, to: &Path) -> io::Result<()> {
    for dir in fs::read_dir(from)?.flatten().filter(|dir| dir.file_name() != "info") {
        let to = to.join(dir.file_name());
        fs::create_dir_all(&to)?;
        for file in fs::read_dir(dir.path())?.flatten() {
            fs::copy(file.path(), to.join(file.file_name()))?;
        }
    }
    Ok(())
}

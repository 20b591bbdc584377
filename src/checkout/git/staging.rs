//! Moving the user's index and `HEAD` for an apply, and moving them back if it is refused.

use std::{
    collections::{HashMap, HashSet},
    time::SystemTime,
};

use super::{
    change::Change, commit::Commit, conflict::conflict, delivery::PatchEnds, index::Marked,
    index_lock::IndexLock, repo::Repo, scratch::Scratch,
};
use crate::domain::error::{Code, Error, Result};

/// What the reflog says of each move of `HEAD` that an apply makes.
pub const REFLOG_NOTE: &str = "batonlog: task apply";

/// What an apply does to the index and to `HEAD`.
pub struct Staging {
    pub commit: Option<Commit>,
    /// Two trees whose difference is merged with what the user has staged.
    merge: Option<[String; 2]>,
    update: IndexUpdate,
}

#[derive(Default)]
struct IndexUpdate {
    changes: Vec<Change>,
    marked: Vec<Marked>,
    /// The size and modification time of the index that the changes were worked out for.
    stamp: Option<(u64, SystemTime)>,
}

impl Staging {
    /// For an apply with no commit. It stages only `pointers`, the changes to submodules, because
    /// git keeps those nowhere else.
    pub fn of_pointers(pointers: Vec<Change>) -> Self {
        let update = IndexUpdate { changes: pointers, ..IndexUpdate::default() };
        Self { commit: None, merge: None, update }
    }

    pub fn of_commit(scratch: &Scratch, patch: &PatchEnds, message: &str) -> Result<Self> {
        let Some(commit) = Commit::plan(scratch, patch, message)? else {
            // `HEAD` has the patch. If the index lacks it, the user's next commit would remove it.
            let merge = [patch.from.clone(), patch.to.clone()];
            return Ok(match IndexUpdate::of(scratch, &merge) {
                Err(error) if error.code == Code::Conflict => Self::of_pointers(Vec::new()),
                update => Self { commit: None, merge: Some(merge), update: update? },
            });
        };
        let merge = [scratch.tree_of(&commit.parent)?, scratch.tree_of(&commit.id)?];
        Ok(Self {
            update: IndexUpdate::of(scratch, &merge)?,
            commit: Some(commit),
            merge: Some(merge),
        })
    }

    /// Takes git's lock on the index, if the index or `HEAD` is going to move. Call it before any file
    /// is written, or the user's `git stash` could take away files that the commit then has.
    pub fn lock<'r>(&self, repo: &'r Repo) -> Result<Option<IndexLock<'r>>> {
        if self.commit.is_none() && self.update.changes.is_empty() {
            return Ok(None);
        }
        let lock = IndexLock::take(repo)?;
        self.require_same_head(repo).map(|()| Some(lock))
    }

    /// Moves the index and `HEAD`, calls `record`, and moves them back if that fails.
    ///
    /// After the outer error, both are as they were. After the inner one they could not be moved
    /// back, so the patch's files must stay too.
    pub fn while_recording<T>(
        &self,
        scratch: &Scratch,
        lock: Option<IndexLock>,
        record: impl FnOnce() -> Result<T>,
    ) -> Result<Result<T>> {
        let Some(lock) = lock else { return record().map(Ok) };
        let renewed = match &self.merge {
            Some(merge) if stamp(scratch.repo) != self.update.stamp => {
                Some(IndexUpdate::of(scratch, merge)?)
            }
            _ => None,
        };
        let update = renewed.as_ref().unwrap_or(&self.update);
        self.advance(scratch, &lock, update)?;
        drop(lock);
        let refusal = match record() {
            Ok(recorded) => return Ok(Ok(recorded)),
            Err(refusal) => refusal,
        };
        match self.go_back(scratch.repo, update) {
            Ok(()) => Err(refusal),
            Err(_) => Ok(Err(refusal.about(
                "the patch stays in this checkout, since git was used there meanwhile, but it is \
                 not recorded as applied",
            ))),
        }
    }

    fn require_same_head(&self, repo: &Repo) -> Result<()> {
        match &self.commit {
            Some(commit) if repo.head()?.as_ref() != Some(&commit.parent) => Err(Error::new(
                Code::Conflict,
                "HEAD moved while the patch was being applied, so nothing was committed",
                "Run the command again.",
            )),
            _ => Ok(()),
        }
    }

    fn advance(&self, scratch: &Scratch, lock: &IndexLock, update: &IndexUpdate) -> Result<()> {
        // A file with staged edits gets a blob in the index that the commit does not have.
        let staged = update.changes.iter().filter(|it| it.new.is_file() || it.new.is_link());
        let objects = staged.map(|change| &*change.new.id);
        let objects: Vec<_> = objects.chain(self.commit.as_ref().map(|it| &*it.id)).collect();
        if !objects.is_empty() {
            scratch.publish(&objects, "HEAD")?;
        }
        lock.update(&update.changes, &update.marked)?;
        let Some(Commit { id, parent }) = &self.commit else { return Ok(()) };
        let Err(failure) = move_head(scratch.repo, parent, id) else { return Ok(()) };
        // A command that takes no lock on the index has moved `HEAD`. What it committed stays staged,
        // or the index would hold its reversal.
        let committed: HashMap<_, _> =
            scratch.changes(parent, "HEAD")?.into_iter().map(|it| (it.path, it.new)).collect();
        let uncommitted =
            update.changes.iter().filter(|it| committed.get(&it.path) != Some(&it.new));
        lock.update(&uncommitted.map(Change::reversed).collect::<Vec<_>>(), &update.marked)?;
        self.require_same_head(scratch.repo).and(Err(failure))
    }

    fn go_back(&self, repo: &Repo, update: &IndexUpdate) -> Result<()> {
        let lock = IndexLock::take(repo)?;
        if let Some(Commit { id, parent }) = &self.commit {
            move_head(repo, id, parent)?;
        }
        lock.update(
            &update.changes.iter().map(Change::reversed).collect::<Vec<_>>(),
            &update.marked,
        )
    }
}

impl IndexUpdate {
    fn of(scratch: &Scratch, [from, to]: &[String; 2]) -> Result<Self> {
        let (stamp, index) = (stamp(scratch.repo), scratch.copy_of_users_index()?);
        let staged = index.write_tree()?;
        let restaged =
            scratch.merge(from, &staged, to)?.map_err(|paths| conflict("staged changes", paths))?;
        let changes = scratch.changes(&staged, &restaged)?;
        let changed: HashSet<_> = changes.iter().map(|change| &change.path).collect();
        let mut marked = index.special_entries()?.marked;
        marked.retain(|file| changed.contains(&file.path));
        // The user's hidden edit follows a renamed file, so the mark must too.
        if !marked.is_empty() {
            let renames: HashMap<_, _> = scratch
                .renames(&staged, &restaged)?
                .into_iter()
                .map(|[old, new]| (old, new))
                .collect();
            let moved = |file: &Marked| {
                Some(Marked { path: renames.get(&file.path)?.clone(), ..file.clone() })
            };
            marked.extend(marked.iter().filter_map(moved).collect::<Vec<_>>());
        }
        Ok(Self { changes, marked, stamp })
    }
}

fn stamp(repo: &Repo) -> Option<(u64, SystemTime)> {
    let index = repo.git_dir.join("index").metadata().ok()?;
    Some((index.len(), index.modified().ok()?))
}

/// Fails if `HEAD` has moved away from `from` in the meantime.
fn move_head(repo: &Repo, from: &str, to: &str) -> Result<()> {
    repo.git("update-ref -m").arg(REFLOG_NOTE).arg("HEAD").arg(to).arg(from).run()
}

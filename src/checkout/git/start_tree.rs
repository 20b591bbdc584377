//! A task's starting tree: its base commit, and the applied patches of the tasks that it needs.
//!
//! The tree is computed only from the log and the history of the base commit. So every machine that
//! has that commit gets the same tree, and nothing has to be pushed.

use std::collections::{HashMap, HashSet};

use super::{
    command::Git,
    paths::{list_paths, lossy_text, path_of},
    repo::Repo,
    scratch::Scratch,
};
use crate::domain::{
    CommitId, Name, TaskStep,
    error::{Code, Error, Result},
    phrase::{option, phrase},
    request::NO_PROJECT,
};

/// Limits on the search of the base commit's history for a commit that already holds a patch.
const SEARCHED_COMMITS: usize = 100;
const SEARCHED_FILES: usize = 100;

#[derive(Clone)]
pub struct StartTree {
    pub base: CommitId,
    pub project: Name,
    /// In the order in which they were applied.
    pub applied: Vec<Applied>,
}

/// The applied patch of a task that this one needs, directly or indirectly.
#[derive(Clone)]
pub struct Applied {
    pub number: u64,
    pub project: Name,
    pub base: Option<CommitId>,
    /// The commit that was made when the patch was applied, if any.
    pub commit: Option<CommitId>,
    pub patch: Vec<u8>,
    /// The indexes, in `StartTree::applied`, of the patches in this task's own starting tree.
    pub builds_on: Vec<usize>,
}

struct Builder<'a> {
    scratch: &'a Scratch<'a>,
    start: &'a StartTree,
    /// For each patch so far, the tree that it was made against and the tree that it gives.
    /// `None` for a patch that there is no need to merge, such as one to another repository.
    steps: Vec<Option<[String; 2]>>,
    /// A cache of `add`, by base commit, tree and patch index. A chain of tasks needs the same
    /// results many times.
    merged: HashMap<(CommitId, String, usize), String>,
}

impl StartTree {
    /// The tree of a commit, with nothing added.
    pub fn at(base: CommitId) -> Self {
        Self { base, project: Name::trusted(NO_PROJECT), applied: Vec::new() }
    }

    /// The same patches, on another base commit.
    pub(super) fn moved_to(&self, base: CommitId) -> Self {
        Self { base, ..self.clone() }
    }

    pub(super) fn tree(&self, scratch: &Scratch) -> Result<String> {
        if self.applied.is_empty() {
            return scratch.tree_of_base(&self.base);
        }
        let base = scratch.repo.base(&self.base)?;
        let mut builder =
            Builder { scratch, start: self, steps: Vec::new(), merged: HashMap::new() };
        for applied in &self.applied {
            let step = builder.step(&base, applied)?;
            builder.steps.push(step);
        }
        builder.tree(&base, &(0..self.applied.len()).collect::<Vec<_>>())
    }

    /// Refuses work that was done without the patches of the needed tasks, since its own patch
    /// would undo them.
    pub(super) fn require_needs_in(
        &self,
        scratch: &Scratch,
        start: &str,
        work: &str,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        if self.applied.is_empty() {
            return Ok(());
        }
        let base = scratch.repo.base(&self.base)?;
        let (base_tree, head) = (scratch.tree_of(&base)?, scratch.tree_of("HEAD")?);
        let checked_out = scratch.plain_commit(start, Some(&base))?;
        if start == base_tree
            || scratch.repo.is_ancestor(&checked_out, "HEAD")?
            || scratch.merge(&base_tree, &head, start)? == Ok(head)
        {
            return Ok(());
        }
        match scratch.merge(&base_tree, work, start)? {
            Ok(merged) if merged == work => Ok(()),
            // Work that edits a patch's lines also conflicts with that patch. So a conflict is only
            // a warning if the work has changes in every file that the patches changed.
            Err(paths) if untouched(scratch, &base_tree, start, work)?.is_empty() => {
                warnings.push(format!(
                    "the patch rewrites what the tasks that this one needs did to {}",
                    list_paths(&paths)
                ));
                Ok(())
            }
            _ => Err(Error::new(
                Code::WrongBase,
                "this checkout lacks the changes of the tasks that this one needs, so its patch would undo them",
                phrase![
                    "Make one that has them with ",
                    TaskStep::Checkout.on_unnamed_task(),
                    ", and move your changes there."
                ],
            )),
        }
    }

    /// The files that the needed tasks changed, but that are still the base commit's version in
    /// `tree`.
    pub(super) fn missing_from(
        &self,
        scratch: &Scratch,
        start: &str,
        tree: &str,
    ) -> Result<Vec<String>> {
        if self.applied.is_empty() {
            return Ok(Vec::new());
        }
        untouched(scratch, &scratch.tree_of(&scratch.repo.base(&self.base)?)?, start, tree)
    }

    /// The numbers of the needed tasks whose patches are for another repository, and so are left
    /// out.
    pub fn needs_in_other_repositories(&self, repo: &Repo) -> Result<Vec<u64>> {
        let mut numbers = Vec::new();
        for applied in &self.applied {
            if !self.shares_repository(repo, applied)? {
                numbers.push(applied.number);
            }
        }
        Ok(numbers)
    }

    /// Clones of one repository may give their projects different names, but they share history.
    /// If the patch's base commit is gone, its applied commit or the name of a remote must tell.
    fn shares_repository(&self, repo: &Repo, applied: &Applied) -> Result<bool> {
        let shares_history = |commit: &CommitId| {
            Ok(repo.git("merge-base").arg(&**commit).arg(&*self.base).output()?.succeeded())
        };
        match &applied.base {
            _ if applied.project == self.project => Ok(true),
            Some(base) if repo.find_commit(base)?.is_some() => shares_history(base),
            Some(_) if repo.is_called(&applied.project) => Ok(true),
            Some(_) => applied.commit.as_ref().map_or(Ok(false), shares_history),
            None => Ok(false),
        }
    }
}

/// The files that differ between `base` and `start`, but not between `base` and `tree`.
fn untouched(scratch: &Scratch, base: &str, start: &str, tree: &str) -> Result<Vec<String>> {
    let changed: HashSet<_> =
        scratch.changes(base, tree)?.into_iter().map(|change| change.path).collect();
    Ok(scratch
        .changes(base, start)?
        .iter()
        .filter(|it| !changed.contains(&it.path))
        .map(|it| lossy_text(&it.path))
        .collect())
}

impl Builder<'_> {
    fn step(&mut self, our_base: &CommitId, applied: &Applied) -> Result<Option<[String; 2]>> {
        let (repo, number) = (self.scratch.repo, applied.number);
        let their_base = applied.base.as_ref().unwrap_or(our_base);
        if !self.start.shares_repository(repo, applied)? {
            return Ok(None);
        }
        let from = match repo.base(their_base).and_then(|base| self.tree(&base, &applied.builds_on))
        {
            Err(missing) if missing.code == Code::BaseMissing => {
                return self.step_without_base(our_base, applied, missing);
            }
            from => from?,
        };
        let to = self.scratch.patched(&from, &applied.patch)?;
        let to = to.map_err(|why| {
            unbuildable(format!(
                "the patch of task {number} does not apply to its own starting tree ({why})"
            ))
        })?;
        Ok(Some([from, to]))
    }

    /// The step for a patch whose own base commit is gone, as after a squash.
    fn step_without_base(
        &self,
        our_base: &CommitId,
        applied: &Applied,
        missing: Error,
    ) -> Result<Option<[String; 2]>> {
        if let Some(commit) = &applied.commit
            && self.scratch.repo.is_ancestor(commit, our_base)?
        {
            return Ok(None);
        }
        let ends = self.scratch.ends_of(&applied.patch, &self.scratch.tree_of(our_base)?)?;
        ends.map(Some).ok_or_else(|| missing.about(format!("it needs task {}", applied.number)))
    }

    fn tree(&mut self, base: &CommitId, patches: &[usize]) -> Result<String> {
        let mut tree = self.scratch.tree_of(base)?;
        for (count, index) in patches.iter().enumerate() {
            let key = (base.clone(), tree, *index);
            tree = match self.merged.get(&key) {
                Some(known) => known.clone(),
                None => self.add(base, &key.1, *index, &patches[..count])?,
            };
            self.merged.insert(key, tree.clone());
        }
        Ok(tree)
    }

    /// Merges the patch at `index` into `tree`, unless the base commit already has it.
    fn add(&self, base: &CommitId, tree: &str, index: usize, earlier: &[usize]) -> Result<String> {
        let applied = &self.start.applied[index];
        let Some([from, to]) = &self.steps[index] else { return Ok(tree.to_owned()) };
        if let Some(commit) = &applied.commit
            && self.scratch.repo.is_ancestor(commit, base)?
        {
            return Ok(tree.to_owned());
        }
        let paths = match self.scratch.merge(from, tree, to)? {
            Ok(merged) if merged == tree => return Ok(merged),
            // The base commit's history has the patch, and later commits have changed, moved or
            // reverted it.
            _ if self.history_has(base, applied, from, to)? => return Ok(tree.to_owned()),
            Ok(merged) => return Ok(merged),
            Err(paths) => paths,
        };
        let others = earlier.iter().filter(|other| !applied.builds_on.contains(other));
        let mut others: Vec<_> =
            others.map(|other| format!("task {}", self.start.applied[*other].number)).collect();
        others.push("the base commit".to_owned());
        let problem = format!(
            "the patch of task {} conflicts with {}, in {}",
            applied.number,
            others.join(" or "),
            list_paths(&paths)
        );
        Err(unbuildable(problem).with("files", paths))
    }

    /// Whether a commit between the patch's own base commit and `base` holds the patch.
    fn history_has(
        &self,
        base: &CommitId,
        applied: &Applied,
        from: &str,
        to: &str,
    ) -> Result<bool> {
        let Some(their_base) = applied.base.as_ref().filter(|theirs| *theirs != base) else {
            return Ok(false);
        };
        let commits = match self.scratch.repo.find_commit(their_base)? {
            Some(their_base) => format!("{their_base}..{base}"),
            None => base.to_string(),
        };
        // Only a commit that touches one of the patch's files can have introduced it.
        let list = self
            .scratch
            .git("--literal-pathspecs rev-list --reverse --no-commit-header --format=%T");
        let files = self
            .scratch
            .changes(from, to)?
            .into_iter()
            .take(SEARCHED_FILES)
            .map(|change| path_of(&change.path));
        let trees = files.fold(list.arg(commits).arg("--"), Git::arg).line()?;
        for tree in trees.lines().take(SEARCHED_COMMITS) {
            if self.scratch.merge(from, tree, to)?.is_ok_and(|merged| merged == tree) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn unbuildable(problem: String) -> Error {
    Error::new(
        Code::Conflict,
        format!("the task has no starting tree: {problem}"),
        phrase![
            "Its requester should commit what it needs, and replace it by a task that starts from \
             that commit, with ",
            option("supersedes"),
            "."
        ],
    )
}

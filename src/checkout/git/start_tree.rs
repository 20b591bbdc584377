//! A task's starting tree: its base commit, and the applied patches of the tasks that it needs.
//!
//! It is worked out from the log and from the history of the base commit alone, so every machine
//! that has that commit gets the same tree, with nothing pushed.

use std::collections::{HashMap, HashSet};

use super::{
    command::{Git, listed, path_of, shown},
    repo::Repo,
    scratch::Scratch,
};
use crate::domain::{
    CommitId, Name, TaskStep,
    error::{Code, Error, Result},
    phrase::{option, phrase},
    request::NO_PROJECT,
};

/// How many commits are searched for one that brought in a patch which later ones built on.
const SEARCHED_COMMITS: usize = 100;
const SEARCHED_FILES: usize = 100;

pub struct StartTree {
    pub base: CommitId,
    pub project: Name,
    /// In the order in which they were applied.
    pub applied: Vec<Applied>,
}

/// The patch of a task that is needed, directly or not.
pub struct Applied {
    pub number: u64,
    pub project: Name,
    pub base: Option<CommitId>,
    /// The commit that applying it made.
    pub commit: Option<CommitId>,
    pub patch: Vec<u8>,
    /// The places in `StartTree::applied` of the patches in its own starting tree.
    pub builds_on: Vec<usize>,
}

struct Builder<'a> {
    scratch: &'a Scratch<'a>,
    start: &'a StartTree,
    /// For each patch so far, the tree that it was made against and the tree that it gives.
    /// `None` for a patch to another repository.
    steps: Vec<Option<[String; 2]>>,
    /// The tree that one patch makes of a base and a tree. A chain asks for each many times.
    merged: HashMap<(CommitId, String, usize), String>,
}

impl StartTree {
    /// The tree of a commit, with nothing added.
    pub fn at(base: CommitId) -> Self {
        Self { base, project: Name::trusted(NO_PROJECT), applied: Vec::new() }
    }

    pub(super) fn tree(&self, scratch: &Scratch) -> Result<String> {
        let base = scratch.repo.base(&self.base)?;
        let mut builder =
            Builder { scratch, start: self, steps: Vec::new(), merged: HashMap::new() };
        for applied in &self.applied {
            let step = builder.step(&base, applied)?;
            builder.steps.push(step);
        }
        builder.tree(&base, &(0..self.applied.len()).collect::<Vec<_>>())
    }

    /// Refuses work that was done without the needs' patches, since its patch would undo them.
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
            // Work on top of a patch conflicts with it too, and that alone tells nothing.
            Err(paths) if untouched(scratch, &base_tree, start, work)?.is_empty() => {
                warnings.push(format!(
                    "the patch rewrites what the tasks that this one needs did to {}",
                    listed(&paths)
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

    /// The files that the needs changed and that `tree` has as the base has them.
    pub(super) fn lacking_in(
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

    /// The needs whose patches are for another repository, and so are left out.
    pub fn elsewhere(&self, repo: &Repo) -> Result<Vec<u64>> {
        let numbers = self
            .applied
            .iter()
            .map(|applied| Ok((!self.shares_repository(repo, applied)?).then_some(applied.number)));
        numbers.filter_map(Result::transpose).collect()
    }

    /// Clones of one repository may give their projects different names, but they share history.
    fn shares_repository(&self, repo: &Repo, applied: &Applied) -> Result<bool> {
        match &applied.base {
            _ if applied.project == self.project => Ok(true),
            Some(base) => {
                Ok(repo.git("merge-base").arg(&**base).arg(&*self.base).output()?.succeeded())
            }
            None => Ok(false),
        }
    }
}

fn untouched(scratch: &Scratch, base: &str, start: &str, tree: &str) -> Result<Vec<String>> {
    let changed: HashSet<_> =
        scratch.changes(base, tree)?.into_iter().map(|change| change.path).collect();
    Ok(scratch
        .changes(base, start)?
        .iter()
        .filter(|it| !changed.contains(&it.path))
        .map(|it| shown(&it.path))
        .collect())
}

impl Builder<'_> {
    fn step(&mut self, our_base: &CommitId, applied: &Applied) -> Result<Option<[String; 2]>> {
        let (repo, number) = (self.scratch.repo, applied.number);
        let their_base = applied.base.as_ref().unwrap_or(our_base);
        if !self.start.shares_repository(repo, applied)? {
            return Ok(None);
        }
        let their_base = repo
            .base(their_base)
            .map_err(|error| error.about(format!("it needs task {number}")))?;
        let from = self.tree(&their_base, &applied.builds_on)?;
        let to = self.scratch.patched(&from, &applied.patch)?;
        let to = to.map_err(|why| {
            unbuildable(format!(
                "the patch of task {number} does not apply to its own starting tree ({why})"
            ))
        })?;
        Ok(Some([from, to]))
    }

    fn tree(&mut self, base: &CommitId, patches: &[usize]) -> Result<String> {
        let mut tree = self.scratch.tree_of(base)?;
        for (count, place) in patches.iter().enumerate() {
            let key = (base.clone(), tree, *place);
            tree = match self.merged.get(&key) {
                Some(known) => known.clone(),
                None => self.add(base, &key.1, *place, &patches[..count])?,
            };
            self.merged.insert(key, tree.clone());
        }
        Ok(tree)
    }

    /// `tree` with one more patch, where the base lacks it.
    fn add(&self, base: &CommitId, tree: &str, place: usize, earlier: &[usize]) -> Result<String> {
        let applied = &self.start.applied[place];
        let Some([from, to]) = &self.steps[place] else { return Ok(tree.to_owned()) };
        if applied
            .commit
            .as_ref()
            .map(|commit| self.scratch.repo.is_ancestor(commit, base))
            .transpose()?
            == Some(true)
        {
            return Ok(tree.to_owned());
        }
        let paths = match self.scratch.merge(from, tree, to)? {
            Ok(merged) if merged == tree => return Ok(merged),
            // The base had it once, and has since built on it, moved it or taken it out.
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
            listed(&paths)
        );
        Err(unbuildable(problem).with("files", paths))
    }

    /// Whether a commit between the patch's base and ours holds the patch.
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
        // Only a commit that touches one of its files can have brought it in.
        let list = self
            .scratch
            .git("--literal-pathspecs rev-list --reverse --no-commit-header --format=%T");
        let files = self
            .scratch
            .changes(from, to)?
            .into_iter()
            .take(SEARCHED_FILES)
            .map(|change| path_of(&change.path));
        let trees =
            files.fold(list.arg(format!("{their_base}..{base}")).arg("--"), Git::arg).line()?;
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

//! Reading from the log what a task's starting tree is made of.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    git::{Applied, Repo, StartTree},
    workspace::Workspace,
};
use crate::{
    domain::{
        CommitId, Fence, TaskStep,
        error::{Code, Error, Result},
        phrase::phrase,
        start_tree::{self, AppliedPatch},
    },
    engine::ops::task::TaskRecord,
};

impl Workspace<'_> {
    /// The base commit and patches that make up the task's starting tree. `None` for a task with no
    /// repository.
    pub fn start_of(&self, task: &TaskRecord) -> Result<Option<StartTree>> {
        self.start_of_patch(task, None)
    }

    /// What a patch for `task` applies to: the starting tree, on the `base` that the patch names.
    pub(super) fn start_of_patch(
        &self,
        task: &TaskRecord,
        base: Option<&CommitId>,
    ) -> Result<Option<StartTree>> {
        let start = |own| self.start_from(task, base.unwrap_or(own), base.is_none());
        task.base_commit.as_ref().map(start).transpose()
    }

    pub(super) fn required_start(&self, task: &TaskRecord) -> Result<StartTree> {
        self.start_from(task, self.required_base(task)?, true)
    }

    pub(super) fn required_base<'t>(&self, task: &'t TaskRecord) -> Result<&'t CommitId> {
        task.base_commit.as_ref().ok_or_else(|| {
            Error::new(
                Code::NoRepository,
                format!("task {} has no repository", task.number),
                phrase!["Answer it with ", TaskStep::ReplyReady(Fence::None).on(task.number), "."],
            )
        })
    }

    /// `is_tasks_own` is false for a base that a patch names, which no need can move on.
    pub(super) fn start_from(
        &self,
        task: &TaskRecord,
        base: &CommitId,
        is_tasks_own: bool,
    ) -> Result<StartTree> {
        let sources = match task.needs.is_empty() {
            true => Vec::new(),
            false => self.client.sources_of(task.number)?,
        };
        let base =
            if is_tasks_own { start_tree::base_with_needs(base, &sources) } else { base.clone() };
        let has_commits = sources.iter().any(|source| source.commit.is_some());
        let wanted = match has_commits.then(|| self.repo().ok().flatten()).flatten() {
            Some(repo) => patches_to_merge(&repo, &base, &sources)?,
            None => (0..sources.len()).collect(),
        };
        let places: BTreeMap<_, _> = wanted.iter().zip(0..).collect();
        let mut start = StartTree { base, project: task.project.clone(), applied: Vec::new() };
        for index in &wanted {
            let AppliedPatch { number, project, base_commit, commit, patch, .. } = &sources[*index];
            start.applied.push(Applied {
                number: *number,
                project: project.clone(),
                base: patch.base_commit.clone().or_else(|| base_commit.clone()),
                commit: commit.clone(),
                patch: self.patch_bytes(*number, patch)?.0,
                builds_on: start_tree::all_built_on(&sources, *index)
                    .iter()
                    .filter_map(|index| places.get(index).copied())
                    .collect(),
            });
        }
        Ok(start)
    }
}

/// The indexes of the `sources` whose commits `base` lacks, and of those that are needed to rebuild their
/// own starting trees. Along a line of committed tasks there are none, so a long line costs no more than
/// a short one.
fn patches_to_merge(
    repo: &Repo,
    base: &CommitId,
    sources: &[AppliedPatch],
) -> Result<BTreeSet<usize>> {
    let missing_from = |base: &CommitId, mut indexes: Vec<usize>| {
        let commits: Vec<_> =
            indexes.iter().filter_map(|it| sources[*it].commit.as_ref()).collect();
        let contained = repo.contained(base, &commits)?;
        indexes.retain(|it| sources[*it].commit.as_ref().is_none_or(|it| !contained.contains(it)));
        Ok::<_, Error>(indexes)
    };
    let mut todo = missing_from(base, (0..sources.len()).collect())?;
    let mut wanted = BTreeSet::from_iter(todo.iter().copied());
    while let Some(index) = todo.pop() {
        let AppliedPatch { base_commit, patch, .. } = &sources[index];
        let others =
            start_tree::all_built_on(sources, index).into_iter().filter(|it| !wanted.contains(it));
        let own_base = patch.base_commit.as_ref().or(base_commit.as_ref()).unwrap_or(base);
        let more = missing_from(own_base, others.collect())?;
        wanted.extend(&more);
        todo.extend(more);
    }
    Ok(wanted)
}

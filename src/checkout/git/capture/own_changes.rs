//! Separating the worker's changes from those of the commits that it has pulled.

use super::foreign_commits::ForeignCommits;
use crate::{
    checkout::git::{repo::Repo, scratch::Scratch, start_tree::StartTree},
    domain::{
        CommitId,
        error::{Code, Error, Result},
        phrase::{option, phrase},
    },
};

/// The starting tree, and what it would be with the foreign commits.
pub struct Upstream {
    /// The starting trees that a delivery can have, the task's own first.
    starts: Vec<(StartTree, String)>,
    /// What the working tree would hold if the worker had changed nothing.
    pub tree: String,
}

/// The worker's changes alone, as two trees.
pub struct OwnChanges {
    pub base: CommitId,
    pub from: String,
    pub to: String,
}

impl Upstream {
    /// `start_tree` is the tree of `start`. Returns `None` if the foreign commits conflict with it or
    /// with each other.
    pub fn new(
        scratch: &Scratch,
        start: &StartTree,
        start_tree: &str,
        foreign: &ForeignCommits,
    ) -> Result<Option<Self>> {
        let (repo, mut starts) = (scratch.repo, vec![(start.clone(), start_tree.to_owned())]);
        let mut steps = Vec::new();
        match &foreign.tips[..] {
            [tip] if has_changes_of(scratch, tip, &start.base)? => {
                let later = start.moved_to(tip.clone());
                match later.tree(scratch) {
                    Err(error) if error.code == Code::Conflict => return Ok(None),
                    tree => starts.push((later, tree?)),
                }
            }
            tips => {
                for (count, tip) in tips.iter().enumerate() {
                    let fork = repo.git("merge-base").args([&**tip, &start.base]);
                    let fork = fork.args(tips[..count].iter().map(|it| &**it)).maybe_line()?;
                    let Some(fork) = fork else { return Ok(None) };
                    steps.push((fork, tip));
                }
            }
        }
        steps.extend(foreign.among_own.iter().map(|commit| (format!("{commit}^"), commit)));
        let mut tree = starts[starts.len() - 1].1.clone();
        for (before, after) in steps {
            match scratch.merge(&scratch.tree_of(&before)?, &tree, &scratch.tree_of(after)?)? {
                Ok(merged) => tree = merged,
                Err(_) => return Ok(None),
            }
        }
        Ok(Some(Self { starts, tree }))
    }

    /// The starting tree that is nearest to the working tree.
    pub fn latest_start(&self) -> &(StartTree, String) {
        &self.starts[self.starts.len() - 1]
    }

    /// Moves the difference between `self.tree` and `work` onto the first starting tree that takes it.
    pub fn own_changes(&self, scratch: &Scratch, work: &str) -> Result<Option<OwnChanges>> {
        for (start, from) in &self.starts {
            let Ok(to) = scratch.merge(&self.tree, from, work)? else { continue };
            // Undoing a foreign change merges cleanly and then does nothing. So the result counts only
            // if it gives the worker's files again when the foreign commits are added.
            if scratch.merge(from, &self.tree, &to)?.as_deref() == Ok(work) {
                return Ok(Some(OwnChanges { base: start.base.clone(), from: from.clone(), to }));
            }
        }
        Ok(None)
    }
}

/// Fails unless `HEAD` has the base commit, or a squash of it from upstream. Otherwise the patch would
/// also undo every change that the base commit has and `HEAD` lacks.
pub fn require_base_in_head(
    scratch: &Scratch,
    base: &CommitId,
    foreign: &ForeignCommits,
) -> Result<()> {
    let repo = scratch.repo;
    let tip = if let [tip] = &foreign.tips[..] { Some(tip) } else { None };
    if repo.is_ancestor(base, "HEAD")?
        || tip.map_or(Ok(false), |it| has_changes_of(scratch, it, base))?
    {
        return Ok(());
    }
    let is_cut_off = repo.is_shallow() && fork_point(repo, base, "HEAD")?.is_none();
    if let Some(fetch) = repo.fetch_command(base).filter(|_| is_cut_off) {
        let message = format!(
            "this shallow clone lacks the history between HEAD and the task's base commit {base}"
        );
        return Err(Error::new(
            Code::WrongBase,
            message,
            format!("Get it with `{fetch}`, and submit again."),
        ));
    }
    // With `--onto`, the foreign commits stay behind, where a plain rebase would copy them.
    let onto = tip.map_or_else(|| base.to_string(), |tip| format!("--onto {base} {tip}"));
    Err(Error::new(
        Code::WrongBase,
        format!("HEAD does not descend from the task's base commit {base}"),
        format!(
            "Move your work onto it, as with `git rebase --autostash {onto}`, and submit again."
        ),
    ))
}

pub fn inseparable(base: &CommitId) -> Error {
    Error::new(
        Code::WrongBase,
        format!(
            "your changes depend on other people's commits that you merged, and none of those \
             commits has the task's base commit {base} and all the others"
        ),
        phrase![
            "Make your changes again on the base commit, or send a diff against it with ",
            option("patch-file"),
            "."
        ],
    )
}

/// Whether `later` descends from `base`, or has its changes under another id, as after a squash.
fn has_changes_of(scratch: &Scratch, later: &str, base: &str) -> Result<bool> {
    /// How many commits after the fork are tried, since later ones may have changed the same lines.
    const SEARCHED_COMMITS: usize = 100;
    if scratch.repo.is_ancestor(base, later)? {
        return Ok(true);
    }
    let Some(fork) = fork_point(scratch.repo, base, later)? else { return Ok(false) };
    let list = scratch.git("rev-list --reverse --first-parent --no-commit-header --format=%T");
    let trees = list.args([later, "--not", &fork, "--"]).line()?;
    let (fork, base) = (scratch.tree_of(&fork)?, scratch.tree_of(base)?);
    for tree in trees.lines().next_back().into_iter().chain(trees.lines().take(SEARCHED_COMMITS)) {
        if scratch.merge(&fork, tree, &base)?.as_deref() == Ok(tree) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn fork_point(repo: &Repo, one: &str, other: &str) -> Result<Option<String>> {
    repo.git("merge-base").args([one, other]).maybe_line()
}

//! Finding the commits between the base and `HEAD` that are not the worker's.

use std::collections::{BTreeSet, HashSet};

use super::options::CaptureOptions;
use crate::{
    checkout::git::{
        reflog::{REFLOG, Reflog, ReflogEntry},
        repo::Repo,
        scratch::{PLAIN_EMAIL, Scratch},
        trailers,
    },
    domain::{CommitId, error::Result},
};

/// How many of the branch's positions that `HEAD` lacks are compared with the working tree.
const COMPARED_POSITIONS: usize = 5;

#[derive(Default)]
pub struct ForeignCommits {
    /// The newest commits that are foreign together with all their ancestors.
    pub tips: Vec<CommitId>,
    /// Applied commits that were made on top of the worker's own, oldest first.
    pub among_own: Vec<CommitId>,
    pub count: usize,
    /// The addresses of other people who wrote commits that count as the worker's.
    pub other_authors: Vec<String>,
    /// Any other commits that count as the worker's, although this checkout did not make them.
    pub made_elsewhere: Vec<String>,
}

/// The commits that `HEAD` has and the base lacks, children before their parents.
#[derive(Default)]
pub struct History {
    commits: Vec<Commit>,
    /// The commits that the task's branch has elsewhere.
    upstream: HashSet<CommitId>,
    applied: HashSet<CommitId>,
    made_here: HashSet<CommitId>,
    has_reflog: bool,
    own_addresses: HashSet<String>,
    /// The refs and commits at which the task's branch has been seen elsewhere.
    upstream_tips: Vec<String>,
}

struct Commit {
    id: CommitId,
    parents: Vec<CommitId>,
    author: String,
    /// The task that its trailer names, or nothing.
    task: String,
}

impl History {
    pub fn read(repo: &Repo, base: &CommitId, options: &CaptureOptions) -> Result<Self> {
        let commits = Commit::list(repo, "HEAD", &[base])?;
        let upstream_tips = upstream_tips(repo, options.branch)?;
        let mut history = Self { commits, upstream_tips, ..Self::default() };
        if history.commits.is_empty() {
            return Ok(history);
        }
        let reflog = Reflog::read(repo.git(REFLOG), "HEAD")?;
        history.has_reflog = !reflog.0.is_empty();
        history.made_here = reflog.made().map(|entry| entry.commit.clone()).collect();
        history.upstream = history.reachable_from(repo, base, &history.upstream_tips)?;
        // A launched agent works with a detached `HEAD`. What it merges from the local branch is
        // other people's, unless it has put commits of its own there.
        if let Some(branch) = options.branch.filter(|_| options.is_launched && repo.is_linked()) {
            let local = history.reachable_from(repo, base, &[format!("refs/heads/{branch}")])?;
            if local.is_disjoint(&history.made_here) && repo.branch()?.as_deref() != Some(branch) {
                history.upstream.extend(local);
            }
        }
        for Commit { id, task, .. } in &history.commits {
            if !task.is_empty() && !history.upstream.contains(id) && (options.is_applied)(task, id)?
            {
                history.applied.insert(id.clone());
            }
        }
        let identity = repo.git("var GIT_AUTHOR_IDENT").output()?.stdout;
        let identity = String::from_utf8_lossy(&identity);
        // An agent may commit under an identity of its own.
        let committed = reflog.made().filter(|entry| entry.command() == "commit");
        let addresses = committed.map(|it| &*it.author).chain(identity.split(['<', '>']).nth(1));
        history.own_addresses = addresses.map(str::to_owned).collect();
        Ok(history)
    }

    /// Adds the branch's commits whose changes are in the tree `work` although `HEAD` lacks them, as
    /// after `git pull --squash` or `git reset --soft`.
    pub fn add_squashed(&mut self, scratch: &Scratch, base: &CommitId, work: &str) -> Result<()> {
        let repo = scratch.repo;
        if self.upstream_tips.is_empty() {
            return Ok(());
        }
        let input = format!("{}\n^HEAD\n", self.upstream_tips.join("\n"));
        let unmerged = "rev-list --topo-order --ignore-missing --stdin";
        let unmerged = repo.git(unmerged).input(input.as_bytes()).line()?;
        let positions: HashSet<_> = self.upstream_tips.iter().map(String::as_str).collect();
        let is_position = |(at, id): &(usize, &str)| *at == 0 || positions.contains(id);
        for (_, tip) in unmerged.lines().enumerate().filter(is_position).take(COMPARED_POSITIONS) {
            let Some(fork) = repo.git("merge-base HEAD").arg(tip).maybe_line()? else { continue };
            let (from, to) = (scratch.tree_of(&fork)?, scratch.tree_of(tip)?);
            if from != to
                && repo.is_ancestor(base, tip)?
                && scratch.merge(&from, work, &to)?.as_deref() == Ok(work)
            {
                let squashed = Commit::list(repo, tip, &[base, "HEAD"])?;
                self.upstream.extend(squashed.iter().map(|commit| commit.id.clone()));
                self.commits.splice(..0, squashed);
                break;
            }
        }
        Ok(())
    }

    /// An applied commit's ancestors are on the requester's branch, so they are foreign too. With
    /// `spares_own`, that does not hold if one of them was made in this checkout.
    pub fn foreign(&self, spares_own: bool) -> ForeignCommits {
        let mut above_own = HashSet::new();
        for Commit { id, parents, .. } in self.commits.iter().rev().filter(|_| spares_own) {
            let is_own = self.made_here.contains(id) && !self.upstream.contains(id);
            if is_own || parents.iter().any(|parent| above_own.contains(parent)) {
                above_own.insert(id);
            }
        }
        let (mut foreign, mut below_tip) = (ForeignCommits::default(), HashSet::new());
        let mut other_authors = BTreeSet::new();
        for Commit { id, parents, author, .. } in &self.commits {
            let is_tip =
                self.upstream.contains(id) || self.applied.contains(id) && !above_own.contains(id);
            if is_tip || below_tip.contains(id) {
                foreign.tips.extend((!below_tip.contains(id)).then(|| id.clone()));
                below_tip.extend(parents);
            } else if self.applied.contains(id) {
                foreign.among_own.insert(0, id.clone());
            } else {
                let has_own_changes = parents.len() < 2 && author != PLAIN_EMAIL;
                if has_own_changes && !self.own_addresses.contains(author) {
                    other_authors.insert(author);
                } else if has_own_changes && self.has_reflog && !self.made_here.contains(id) {
                    foreign.made_elsewhere.push(format!("{id:.12}"));
                }
                continue;
            }
            foreign.count += 1;
        }
        ForeignCommits { other_authors: other_authors.into_iter().cloned().collect(), ..foreign }
    }

    /// Those of the commits that any of `tips` has.
    fn reachable_from(
        &self,
        repo: &Repo,
        base: &CommitId,
        tips: &[String],
    ) -> Result<HashSet<CommitId>> {
        let excluded: String = tips.iter().map(|tip| format!("^{tip}\n")).collect();
        let input = format!("HEAD\n^{base}\n{excluded}");
        let others =
            repo.git("rev-list --ignore-missing --stdin").input(input.as_bytes()).line()?;
        let others: HashSet<_> = others.lines().collect();
        Ok(self
            .commits
            .iter()
            .map(|it| &it.id)
            .filter(|id| !others.contains(&***id))
            .cloned()
            .collect())
    }
}

impl Commit {
    /// The commits that `tip` has and `others` lack, children before their parents.
    fn list(repo: &Repo, tip: &str, others: &[&str]) -> Result<Vec<Self>> {
        let format = format!(
            "--format=%H %P%x00%ae%x00%(trailers:key={},valueonly,separator=%x20)",
            trailers::TASK
        );
        let list = repo.git("rev-list --topo-order --no-commit-header").arg(format);
        let commits = list.args([tip, "--not"]).args(others).arg("--").line()?;
        Ok(commits.lines().filter_map(Self::parse).collect())
    }

    fn parse(line: &str) -> Option<Self> {
        let [ids, author, task] = line.split('\0').collect::<Vec<_>>()[..] else { return None };
        let mut ids = ids.split_whitespace().map(CommitId::trusted);
        Some(Self {
            id: ids.next()?,
            parents: ids.collect(),
            author: author.into(),
            task: task.into(),
        })
    }
}

/// Every position at which a remote has been seen to have the branch.
///
/// Earlier positions count, because a commit that was pulled stays foreign after a forced push drops
/// it. What was pushed from here to a remote that the branch does not track, such as the worker's
/// fork, is still the worker's.
fn upstream_tips(repo: &Repo, branch: Option<&str>) -> Result<Vec<String>> {
    if repo.config.main_remote().is_none() {
        return Ok(Vec::new());
    }
    let branch = branch.unwrap_or("HEAD");
    let tracked =
        repo.git("for-each-ref --format=%(upstream)").arg(format!("refs/heads/{branch}")).line()?;
    let tracked = match tracked.starts_with("refs/remotes/") && !tracked.contains('\n') {
        true => tracked,
        false => format!("refs/remotes/origin/{branch}"),
    };
    let remotes =
        repo.config.each("remote", "url").map(|(name, _)| format!("refs/remotes/{name}/{branch}"));
    let mut tips = Vec::new();
    for name in remotes.chain([tracked.clone()]).collect::<BTreeSet<_>>() {
        let is_push = |entry: &ReflogEntry| entry.action == "update by push";
        let Reflog(entries) = Reflog::read(repo.git(REFLOG), &name)?;
        if name == tracked || !entries.first().is_some_and(is_push) {
            tips.push(name);
        }
        tips.extend(entries.iter().filter(|it| !is_push(it)).map(|entry| entry.commit.to_string()));
    }
    Ok(tips)
}

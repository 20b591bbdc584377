//! Finding the commits between the base and `HEAD` that are not the worker's.

use std::collections::{BTreeSet, HashSet};

use super::options::CaptureOptions;
use crate::{
    checkout::git::{repo::Repo, scratch::PLAIN_EMAIL, trailers},
    domain::{CommitId, error::Result},
};

/// How many earlier positions of a ref are read.
const REFLOG_ENTRIES: &str = "-n1000";

#[derive(Default)]
pub struct ForeignCommits {
    /// The newest commits that are foreign together with all their ancestors.
    pub tips: Vec<CommitId>,
    /// Applied commits that were made on top of the worker's own, oldest first.
    pub among_own: Vec<CommitId>,
    pub count: usize,
    /// The addresses of other people who wrote commits that count as the worker's.
    pub other_authors: Vec<String>,
}

/// The commits that `HEAD` has and the base lacks, children before their parents.
pub struct History {
    commits: Vec<Commit>,
    /// The commits that the task's branch has elsewhere.
    upstream: HashSet<CommitId>,
    applied: HashSet<CommitId>,
    made_here: HashSet<CommitId>,
    own_address: String,
}

struct Commit {
    id: CommitId,
    parents: Vec<CommitId>,
    author: String,
    /// The task that its trailer names, or nothing.
    task: String,
}

/// A position that a ref has had, and git's note of how it got there.
pub struct ReflogEntry {
    pub commit: CommitId,
    pub action: String,
}

impl History {
    pub fn read(repo: &Repo, base: &CommitId, options: &CaptureOptions) -> Result<Self> {
        let format = format!(
            "--format=%H %P%x00%ae%x00%(trailers:key={},valueonly,separator=%x20)",
            trailers::TASK
        );
        let list = repo.git("rev-list --topo-order --no-commit-header").arg(format);
        let commits = list.args(["HEAD", "--not", base, "--"]).line()?;
        let commits: Vec<_> = commits.lines().filter_map(Commit::parse).collect();
        let (upstream, applied, made_here, own_address) = Default::default();
        let mut history = Self { commits, upstream, applied, made_here, own_address };
        if history.commits.is_empty() {
            return Ok(history);
        }
        let made = reflog(repo, "HEAD")?.into_iter().filter(ReflogEntry::made_commit);
        history.made_here = made.map(|entry| entry.commit).collect();
        history.upstream =
            history.reachable_from(repo, base, &upstream_tips(repo, options.branch)?)?;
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
        history.own_address = identity.split(['<', '>']).nth(1).unwrap_or_default().to_owned();
        Ok(history)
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
                let is_known = [&*self.own_address, PLAIN_EMAIL].contains(&&**author);
                other_authors.extend((!is_known && !self.made_here.contains(id)).then_some(author));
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

impl ReflogEntry {
    /// Whether the commit was made by this action, and not only moved to.
    pub fn made_commit(&self) -> bool {
        let action = self.action.split(": ").next().unwrap_or_default();
        let steps = ["(pick)", "(continue)", "(reword)", "(edit)", "(squash)", "(fixup)"];
        ["commit", "cherry-pick", "revert", "am"]
            .iter()
            .any(|it| action.split(' ').next() == Some(it))
            || steps.iter().any(|step| action.ends_with(step))
    }
}

/// A ref's positions, newest first. It has none if reflogs are turned off.
pub fn reflog(repo: &Repo, name: &str) -> Result<Vec<ReflogEntry>> {
    let log = repo.git("log --walk-reflogs --no-show-signature --format=%H%x20%gs");
    let listed = log.args([REFLOG_ENTRIES, name, "--"]).output()?.stdout;
    let entry = |line: &str| {
        let (commit, action) = line.split_once(' ')?;
        Some(ReflogEntry { commit: CommitId::trusted(commit), action: action.to_owned() })
    };
    Ok(String::from_utf8_lossy(&listed).lines().filter_map(entry).collect())
}

/// Every position at which a remote has been seen to have the branch.
///
/// Earlier positions count, because a commit that was pulled stays foreign after a forced push drops
/// it. What was pushed from here to a remote that the branch does not track, such as the worker's
/// fork, is still the worker's.
fn upstream_tips(repo: &Repo, branch: Option<&str>) -> Result<Vec<String>> {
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
        let entries = reflog(repo, &name)?;
        if name == tracked || !entries.first().is_some_and(is_push) {
            tips.push(name);
        }
        tips.extend(entries.iter().filter(|it| !is_push(it)).map(|entry| entry.commit.to_string()));
    }
    Ok(tips)
}

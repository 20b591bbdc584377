//! Fetching from a remote, and pushing to it.

use std::time::Duration;

use super::{command::Output, repo::Repo};
use crate::{
    domain::{
        CommitId,
        error::{Code, Error, Result},
        excerpt,
    },
    process::interrupt,
};

const TIME_LIMIT: Duration = Duration::from_secs(10 * 60);
const FETCH: &str = "fetch --quiet --no-tags --no-recurse-submodules --no-write-fetch-head --";
/// Two fetches in one repository can race for a ref. The loser finds it up to date the next time.
const FETCH_TRIES: usize = 3;

/// One of a repository's remotes.
pub struct Remote<'a> {
    repo: &'a Repo,
    pub name: String,
}

impl Repo {
    pub fn remote(&self, name: &str) -> Result<Remote<'_>> {
        if self.config.get(&format!("remote.{name}.url")).is_none() {
            let message = format!("{} has no remote called {}", self.top.display(), excerpt(name));
            let hint = "Add it with `git remote add`, or change [land] remote in batonlog.toml.";
            return Err(Error::new(Code::NotFound, message, hint));
        }
        Ok(Remote { repo: self, name: name.to_owned() })
    }

    /// The remote that `branch` tracks, or else the main one.
    pub fn remote_of(&self, branch: Option<&str>) -> Option<Remote<'_>> {
        let tracked = branch.and_then(|branch| self.config.get(&format!("branch.{branch}.remote")));
        let names = tracked.into_iter().chain(self.config.main_remote());
        names.filter_map(|name| self.remote(name).ok()).next()
    }
}

impl Remote<'_> {
    /// Fetches a branch, and returns its tip. `None` if the remote has no such branch.
    pub fn fetch_branch(&self, branch: &str) -> Result<Option<CommitId>> {
        let tracking = format!("refs/remotes/{}/{branch}", self.name);
        let fetched = self.fetch(&format!("+refs/heads/{branch}:{tracking}"))?;
        if fetched.stderr.contains("couldn't find remote ref") {
            return Ok(None);
        }
        self.checked("fetch from", fetched).and_then(|()| self.repo.resolve(&tracking))
    }

    /// Fetches a commit by its id, if the remote gives it out.
    pub fn try_to_fetch(&self, commit: &CommitId) -> Result<()> {
        self.fetch(commit).map(drop)
    }

    /// Pushes without force, and without the checkout's hooks. It stops once `is_wanted` is
    /// false. After an error, the remote may have the commit all the same.
    pub fn push(
        &self,
        commit: &CommitId,
        branch: &str,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<()> {
        let push = self.repo.git("push --quiet --no-follow-tags --recurse-submodules=no --");
        let push = push.arg(&self.name).arg(format!("{commit}:refs/heads/{branch}"));
        self.checked("push to", push.output_within(TIME_LIMIT, is_wanted)?)
    }

    /// Whether any of its branches had `commit` when they were last fetched.
    pub fn is_known_to_have(&self, commit: &CommitId) -> Result<bool> {
        let unpushed = self.repo.git("rev-list -n1").arg(&**commit).arg("--not");
        Ok(unpushed.arg(format!("--remotes={}", self.name)).arg("--").line()?.is_empty())
    }

    fn fetch(&self, refspec: &str) -> Result<Output> {
        let mut tries = 1;
        loop {
            let fetch = self.repo.git(FETCH).args([&self.name, refspec]);
            let fetched = fetch.output_within(TIME_LIMIT, &|| true)?;
            interrupt::check()?;
            let has_raced =
                ["cannot lock ref", "unable to update local ref", "incorrect old value"];
            if tries == FETCH_TRIES || !has_raced.iter().any(|it| fetched.stderr.contains(it)) {
                return Ok(fetched);
            }
            tries += 1;
        }
    }

    fn checked(&self, doing: &str, output: Output) -> Result<()> {
        if output.succeeded() {
            return Ok(());
        }
        let said = output.stderr.lines().filter(|line| !line.starts_with("hint:"));
        let said: Vec<_> = said.flat_map(str::split_whitespace).collect();
        let message = format!("git could not {doing} {}: {}", self.name, said.join(" "));
        Err(Error::new(
            Code::GitFailed,
            message,
            "Fix what git reports, and run the command again.",
        ))
    }
}

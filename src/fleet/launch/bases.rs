//! Getting the base commit of a task that this repository lacks, or else telling its requester.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use super::{launcher::Launcher, worktree::Worktrees};
use crate::{
    checkout::git::{Remote, Repo, StartTree},
    client::Client,
    domain::{
        Agent, CommitId,
        error::{Code, Error, Result},
        setback::{Obstacle, ObstacleKind},
    },
    engine::ops::{
        Caller,
        task::{NoteObstacle, TaskRecord},
    },
};

const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const MOST_REMEMBERED: usize = 10_000;

pub struct Bases<'a> {
    client: &'a Client,
    agent: &'a Agent,
    repo: &'a Repo,
    /// The remote that `[land]` names.
    remote: Option<Remote<'a>>,
    /// Whether to fetch from a branch's own remote, if the project names none.
    fetches: bool,
    /// For each commit that a fetch did not bring: when that was, and how long to wait for the next.
    unfetched: HashMap<CommitId, (Instant, Duration)>,
}

impl<'a> Bases<'a> {
    pub fn new(launcher: &'a Launcher, worktrees: &'a Worktrees) -> Self {
        let (Launcher { client, agent, project, .. }, repo) = (launcher, &worktrees.repo);
        // A clone that calls its remote by another name is treated as if `--fetch` had been given.
        let named = project.settings.land.remote.as_ref();
        let (remote, fetches) =
            (named.and_then(|name| repo.remote(name).ok()), worktrees.fetches || named.is_some());
        Self { client, agent, repo, remote, fetches, unfetched: HashMap::new() }
    }

    /// Fails if the task's starting tree cannot be built here. If that is for lack of a commit, the log
    /// is told, unless it has been told already.
    pub fn require(
        &mut self,
        task: &TaskRecord,
        start_of: impl Fn() -> Result<StartTree>,
    ) -> Result<()> {
        let start = start_of()?;
        let missing = match self.repo.check_start(&start) {
            Err(missing) if missing.code == Code::BaseMissing => missing,
            checked => return checked,
        };
        let why = match self.fetch(task, &start.base) {
            Ok(true) => match self.repo.check_start(&start_of()?) {
                Err(missing) if missing.code == Code::BaseMissing => {
                    " A fetch did not bring it.".to_owned()
                }
                checked => return checked,
            },
            Ok(false) if self.fetches => String::new(),
            Ok(false) => " It does not fetch, because it was started without --fetch.".to_owned(),
            Err(error) if error.code == Code::Interrupted => return Err(error),
            Err(error) => format!(" {error}."),
        };
        self.tell_requester(task, start.base, &missing, &why);
        Err(missing)
    }

    /// Returns whether it has fetched.
    fn fetch(&mut self, task: &TaskRecord, base: &CommitId) -> Result<bool> {
        let own = self.repo.remote_of(task.branch.as_deref()).filter(|_| self.fetches);
        let Some(remote) = self.remote.as_ref().or(own.as_ref()) else { return Ok(false) };
        let pause = match self.unfetched.get(base) {
            Some((at, pause)) if at.elapsed() < *pause => return Ok(false),
            Some((_, pause)) => (*pause * 2).min(LONGEST_PAUSE),
            None => FIRST_PAUSE,
        };
        if self.unfetched.len() >= MOST_REMEMBERED {
            self.unfetched.clear();
        }
        self.unfetched.insert(base.clone(), (Instant::now(), pause));
        if let Some(branch) = &task.branch {
            self.repo.check_branch_name(branch).and_then(|()| remote.fetch_branch(branch))?;
        }
        if self.repo.find_commit(base)?.is_none() {
            remote.try_to_fetch(base)?;
        }
        Ok(true)
    }

    fn tell_requester(&self, task: &TaskRecord, base: CommitId, missing: &Error, why: &str) {
        let note = format!(
            "{} works in a checkout called {}, and cannot get the task's base commit {base:.12} there.{why} If that is \
             the right repository, push the commit, or move the task to one that has been pushed.\n\n{missing}",
            self.agent,
            self.repo.name()
        );
        let obstacle = Obstacle::new(ObstacleKind::BaseUnavailable, Some(base));
        if task.base_commit.is_none()
            || task.progress.obstacle.as_ref().is_some_and(|it| it.fact == obstacle)
        {
            return;
        }
        let note =
            String::from_utf8_lossy(&self.client.location().credentials().mask(note.as_bytes()))
                .into_owned();
        let op = NoteObstacle {
            task: task.number.to_string(),
            delivery: None,
            obstacle,
            note,
            files: Vec::new(),
        };
        // The task may have moved on meanwhile, and an older hub does not have this operation.
        let _ = self.client.write(&Caller::new(self.agent.clone(), None), &op);
    }
}

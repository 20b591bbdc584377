//! A lander's settings, and the small steps that all its work shares.

use std::{cell::Cell, collections::HashSet};

use super::{
    notify::notify,
    outcome::{Fate, Outcome},
};
use crate::{
    checkout::{
        ScriptOptions, ScriptRunner, Workspace,
        git::{Remote, Repo},
        project::{Project, Protected},
    },
    client::Client,
    domain::{
        Agent, CommitId, EventId, Name,
        error::{Code, Error, Result},
        request::NO_PROJECT,
        setback::{Obstacle, summary_of},
    },
    engine::ops::{
        Caller, WriteOp,
        land::{NoteChecking, ReadQueue},
        task::{NoteObstacle, TaskRecord},
    },
    fleet::vetting::Vetting,
};

/// What the user has asked of a lander.
pub struct LandOptions<'a> {
    pub agent: Agent,
    /// The requesters whose tasks it lands, besides its own.
    pub accept_from: Vec<Agent>,
    /// The default is the project file's, or else the repository's name.
    pub project: Option<Name>,
    /// The default is the branch that is checked out.
    pub branch: Option<Name>,
    pub lease_ms: i64,
    pub scripts: &'a ScriptOptions<'a>,
    /// Receives each outcome as it happens.
    pub report: &'a dyn Fn(Outcome),
}

pub struct Lander<'a> {
    pub(super) workspace: Workspace<'a>,
    pub(super) repo: &'a Repo,
    pub(super) runner: ScriptRunner<'a>,
    pub(super) protected: Protected<'a>,
    pub(super) remote: Option<Remote<'a>>,
    pub vetting: Vetting<'a>,
    pub wanted: ReadQueue,
    /// The deliveries that their requester has named, and that therefore need not wait for a person.
    pub(super) let_through: HashSet<EventId>,
    pub(super) lease_ms: i64,
    /// Whether the log says that this lander is checking something.
    is_checking: Cell<bool>,
    report: &'a dyn Fn(Outcome),
}

impl<'a> Lander<'a> {
    pub fn new(
        client: &'a Client,
        repo: &'a Repo,
        project: &'a Project,
        options: LandOptions<'a>,
    ) -> Result<Self> {
        let LandOptions { agent, accept_from, project: name, branch, lease_ms, scripts, report } =
            options;
        let branch = branch.map_or_else(|| current_branch(repo), Ok)?;
        repo.check_branch_name(&branch)?;
        let name =
            name.or_else(|| project.settings.project.clone()).or_else(|| repo.name().parse().ok());
        let land = &project.settings.land;
        Ok(Self {
            workspace: Workspace { client, dir: Some(repo.top.clone()), project: Some(project) },
            repo,
            runner: ScriptRunner::new(client, project.clone(), scripts),
            protected: Protected::of(project, repo),
            remote: land.remote.as_ref().map(|name| repo.remote(name)).transpose()?,
            vetting: Vetting::new(client, project)?,
            wanted: ReadQueue {
                agent,
                project: name.unwrap_or_else(|| Name::trusted(NO_PROJECT)),
                branch,
                from_agent: accept_from,
                only: Vec::new(),
                among: None,
                except: Vec::new(),
                // Twice the batch, so that it is still full after some have been passed over.
                limit: Some(2 * land.batch.0 as usize),
            },
            let_through: HashSet::new(),
            lease_ms,
            is_checking: Cell::new(false),
            report,
        })
    }

    pub(super) fn client(&self) -> &'a Client {
        self.workspace.client
    }

    pub(super) fn project(&self) -> &Project {
        &self.runner.project
    }

    pub(super) fn branch(&self) -> &Name {
        &self.wanted.branch
    }

    /// The branch's newest commit. With a remote, that is fetched. A branch that the remote lacks starts
    /// from the local one.
    pub fn find_tip(&self) -> Result<Option<CommitId>> {
        let branch = self.branch();
        let fetched = self.remote.as_ref().map(|remote| remote.fetch_branch(branch)).transpose()?;
        fetched.flatten().map_or_else(|| self.repo.local_tip(branch), |tip| Ok(Some(tip)))
    }

    pub(super) fn tip(&self) -> Result<CommitId> {
        let branch = self.branch();
        self.find_tip()?.ok_or_else(|| {
            let message = format!("{} has no branch {branch}", self.repo.top.display());
            Error::new(
                Code::NotFound,
                message,
                "Make it with `git branch`, or name another with --branch.",
            )
        })
    }

    pub(super) fn caller(&self) -> Caller {
        Caller::new(self.wanted.agent.clone(), None)
    }

    pub(super) fn write<O: WriteOp>(&self, op: &O) -> Result<O::Reply> {
        Ok(self.client().keep_warnings(self.client().write(&self.caller(), op)?))
    }

    pub(super) fn tell(&self, progress: &str) {
        (self.runner.options.tell)(progress);
    }

    /// Says in the log which deliveries are being checked now, or that none are any more. Nothing rests on
    /// that, so a failure to say it is ignored.
    pub(super) fn note_checking(&self, tasks: &[u64]) {
        if self.is_checking.replace(!tasks.is_empty()) || !tasks.is_empty() {
            let (project, branch) = (self.wanted.project.clone(), self.branch().clone());
            let _ = self.write(&NoteChecking { project, branch, tasks: tasks.to_vec() });
        }
    }

    /// Says in the log why a delivery waits. The first paragraph of `note` is its summary.
    pub(super) fn hold(
        &self,
        task: &TaskRecord,
        obstacle: Obstacle,
        note: &str,
        files: Vec<String>,
    ) -> Result<()> {
        let known_seq = task.progress.obstacle.as_ref().map(|known| known.seq);
        let (reason, note) = (obstacle.reason, self.masked(note));
        let text = summary_of(&note);
        let (name, delivery) = (task.number.to_string(), task.delivery.clone());
        let task = self.write(&NoteObstacle { task: name, delivery, obstacle, note, files })?;
        let is_news = task.progress.obstacle.as_ref().map(|noted| noted.seq) != known_seq;
        self.announce(Outcome::new(Fate::Waiting, Some(reason.as_str()), text, task), is_news);
        Ok(())
    }

    /// Reports an outcome. `is_news` says whether a person should hear of it.
    pub(super) fn announce(&self, outcome: Outcome, is_news: bool) {
        if let Some(script) = self.project().settings.land.notify.as_ref().filter(|_| is_news)
            && let Err(warning) = notify(&script.0, &self.repo.origin().checkout, &outcome)
        {
            self.client().warn(warning);
        }
        (self.report)(outcome);
    }

    /// What git says of a remote may hold a credential.
    pub(super) fn masked(&self, text: &str) -> String {
        let credentials = self.client().location().credentials();
        String::from_utf8_lossy(&credentials.mask(text.as_bytes())).into_owned()
    }
}

fn current_branch(repo: &Repo) -> Result<Name> {
    let branch = repo.branch()?.ok_or_else(|| {
        Error::invalid("this checkout is on no branch", "Name the branch to land on with --branch.")
    })?;
    branch.parse()
}

//! Speaking the protocol for a headless agent, which only edits files and ends with a summary.

mod attempt;
mod lease_renewer;
mod pool;
mod preflight;
mod prompt;
mod report;
mod task_spec;
mod worktree;

use std::{ffi::OsString, path::Path, time::Duration};

use self::attempt::{Attempt, Work};
pub use self::{
    pool::Pool,
    preflight::{agent_for, check_lease, check_requesters, check_runner_fits},
    report::{Ended, LaunchReport, RunRecord},
    task_spec::{TaskFile, TaskSpec},
    worktree::Worktrees,
};
use super::runner::{AgentRun, Assignment, Runner, Show};
use crate::{
    checkout::{Workspace, git::StartTree},
    client::Client,
    domain::{
        Agent, EventId, Name,
        error::{Error, Result},
    },
    engine::ops::{
        Answer, Caller, Mode,
        task::{Brief, Claim, Release, TaskRecord},
    },
    process::interrupt,
};

pub struct Launcher<'a> {
    pub client: &'a Client,
    pub agent: Agent,
    pub runner: Runner,
    /// For each run of the agent.
    pub limit: Duration,
    pub lease_ms: i64,
    /// For each of a task's checks. Without it they are not run.
    pub check_limit: Option<Duration>,
    /// Hears what the launcher is doing.
    pub tell: &'a dyn Fn(&str),
    /// Gives the way to show an agent's output under a label.
    pub show: fn(String) -> Show,
    pub is_stopped: &'a dyn Fn() -> bool,
}

impl Launcher<'_> {
    /// Claims the task and runs the agent in `dir`, unless a guard refuses first.
    pub fn launch(
        &self,
        task: &TaskRecord,
        dir: &Path,
        key: Option<Name>,
    ) -> Result<Answer<LaunchReport>> {
        let (caller, claim) = (Caller::new(self.agent.clone(), key), self.claim_of(task));
        let unrun = |answer: Answer<Brief>| {
            answer.map(|brief| LaunchReport { task: Some(brief.task), run: None })
        };
        let asked = self.client.write(&caller.in_mode(Mode::Preflight), &claim)?;
        if asked.replayed {
            return Ok(unrun(asked));
        }
        let start = self.workspace(dir).start_of(task)?;
        let locked = preflight::occupy(dir, &TaskSpec::from(task), start.as_ref())?;
        let _tidy = interrupt::defer();
        let claimed = self.client.write(&caller, &claim)?;
        if claimed.replayed {
            return Ok(unrun(claimed));
        }
        let claim = claimed
            .reply
            .task
            .claim
            .clone()
            .ok_or_else(|| Error::damaged("a claim left its task unclaimed"))?;
        Attempt::new(self, claimed.reply, claim).run(&locked.dir, |_| Ok(start)).map(Answer::from)
    }

    /// Runs the agent on a request from a log that is not at hand. Its work stays in `dir`.
    pub fn launch_unrecorded(&self, spec: &TaskSpec, dir: &Path) -> Result<LaunchReport> {
        let start = spec.base_commit.clone().map(StartTree::at);
        let locked = preflight::occupy(dir, spec, start.as_ref())?;
        let _tidy = interrupt::defer();
        let variables = vec![("BATONLOG_TASK", spec.id.to_string().into())];
        let brief = prompt::of_spec(spec, &self.agent);
        let run = self.run_agent(&locked.dir, &spec.id, brief, variables, self.is_stopped)?;
        let work = Work::capture(self, &locked.dir, start.as_ref());
        let mut record = RunRecord::new(&self.runner, &run, &locked.dir, &work, start.is_some());
        if record.outcome.is_success() {
            record.outcome = Ended::Unrecorded;
        }
        Ok(LaunchReport { task: None, run: Some(record) })
    }

    fn run_agent(
        &self,
        dir: &Path,
        label: &str,
        brief: String,
        mut variables: Vec<(&'static str, OsString)>,
        is_stopped: &dyn Fn() -> bool,
    ) -> Result<AgentRun> {
        (self.tell)(&format!(
            "Running {} as {} on task {label}, in {}",
            self.runner.name(),
            self.agent,
            dir.display()
        ));
        variables.push(("BATONLOG_AGENT", self.agent.to_string().into()));
        let show = (self.show)(label.to_owned());
        let secrets = self.client.location().secrets();
        self.runner.run(Assignment {
            dir,
            brief,
            variables,
            secrets,
            limit: self.limit,
            show,
            is_stopped,
        })
    }

    /// Nothing ran, so the attempt is not used up.
    fn give_back(&self, number: u64, claim: &EventId, why: &Error) {
        let release = Release {
            task: number.to_string(),
            claim: Some(claim.clone()),
            failed: false,
            note: Some(format!("The agent could not be started: {why}.")),
            attachments: Vec::new(),
        };
        // If this fails too, the lease ends the claim.
        let _ = self.client.write(&self.caller(), &release);
    }

    fn claim_of(&self, task: &TaskRecord) -> Claim {
        Claim { task: task.number.to_string(), lease_ms: Some(self.lease_ms) }
    }

    fn caller(&self) -> Caller {
        Caller::new(self.agent.clone(), None)
    }

    fn workspace(&self, dir: &Path) -> Workspace<'_> {
        Workspace { client: self.client, dir: Some(dir.to_owned()) }
    }
}

//! The settings of a launch, and the steps that `task launch` and `work` share.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{
    checkout::{ScriptOptions, Workspace, project::Project},
    client::Client,
    domain::{
        Agent, EventId,
        error::{Error, Result},
    },
    engine::ops::{
        Caller,
        task::{Claim, Release, TaskRecord},
    },
    fleet::runner::{AgentRun, Assignment, Runner, Show},
};

pub struct Launcher<'a> {
    pub client: &'a Client,
    pub agent: Agent,
    pub runner: Runner,
    /// The time limit for each run of the agent.
    pub limit: Duration,
    pub lease_ms: i64,
    /// The project as it was before any agent ran, so that no agent's edit to its file counts.
    pub project: Project,
    pub runs_checks: bool,
    /// The time limit for each check and for set-up, if the user gave one.
    pub script_limit: Option<Duration>,
    /// Where worktrees are, if not in the default place.
    pub worktrees: Option<PathBuf>,
    /// Receives the launcher's progress messages.
    pub tell: &'a dyn Fn(&str),
    /// Given a label, returns the function that displays an agent's output under that label.
    pub show: fn(String) -> Show,
    pub is_stopped: &'a dyn Fn() -> bool,
}

impl Launcher<'_> {
    pub(super) fn run_agent(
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
        self.runner.run(Assignment {
            dir,
            brief,
            variables,
            credentials: self.client.location().credentials(),
            limit: self.limit,
            show,
            is_stopped,
        })
    }

    /// Releases a task whose agent could not be started. This does not use up an attempt.
    pub(super) fn give_back(&self, number: u64, claim: &EventId, why: &Error) {
        let release = Release {
            task: number.to_string(),
            claim: Some(claim.clone()),
            failed: false,
            note: Some(format!("The agent could not be started: {why}.")),
            attachments: Vec::new(),
            run: None,
        };
        // If the release fails too, the claim ends when its lease expires.
        let _ = self.client.write(&self.caller(), &release);
    }

    pub(super) fn claim_of(&self, task: &TaskRecord) -> Claim {
        Claim { task: task.number.to_string(), lease_ms: Some(self.lease_ms) }
    }

    pub(super) fn caller(&self) -> Caller {
        Caller::new(self.agent.clone(), None)
    }

    pub(super) fn workspace(&self, dir: &Path) -> Workspace<'_> {
        Workspace { client: self.client, dir: Some(dir.to_owned()), project: Some(&self.project) }
    }

    pub(super) fn script_options<'s>(
        &'s self,
        is_cancelled: &'s dyn Fn() -> bool,
    ) -> ScriptOptions<'s> {
        let (limit, worktrees) = (self.script_limit, self.worktrees.as_deref());
        ScriptOptions { limit, sandbox: None, worktrees, tell: self.tell, is_cancelled }
    }
}

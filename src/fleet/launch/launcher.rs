//! The settings of a launch, and the steps that `task launch` and `work` share.

use std::{ffi::OsString, path::Path, time::Duration};

use crate::{
    checkout::Workspace,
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
    pub(super) fn give_back(&self, number: u64, claim: &EventId, why: &Error) {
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

    pub(super) fn claim_of(&self, task: &TaskRecord) -> Claim {
        Claim { task: task.number.to_string(), lease_ms: Some(self.lease_ms) }
    }

    pub(super) fn caller(&self) -> Caller {
        Caller::new(self.agent.clone(), None)
    }

    pub(super) fn workspace(&self, dir: &Path) -> Workspace<'_> {
        Workspace { client: self.client, dir: Some(dir.to_owned()) }
    }
}

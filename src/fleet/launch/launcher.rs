//! The settings of a launch, and the steps that `task launch` and `work` share.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::Value;

use crate::{
    checkout::{ScriptOptions, Workspace, project::Project},
    client::Client,
    domain::{
        Agent, Detail, EventId, Usd,
        budget::Price,
        error::{Error, Result},
        pause::Deferrals,
        usage::Session,
    },
    engine::ops::{
        Caller,
        task::{Claim, History, Release, TaskRecord},
    },
    fleet::{
        runner::{AgentRun, Assignment, Runner, Show},
        vetting::Vetting,
    },
};

pub struct Launcher<'a> {
    pub client: &'a Client,
    pub agent: Agent,
    pub runner: Runner,
    /// The time limit for each run of the agent.
    pub limit: Duration,
    pub lease_ms: i64,
    /// The first pause after a vendor's trouble that has no stated end.
    pub back_off_ms: i64,
    /// The worker's deferrals so far. It is `None` if the worker exits after this run.
    pub deferrals: Option<Deferrals>,
    /// The project as it was before any agent ran, so that no agent's edit to its file counts.
    pub project: Project,
    pub vetting: Vetting<'a>,
    /// Whether the agent is kept from ssh-agent, which may hold a signing key.
    pub hides_ssh_agent: bool,
    pub runs_checks: bool,
    /// Whether `run` has started it. An agent that is stopped then costs no attempt, and its changes are kept.
    pub is_part_of_run: bool,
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

/// What differs from one run of a launcher's agent to the next.
pub struct RunRequest<'a> {
    pub dir: &'a Path,
    /// What the agent's output is shown under.
    pub label: &'a str,
    pub brief: String,
    pub schema: Option<&'a Value>,
    pub session: Option<Session>,
    pub budget_usd: Option<Usd>,
    pub variables: Vec<(&'static str, OsString)>,
    pub is_stopped: &'a dyn Fn() -> bool,
}

impl Launcher<'_> {
    /// If the runner reports no cost, the run has the cost of its tokens at the agent's price.
    pub(in crate::fleet) fn run_agent(&self, request: RunRequest) -> Result<AgentRun> {
        let RunRequest {
            dir,
            label,
            brief,
            schema,
            session,
            budget_usd,
            mut variables,
            is_stopped,
        } = request;
        (self.tell)(&format!(
            "Running {} as {} on task {label}, in {}",
            self.runner.name(),
            self.agent,
            dir.display()
        ));
        variables.push(("BATONLOG_AGENT", self.agent.to_string().into()));
        let run = self.runner.run(Assignment {
            dir,
            brief,
            schema,
            session,
            budget_usd,
            variables,
            credentials: self.client.location().credentials(),
            hides_ssh_agent: self.hides_ssh_agent,
            limit: self.limit,
            show: (self.show)(label.to_owned()),
            is_stopped,
        })?;
        self.client.warn_all(run.warnings.clone());
        let spent = self.price().map_or(run.spent, |price| price.applied_to(run.spent));
        Ok(AgentRun { spent, day_budget_usd: self.project.settings.budget.day_usd, ..run })
    }

    /// The price that the project file gives for the agent of this name.
    pub(in crate::fleet) fn price(&self) -> Option<Price> {
        self.project.settings.agents.iter().find(|agent| agent.name == self.agent)?.price
    }

    /// Calls `each` with the details of a task's events, or of those after `since`.
    pub(in crate::fleet) fn read_history(
        &self,
        number: u64,
        since: Option<&EventId>,
        mut each: impl FnMut(Detail),
    ) -> Result<()> {
        let mut op =
            History { task: number.to_string(), since_event_id: since.cloned(), limit: None };
        loop {
            let page = self.client.get(&op)?;
            page.events.iter().try_for_each(|event| event.parse_detail().map(&mut each))?;
            match page.events.last().filter(|_| page.has_more) {
                Some(last) => op.since_event_id = Some(last.id.clone()),
                None => return Ok(()),
            }
        }
    }

    /// Releases a task whose agent could not be started. This does not use up an attempt.
    pub(in crate::fleet) fn give_back(&self, number: u64, claim: &EventId, why: &Error) {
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

    pub(in crate::fleet) fn claim_of(&self, task: &TaskRecord) -> Claim {
        Claim { task: task.number.to_string(), lease_ms: Some(self.lease_ms) }
    }

    pub(in crate::fleet) fn caller(&self) -> Caller {
        Caller::new(self.agent.clone(), None)
    }

    pub(in crate::fleet) fn workspace(&self, dir: &Path) -> Workspace<'_> {
        Workspace { client: self.client, dir: Some(dir.to_owned()), project: Some(&self.project) }
    }

    pub(in crate::fleet) fn script_options<'s>(
        &'s self,
        is_cancelled: &'s dyn Fn() -> bool,
    ) -> ScriptOptions<'s> {
        let (limit, worktrees) = (self.script_limit, self.worktrees.as_deref());
        ScriptOptions { limit, sandbox: None, worktrees, tell: self.tell, is_cancelled }
    }
}

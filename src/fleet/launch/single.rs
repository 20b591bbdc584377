//! `task launch`: running the agent on a single task, in a directory that the user chose.

use std::{path::Path, time::SystemTime};

use super::{
    attempt::Attempt,
    budgets::Budgets,
    changes::{AgentChanges, AgentDir},
    launcher::{Launcher, RunRequest},
    preflight::{self, LockedWorkspace},
    prompt,
    report::{Ended, LaunchReport, RunRecord},
    task_spec::TaskSpec,
};
use crate::{
    checkout::{ScriptOptions, git::StartTree},
    domain::{
        Name,
        error::{Error, Result},
    },
    engine::ops::{
        Answer, Caller, Mode,
        task::{Brief, TaskRecord},
    },
    fleet::vetting::Extent,
    process::interrupt,
};

impl Launcher<'_> {
    /// Claims the task and runs the agent in `dir`. If a preflight check fails, nothing is claimed.
    pub fn launch(
        &self,
        task: &TaskRecord,
        dir: &Path,
        key: Option<Name>,
    ) -> Result<Answer<LaunchReport>> {
        let (caller, claim) = (Caller::new(self.agent.clone(), key), self.claim_of(task));
        let without_run = |answer: Answer<Brief>| {
            answer.map(|brief| LaunchReport { task: Some(brief.task), run: None })
        };
        let allowed = match self.client.write(&caller.in_mode(Mode::Preflight), &claim) {
            Ok(allowed) => allowed,
            Err(refusal) => {
                // A missing runner is reported first, because a script may keep retrying a refusal.
                self.runner.check_installed()?;
                return Err(refusal);
            }
        };
        if allowed.replayed {
            return Ok(without_run(allowed));
        }
        let start = self.workspace(dir).start_of(task)?;
        let locked = self.prepare(dir, &TaskSpec::from(task), start.as_ref())?;
        Budgets::new(self).allowance(task)?;
        self.vetting.require(&self.agent, task, Extent::Request)?;
        let _defer_signals = interrupt::defer();
        let claimed = self.client.write(&caller, &claim)?;
        if claimed.replayed {
            return Ok(without_run(claimed));
        }
        let claim = claimed
            .reply
            .task
            .claim
            .clone()
            .ok_or_else(|| Error::damaged("a claim left its task unclaimed"))?;
        let dir = AgentDir { path: &locked.dir, is_disposable: false };
        let prepare = |task: &TaskRecord, _: &ScriptOptions| {
            self.workspace(dir.path).put_kept_changes(task, dir.path, false).map(|()| start)
        };
        Attempt::new(self, claimed.reply, claim).run(dir, prepare).map(Answer::from)
    }

    /// Runs the agent on a request whose log is not available. Nothing is recorded, and the agent's
    /// changes stay in `dir`.
    pub fn launch_unrecorded(&self, spec: &TaskSpec, dir: &Path) -> Result<LaunchReport> {
        let start = spec.base_commit.clone().map(StartTree::at);
        let locked = self.prepare(dir, spec, start.as_ref())?;
        let _defer_signals = interrupt::defer();
        let variables = vec![("BATONLOG_TASK", spec.id.to_string().into())];
        let (dir, started_at) =
            (AgentDir { path: &locked.dir, is_disposable: false }, SystemTime::now());
        let run = self.run_agent(RunRequest {
            dir: &locked.dir,
            label: &spec.id,
            brief: prompt::of_spec(self, spec),
            schema: None,
            session: None,
            budget_usd: None,
            variables,
            is_stopped: self.is_stopped,
        })?;
        let changes = AgentChanges::capture(self, None, dir, start.as_ref(), started_at);
        let mut record = RunRecord::new(self, &run, &locked.dir, &changes, start.is_some());
        if record.outcome.is_success() {
            record.outcome = Ended::Unrecorded;
        }
        Ok(LaunchReport { task: None, run: Some(record) })
    }

    /// Locks and checks the workspace, and then looks for the runner. Scripts rely on this order:
    /// a wrong branch or base commit is reported even on a machine that lacks the runner.
    fn prepare(
        &self,
        dir: &Path,
        spec: &TaskSpec,
        start: Option<&StartTree>,
    ) -> Result<LockedWorkspace> {
        let locked = preflight::lock_workspace(dir, spec, start)?;
        self.runner.check_installed()?;
        Ok(locked)
    }
}

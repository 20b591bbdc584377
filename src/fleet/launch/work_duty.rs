//! Claiming open tasks, for `work`.

use super::{
    bases::Bases, budgets::Budgets, duty::Duty, launcher::Launcher, task_spec::TaskSpec,
    worktree::Worktrees,
};
use crate::{
    domain::{
        EventId, Filter, State,
        error::{Code, Error, Result},
        parties::one_of,
        usage::Run,
    },
    engine::ops::task::{Get, Offer, Release, TaskRecord},
    fleet::vetting::Extent,
};

pub struct WorkDuty<'a> {
    launcher: &'a Launcher<'a>,
    worktrees: &'a Worktrees,
    bases: Bases<'a>,
    wanted: Offer,
}

impl<'a> WorkDuty<'a> {
    pub fn new(launcher: &'a Launcher<'a>, worktrees: &'a Worktrees, wanted: Offer) -> Self {
        Self { launcher, worktrees, bases: Bases::new(launcher, worktrees), wanted }
    }
}

impl Duty for WorkDuty<'_> {
    fn news(&self) -> Filter {
        Filter::offers()
    }

    fn next(&mut self, except: Vec<u64>) -> Result<Option<TaskRecord>> {
        let client = self.launcher.client;
        Ok(client.get(&Offer { except, ..self.wanted.clone() })?.task)
    }

    fn check_startable(&mut self, task: &TaskRecord, budgets: &mut Budgets) -> Result<()> {
        TaskSpec::from(task).check_not_redacted()?;
        self.launcher.vetting.require(&self.launcher.agent, task, Extent::Request)?;
        self.bases.require(task, || self.worktrees.start_of(self.launcher, task))?;
        budgets.allowance(task).map(drop)
    }

    fn claim(&self, task: &TaskRecord) -> Result<Option<EventId>> {
        let launcher = self.launcher;
        Ok(launcher.client.write(&launcher.caller(), &launcher.claim_of(task))?.reply.task.claim)
    }

    fn release(
        &self,
        number: u64,
        claim: &EventId,
        note: &str,
        run: Option<Run>,
    ) -> Result<TaskRecord> {
        let launcher = self.launcher;
        let task = launcher.client.get(&Get::now(number.to_string()))?.task;
        if task.state != State::Claimed || task.claim.as_ref() != Some(claim) {
            return Ok(task);
        }
        let (task, claim, note) = (number.to_string(), task.claim, Some(note.to_owned()));
        let release =
            Release { task, claim, failed: run.is_some(), note, attachments: Vec::new(), run };
        let write = |op: &Release| launcher.client.write(&launcher.caller(), op);
        // An older hub refuses the run.
        Ok(write(&release).or_else(|_| write(&Release { run: None, ..release }))?.reply)
    }

    fn was_free(&self, before: &TaskRecord, after: &TaskRecord) -> bool {
        after.state == State::Open
            && after.attempt <= before.attempt
            && after.progress.usage.runs == before.progress.usage.runs
    }

    fn nothing_to_take(&self) -> Error {
        let (agent, from) = (&self.wanted.agent, one_of(&self.wanted.from_agent));
        let message = format!("there is no open task for {agent} from {from}");
        Error::new(Code::NothingToClaim, message, "Leave out --once to wait for one.")
    }
}

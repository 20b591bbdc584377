//! Running a task's checks on its delivery.

use super::{
    checks::{Checked, Checks, has_checks},
    git::{Captured, Choices, Delivery, Remarks, TreeToCheck},
    scripts::ScriptOptions,
    workspace::{Workspace, with_task_number},
    worktrees::Work,
};
use crate::{
    domain::{
        Agent, EventId, Patch, TaskStep,
        criteria::Grade,
        error::{Code, Error, Result},
        hash,
        phrase::{option, phrase},
    },
    engine::ops::{
        Answer, Caller, Mode,
        task::{Brief, TaskRecord, Verdict},
    },
};

impl Workspace<'_> {
    /// Runs the checks in a worktree, records the verdict, and returns whether all passed.
    pub fn verify(
        &self,
        mut caller: Caller,
        task: &str,
        delivery: Option<EventId>,
        options: &ScriptOptions,
    ) -> Result<(Answer<Brief>, bool)> {
        caller.exclude_from_key(["findings", "tree"]);
        caller.note_option("verify", true);
        let task = self.task(task)?;
        let delivery = delivery.or_else(|| task.delivery.clone());
        let (_, blank) = Checked::unknown(&Checks::of(&task, Work::of(&task))).into_verdicts(
            &task,
            delivery.clone(),
            false,
        );
        match self.client.write(&caller.in_mode(Mode::Preflight), &blank) {
            Ok(earlier) if earlier.replayed => {
                let passed = passed_earlier(&earlier.reply.task, &caller.agent)?;
                return Ok((earlier, passed));
            }
            Err(error) if error.code == Code::InvalidInput && !has_checks(&task) => {
                let hint = phrase![
                    "Judge its criteria with ",
                    TaskStep::Pass(None).on(task.number),
                    ", if it has any."
                ];
                return Err(Error::invalid(
                    format!("task {} has no checks to run", task.number),
                    hint,
                ));
            }
            Err(error) => return Err(error),
            Ok(_) => {}
        }

        let delivered = |Patch { tree, base_commit, .. }: &Patch| -> Result<_> {
            let (patch, tree, base) =
                (self.delivered_patch(&task)?.0, tree.clone(), base_commit.clone());
            Ok(Captured { patch, tree, base, ..Captured::default() })
        };
        let work = task.patch.as_ref().map(delivered).transpose()?;
        let checked = self.check_work(&task, work.as_ref(), options)?;
        let passed = checked.has_passed();
        Ok((self.record_verdicts(&caller, checked.into_verdicts(&task, delivery, false))?, passed))
    }

    /// Runs the checks on what `submit` would send from this checkout, and records nothing.
    pub fn check_before_submitting(
        &self,
        task: &TaskRecord,
        options: &ScriptOptions,
    ) -> Result<Checked> {
        if !has_checks(task) {
            let message = format!("task {} has no checks to run", task.number);
            return Err(Error::invalid(message, "Test your work yourself, and then deliver it."));
        }
        let choices =
            Choices { dir: self.dir.clone().unwrap_or_else(|| ".".into()), ..Choices::default() };
        let mut remarks = Remarks::default();
        let work = task.base_commit.as_ref().map(|_| self.capture(task, &choices, &mut remarks));
        self.client.warn_all(remarks.warnings());
        self.check_work(
            task,
            work.transpose().map_err(with_task_number(task.number))?.as_ref(),
            options,
        )
    }

    /// Runs the checks on work, which need not be delivered yet. With no repository and no patch, they
    /// run in an empty directory.
    pub fn check_work(
        &self,
        task: &TaskRecord,
        work: Option<&Captured>,
        options: &ScriptOptions,
    ) -> Result<Checked> {
        let start = self.start_of_patch(task, work.and_then(|work| work.base.as_ref()))?;
        let repo = match start.is_some() || work.is_some() {
            true => Some(self.required_repo()?),
            false => self.repo().ok().flatten(),
        };
        let runner = self.script_runner(repo.as_ref(), options)?;
        let tree = match (&repo, work, &start) {
            (Some(repo), Some(Captured { patch, tree, .. }), start) => {
                let delivery = Delivery { start: start.as_ref(), patch, tree: tree.as_deref() };
                Some(TreeToCheck::of_delivery(repo, &delivery))
            }
            (Some(repo), None, Some(start)) => Some(TreeToCheck::of_start(repo, start)),
            _ => None,
        };
        let tree = tree.transpose().map_err(with_task_number(task.number))?;
        let work =
            Work { task: task.id.clone(), patch: work.map(|work| hash::sha256(&work.patch)) };
        self.run_checks(&Checks::of(task, work), tree.as_ref(), &runner)
    }

    /// Records the repeated runs, and then the verdict that stands. Only that one has the caller's key.
    pub fn record_verdicts(
        &self,
        caller: &Caller,
        (repeated, standing): (Vec<Verdict>, Verdict),
    ) -> Result<Answer<Brief>> {
        for verdict in &repeated {
            self.client.write(&Caller::new(caller.agent.clone(), None), verdict)?;
        }
        self.client.write(caller, &standing)
    }
}

/// Whether the checks passed in the earlier run with the same key. Fails if that run's findings are
/// stale or have been replaced.
fn passed_earlier(task: &TaskRecord, agent: &Agent) -> Result<bool> {
    let mut passed = true;
    for criterion in task.criteria.iter().filter(|criterion| criterion.check.is_some()) {
        let own = criterion.findings.iter().rfind(|it| it.by == *agent && it.merged_tree.is_none());
        let message = format!(
            "the results recorded with this key are no longer current for task {}",
            task.number
        );
        passed &= own
            .ok_or_else(|| {
                Error::new(
                    Code::StaleDelivery,
                    message,
                    phrase!["Verify it again, with a new ", option("key"), "."],
                )
            })?
            .status
            == Grade::Pass;
    }
    Ok(passed)
}

//! Running a task's checks on its delivery.

use std::{path::Path, time::Duration};

use super::{
    check::{Run, run_check},
    git::{Captured, Delivery, TempWorktree},
    workspace::{Workspace, with_task_number},
};
use crate::{
    domain::{
        Agent, Content, EventId, Patch, TaskStep,
        criteria::Grade,
        error::{Code, Error, Result},
        excerpt,
        phrase::{option, phrase},
    },
    engine::ops::{
        Answer, Caller, Mode,
        task::{Brief, NewFinding, TaskRecord, Verdict},
    },
    process::{Ending, interrupt},
};

/// How checks are run.
pub struct CheckOptions<'a> {
    /// The time limit for each check.
    pub limit: Duration,
    /// Receives progress messages: which checks are about to run, and each result.
    pub tell: &'a dyn Fn(&str),
    pub is_cancelled: &'a dyn Fn() -> bool,
}

impl Workspace<'_> {
    /// Runs the checks in a temporary worktree, records the verdict, and returns whether all
    /// passed.
    pub fn verify(
        &self,
        mut caller: Caller,
        task: &str,
        delivery: Option<EventId>,
        checking: &CheckOptions,
    ) -> Result<(Answer<Brief>, bool)> {
        caller.exclude_from_key(["findings", "tree"]);
        caller.note_option("verify", true);
        let task = self.task(task)?;
        let mut verdict = blank_verdict(&task, delivery.or_else(|| task.delivery.clone()));
        match self.client.write(&caller.in_mode(Mode::Preflight), &verdict) {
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
        let passed = self.check_in_temp_dir(&task, work.as_ref(), checking, &mut verdict)?;
        Ok((self.client.write(&caller, &verdict)?, passed))
    }

    /// Runs the checks on work that is not delivered yet. The caller must set the verdict's
    /// `delivery` before recording it.
    pub fn check_before_delivery(
        &self,
        task: &TaskRecord,
        work: Option<&Captured>,
        checking: &CheckOptions,
    ) -> Result<(Verdict, bool)> {
        let mut verdict = blank_verdict(task, None);
        self.check_in_temp_dir(task, work, checking, &mut verdict).map(|passed| (verdict, passed))
    }

    /// Runs the checks in a temporary worktree, or in an empty directory if there is no repository
    /// and no patch.
    fn check_in_temp_dir(
        &self,
        task: &TaskRecord,
        work: Option<&Captured>,
        checking: &CheckOptions,
        verdict: &mut Verdict,
    ) -> Result<bool> {
        let start = self.start_of_patch(task, work.and_then(|work| work.base.as_ref()))?;
        let repo = (start.is_some() || work.is_some()).then(|| self.required_repo()).transpose()?;
        let worktree = match (&repo, work, &start) {
            (Some(repo), Some(Captured { patch, tree, .. }), start) => {
                Some(TempWorktree::of_delivery(
                    repo,
                    &Delivery { start: start.as_ref(), patch, tree: tree.as_deref() },
                ))
            }
            (Some(repo), None, Some(start)) => Some(TempWorktree::of_start(repo, start)),
            _ => None,
        };
        match worktree.transpose().map_err(with_task_number(task.number))? {
            Some(worktree) => {
                verdict.tree = Some(worktree.tree.clone());
                self.run_checks(task, worktree.path(), checking, verdict)
            }
            None => {
                let empty = tempfile::tempdir()
                    .map_err(|cause| Error::io("make a temporary directory", &cause))?;
                self.run_checks(task, empty.path(), checking, verdict)
            }
        }
    }

    /// Announces the checks, runs them in `dir`, fills in the verdict, and says whether all passed.
    pub(super) fn run_checks(
        &self,
        task: &TaskRecord,
        dir: &Path,
        checking: &CheckOptions,
        verdict: &mut Verdict,
    ) -> Result<bool> {
        let CheckOptions { limit, tell, is_cancelled } = checking;
        let credentials = self.client.location().credentials();
        tell("Running these checks on the worker's code:");
        checks(task).for_each(|(id, script)| tell(&format!("  {id}: {script}")));
        for ((id, script), finding) in checks(task).zip(&mut verdict.findings) {
            interrupt::check()?;
            // An empty script would succeed, and prove nothing.
            if script.trim().is_empty() {
                finding.reason = Some("its command is no longer in the log".to_owned());
                continue;
            }
            let Run { ending, duration, output } = run_check(
                &script.replace("\r\n", "\n"),
                dir,
                *limit,
                credentials.clone(),
                is_cancelled,
            )?;
            let how = ending.describe(duration);
            finding.status = if ending == Ending::Exited(0) { Grade::Pass } else { Grade::Fail };
            tell(&format!("{id} {}: {how}", finding.status));
            finding.reason = Some(format!("{} {how}", excerpt(script)));
            finding.exit_code = ending.exit_code();
            finding.duration_ms = u64::try_from(duration.as_millis()).ok();
            finding.output = Some(Content([format!("$ {script}\n").as_bytes(), &output].concat()));
        }
        Ok(verdict.findings.iter().all(|finding| finding.status == Grade::Pass))
    }
}

pub fn has_checks(task: &TaskRecord) -> bool {
    checks(task).next().is_some()
}

/// A verdict with an `Unknown` finding for each of the task's checks.
pub(super) fn blank_verdict(task: &TaskRecord, delivery: Option<EventId>) -> Verdict {
    let findings =
        checks(task).map(|(id, _)| NewFinding::new(id.to_owned(), Grade::Unknown)).collect();
    Verdict { task: task.number.to_string(), delivery, findings, ..Verdict::default() }
}

/// Whether the checks passed in the earlier run with the same key. Fails if that run's findings are
/// stale or have been replaced.
fn passed_earlier(task: &TaskRecord, agent: &Agent) -> Result<bool> {
    let mut passed = true;
    for criterion in task.criteria.iter().filter(|criterion| criterion.check.is_some()) {
        let own = [&criterion.verdict, &criterion.evidence]
            .into_iter()
            .flatten()
            .find(|found| found.by == *agent && !found.stale);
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

fn checks(task: &TaskRecord) -> impl Iterator<Item = (&str, &str)> {
    task.criteria.iter().filter_map(|criterion| Some((&*criterion.id, criterion.check.as_deref()?)))
}

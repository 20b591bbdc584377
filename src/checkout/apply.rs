//! Merging a delivery into a checkout, and recording in the log that it was applied.

use serde::Serialize;

use super::{
    checks::has_checks,
    git::{Change, Delivery, Plan, Repo, trailers},
    scripts::ScriptOptions,
    workspace::{Workspace, with_task_number},
};
use crate::{
    domain::{
        CommitId,
        audit::Checkpoint,
        error::{Code, Error, Result},
        phrase::{option, phrase},
        text,
    },
    engine::ops::{
        Answer, Caller, Mode,
        log::Describe,
        task::{Apply, Brief, Judgement, TaskRecord},
    },
};

/// The options of `task apply`.
pub struct ApplyOptions<'a> {
    pub commit: bool,
    pub dry_run: bool,
    /// Run the checks on the merged result first.
    pub verify: Option<&'a ScriptOptions<'a>>,
}

/// The result of `task apply`.
pub enum ApplyResult {
    Applied(Answer<AppliedTask>),
    /// An earlier command with the same key already applied the delivery.
    Replayed(Answer<TaskRecord>),
    CheckFailed(Answer<Brief>),
}

#[derive(Serialize)]
pub struct AppliedTask {
    #[serde(flatten)]
    pub task: TaskRecord,
    pub files: Vec<Change>,
    pub commit: Option<CommitId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
}

impl Workspace<'_> {
    pub fn apply(
        &self,
        mut caller: Caller,
        judgement: Judgement,
        how: &ApplyOptions,
    ) -> Result<ApplyResult> {
        if how.dry_run && how.verify.is_some() {
            return Err(Error::invalid(
                "a dry run cannot verify, which records a verdict",
                phrase!["Leave out ", option("dry-run"), " or ", option("verify"), "."],
            ));
        }
        caller.exclude_from_key(["commit", "tree"]);
        caller.note_option("commit", how.commit);
        caller.note_option("verify", how.verify.is_some());
        let mut op = Apply { judgement, commit: None, tree: None };
        let preflight_caller =
            caller.in_mode(if how.dry_run { Mode::DryRun } else { Mode::Preflight });
        let check_rules = |op: &Apply| self.client.write(&preflight_caller, op);
        let task = match check_rules(&op) {
            Ok(earlier) if earlier.replayed => return Ok(ApplyResult::Replayed(earlier)),
            Ok(allowed) => allowed.reply,
            Err(gate) if gate.code == Code::CriteriaNotMet => {
                let task = self.task(&op.judgement.decision.task)?;
                if how.verify.is_none() && checked_merges(&task).next().is_none() {
                    return Err(gate);
                }
                task
            }
            Err(refusal) => return Err(refusal),
        };
        op.judgement.delivery = op.judgement.delivery.or_else(|| task.delivery.clone());

        let (repo, patch) = (self.required_repo()?, self.delivered_patch(&task)?);
        let base = task.patch.as_ref().and_then(|patch| patch.base_commit.as_ref());
        let start = self.start_of_patch(&task, base)?;
        let delivery = Delivery {
            start: start.as_ref(),
            patch: &patch.0,
            tree: task.patch.as_ref().and_then(|patch| patch.tree.as_deref()),
        };
        let make_plan = || self.plan(&repo, &task, &delivery, how);
        self.warn_of_other_branch(&repo, &task)?;

        let mut checked = None;
        if let Some(options) = how.verify
            && has_checks(&task)
        {
            let plan = make_plan()?;
            checked = Some(plan.identity()?);
            let (tree, runner) =
                (plan.into_tree_to_check()?, self.script_runner(Some(&repo), options)?);
            let digest = task.patch.as_ref().map(|patch| patch.sha256.clone());
            let found = self.run_checks(&task, Some(&tree), digest, &runner)?;
            let (passed, is_merged) = (found.has_passed(), delivery.tree != Some(&tree.tree));
            let verdicts = found.into_verdicts(&task, op.judgement.delivery.clone(), is_merged);
            let judged =
                self.record_verdicts(&Caller::new(caller.agent.clone(), None), verdicts)?;
            if !passed && !op.judgement.decision.force {
                return Ok(ApplyResult::CheckFailed(judged));
            }
            self.client.warn_all(judged.warnings);
            op.tree = Some(tree.tree);
        } else if how.verify.is_some() {
            self.client.warn("the task has no checks to run");
        }
        if how.verify.is_some() {
            check_rules(&op)?;
        }

        let mut plan = make_plan()?;
        // If the checks have been run on exactly this merge, the gate goes by what they found there.
        if how.verify.is_none() && checked_merges(&task).next().is_some() {
            let landing = plan.landing_tree()?;
            op.tree = checked_merges(&task).any(|tree| tree == landing).then_some(landing);
            check_rules(&op)?;
        }
        if checked.is_some() && checked != Some(plan.identity()?) {
            let message = "this checkout changed while the checks ran, so they did not test what would be applied; nothing was changed";
            return Err(Error::new(Code::Conflict, message, "Run the command again."));
        }
        let answer = if how.dry_run {
            self.task(&op.judgement.decision.task)?.into()
        } else {
            if how.commit && plan.changes.is_empty() {
                op.commit = trailers::unrecorded_commit(&repo, &task.id)?;
            }
            self.land(&plan, &caller, &mut op)?
        };
        let (files, commit) = (std::mem::take(&mut plan.changes), op.commit);
        Ok(ApplyResult::Applied(answer.map(|task| AppliedTask {
            task,
            files,
            commit,
            dry_run: how.dry_run,
        })))
    }

    fn plan<'a>(
        &self,
        repo: &'a Repo,
        task: &TaskRecord,
        delivery: &Delivery,
        how: &ApplyOptions,
    ) -> Result<Plan<'a>> {
        let head = how.commit.then(|| self.client.get(&Describe {})).transpose()?;
        let message = head.map(|log| commit_message(task, &log.head));
        let mut warnings = Vec::new();
        let plan = Plan::new(repo, delivery, message.as_deref(), how.dry_run, &mut warnings);
        self.client.warn_all(warnings);
        plan.map_err(with_task_number(task.number))
    }

    fn warn_of_other_branch(&self, repo: &Repo, task: &TaskRecord) -> Result<()> {
        if let (Some(wanted), Some(here)) = (&task.branch, repo.branch()?)
            && **wanted != *here
        {
            self.client.warn(format!(
                "the task is for the branch {wanted}, and this checkout is on {here}"
            ));
        }
        Ok(())
    }

    /// Writes the files, makes the commit if one is planned, and records the apply in the log.
    fn land(&self, plan: &Plan, caller: &Caller, op: &mut Apply) -> Result<Answer<TaskRecord>> {
        let recorded = plan.carry_out(|commit| {
            op.commit = commit.or(op.commit.take());
            // If the write may have reached the log, the files must stay. Running the command again
            // then only records the apply.
            match self.client.write(caller, op) {
                Err(unknown) if unknown.is_perhaps_written() => Ok(Err(unknown)),
                recorded => recorded.map(Ok),
            }
        })?;
        recorded.map_err(|unknown| {
            unknown.about("the patch is in this checkout, but recording that failed")
        })
    }
}

fn checked_merges(task: &TaskRecord) -> impl Iterator<Item = &str> {
    task.criteria.iter().flat_map(|it| &it.findings).filter_map(|it| it.merged_tree.as_deref())
}

fn commit_message(task: &TaskRecord, head: &Checkpoint) -> String {
    let subject = text::escape(&text::preview(
        if task.goal.trim().is_empty() { &task.id } else { &task.goal },
        71,
    ));
    let note = task
        .result
        .as_deref()
        .map(|note| text::indented(note.trim(), "") + "\n")
        .unwrap_or_default();
    trailers::message(&format!("{subject}\n\n{note}"), &task.id, head)
}

//! Merging a delivery into a checkout, and recording in the log that it was applied.

use serde::Serialize;

use super::{
    checks::{Checks, has_checks},
    commit_message::commit_message,
    git::{Change, Delivery, Plan, Repo, TreeToCheck, conflict_with_commits, trailers},
    scripts::ScriptOptions,
    workspace::{Workspace, with_task_number},
    worktrees::Work,
};
use crate::{
    domain::{
        CommitId,
        error::{Code, Error, Result},
        phrase::{option, phrase},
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
    /// The commit's message, in place of the goal and the worker's note.
    pub message: Option<&'a str>,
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
    /// If no commit was made, the lines for the message of the user's own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trailers: Vec<String>,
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
        caller.note_option("message", how.message.is_some());
        caller.note_option("verify", how.verify.is_some());
        let mut op = Apply::new(judgement);
        let preflight_caller =
            caller.in_mode(if how.dry_run { Mode::DryRun } else { Mode::Preflight });
        let check_rules = |op: &Apply| self.client.write(&preflight_caller, op);
        let task = match check_rules(&op) {
            Ok(earlier) if earlier.replayed => return Ok(ApplyResult::Replayed(earlier)),
            Ok(allowed) => allowed.reply,
            Err(gate) if gate.code == Code::CriteriaNotMet => {
                let task = self.task(&op.decision.task)?;
                if how.verify.is_none() && checked_merges(&task).next().is_none() {
                    return Err(gate);
                }
                task
            }
            Err(refusal) => return Err(refusal),
        };
        op.delivery = op.delivery.or_else(|| task.delivery.clone());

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
            let tree = plan.into_tree_to_check()?;
            if let Some(failed) = self.check_merge(&caller, &op, &task, &tree, options)? {
                return Ok(ApplyResult::CheckFailed(failed));
            }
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
        if op.tree.is_none() && self.client.signing_key()?.is_some() {
            op.tree = Some(plan.landing_tree()?);
        }
        if checked.is_some() && checked != Some(plan.identity()?) {
            let message = "this checkout changed while the checks ran, so they did not test what would be applied; nothing was changed";
            return Err(Error::new(Code::Conflict, message, "Run the command again."));
        }
        let answer = if how.dry_run {
            self.task(&op.decision.task)?.into()
        } else {
            if how.commit && plan.changes.is_empty() {
                op.commit = trailers::unrecorded_commit(&repo, &task.id)?;
            }
            self.land(&plan, &caller, &mut op)?
        };
        let (files, commit) = (std::mem::take(&mut plan.changes), op.commit);
        // The apply is recorded, so a failure to read the log's head must not be reported as its own.
        let trailers =
            (commit.is_none() && !how.dry_run).then(|| self.trailers(&answer.reply).ok());
        let trailers = trailers.flatten().unwrap_or_default();
        Ok(ApplyResult::Applied(answer.map(|task| AppliedTask {
            task,
            files,
            commit,
            trailers,
            dry_run: how.dry_run,
        })))
    }

    /// Runs the checks on the tree that is to be applied, and records what they find. Returns the task
    /// if that must stop the apply.
    pub(super) fn check_merge(
        &self,
        caller: &Caller,
        op: &Apply,
        task: &TaskRecord,
        tree: &TreeToCheck,
        options: &ScriptOptions,
    ) -> Result<Option<Answer<Brief>>> {
        let runner = self.script_runner(Some(tree.repo()), options)?;
        let found = self.run_checks(&Checks::of(task, Work::of(task)), Some(tree), &runner)?;
        let delivered = task.patch.as_ref().and_then(|patch| patch.tree.as_ref());
        let (passed, is_merged) = (found.has_passed(), delivered != Some(&tree.tree));
        let verdicts = found.into_verdicts(task, op.delivery.clone(), is_merged);
        let judged = self.record_verdicts(&Caller::new(caller.agent.clone(), None), verdicts)?;
        if !passed && !op.decision.force {
            return Ok(Some(judged));
        }
        self.client.warn_all(judged.warnings);
        Ok(None)
    }

    fn plan<'a>(
        &self,
        repo: &'a Repo,
        task: &TaskRecord,
        delivery: &Delivery,
        how: &ApplyOptions,
    ) -> Result<Plan<'a>> {
        let head = how.commit.then(|| self.client.get(&Describe {})).transpose()?;
        let message = head.map(|log| commit_message(task, how.message, &log));
        let mut warnings = Vec::new();
        let plan = Plan::new(repo, delivery, message.as_deref(), how.dry_run, &mut warnings);
        self.client.warn_all(warnings);
        plan.map_err(|error| self.naming_clash(repo, task, error))
            .map_err(with_task_number(task.number))
    }

    /// If `error` is a conflict with `HEAD`, says which tasks and commits it is with.
    fn naming_clash(&self, repo: &Repo, task: &TaskRecord, error: Error) -> Error {
        let named = || {
            error.facts.values.get("committed")?;
            let files: Vec<String> =
                serde_json::from_value(error.facts.values["files"].clone()).ok()?;
            let clash = self.clash(repo, task, &repo.head().ok()??, &files).ok()?;
            Some(conflict_with_commits(&clash.in_words()?, files))
        };
        named().unwrap_or(error)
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

pub(super) fn checked_merges(task: &TaskRecord) -> impl Iterator<Item = &str> {
    task.criteria.iter().flat_map(|it| &it.findings).filter_map(|it| it.merged_tree.as_deref())
}

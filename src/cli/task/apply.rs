//! `task apply`.

use serde::Serialize;

use super::{
    With,
    decide::Judgement,
    diff::delivered_patch,
    naming, start_of,
    submit::list_changes,
    verify::{self, TimeLimit},
};
use crate::{
    cli::{
        Exit,
        session::Session,
        view::{self, Text},
    },
    domain::{CommitId, audit::Checkpoint},
    error::{Code, Error, Result},
    git::{Change, Delivery, Plan, Repo, trailers},
    ops::{
        Caller, Mode,
        log::Describe,
        task::{Apply, Get, TaskRecord},
    },
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog task apply 12 --dry-run
  batonlog task apply 12 --verify --commit

The patch is merged with whatever the branch and your files have become. A conflict changes nothing.")]
pub struct Args {
    #[command(flatten)]
    judgement: Judgement,
    /// Commit the patch, leaving your other edits out; commit hooks do not run
    #[arg(long)]
    commit: bool,
    /// First run the task's checks on the merged result, which runs the worker's code
    #[arg(long, conflicts_with = "dry_run")]
    verify: bool,
    #[command(flatten)]
    limit: TimeLimit,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize, Default)]
struct Applied {
    files: Vec<Change>,
    commit: Option<CommitId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    dry_run: bool,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let (mut caller, judgement) = self.judgement.request(session)?;
        caller.inferred.extend(["commit", "tree"]);
        caller.local_options.extend(self.commit.then_some("commit"));
        caller.local_options.extend(self.verify.then_some("verify"));
        let mut op = Apply { judgement, commit: None, tree: None };
        let ask = |op: &Apply| {
            session
                .client
                .write(&caller.in_mode(if self.dry_run { Mode::DryRun } else { Mode::Ask }), op)
        };
        let task = match ask(&op) {
            Ok(earlier) if earlier.replayed => {
                return session.show(earlier, |task: &TaskRecord, text| {
                    view::task::moved(text, task, "Applied")
                });
            }
            Ok(allowed) => allowed.reply,
            Err(gate) if gate.code == Code::CriteriaNotMet && self.verify => {
                session.read(&Get::now(op.judgement.decision.task.clone()))?.task
            }
            Err(refusal) => return Err(refusal),
        };
        op.judgement.delivery = op.judgement.delivery.or_else(|| task.delivery.clone());

        let (repo, patch, start) =
            (Repo::required()?, delivered_patch(session, &task)?, start_of(session, &task)?);
        let delivery = Delivery {
            start: start.as_ref(),
            patch: &patch.0,
            tree: task.patch.as_ref().and_then(|patch| patch.tree.as_deref()),
        };
        let make_plan = || {
            let head = self.commit.then(|| session.read(&Describe {})).transpose()?;
            let message = head.map(|log| commit_message(&task, &log.head));
            let mut warnings = Vec::new();
            let plan = Plan::new(&repo, &delivery, message.as_deref(), self.dry_run, &mut warnings);
            warnings.into_iter().for_each(|warning| session.warn(warning));
            plan.map_err(naming(task.number))
        };
        if let (Some(meant), Some(here)) = (&task.branch, repo.branch()?)
            && **meant != *here
        {
            session.warn(format!(
                "the task is for the branch {meant}, and this checkout is on {here}"
            ));
        }

        let mut checked = None;
        if self.verify && verify::has_checks(&task) {
            let plan = make_plan()?;
            checked = Some(plan.identity()?);
            let worktree = plan.into_throwaway()?;
            let mut verdict = verify::blank_verdict(&task, op.judgement.delivery.clone());
            let passed = verify::run_checks(&task, worktree.path(), &self.limit, &mut verdict)?;
            (verdict.tree, verdict.merged) =
                (Some(worktree.tree.clone()), delivery.tree != Some(&worktree.tree));
            let judged =
                session.client.write(&Caller::new(caller.agent.clone(), None), &verdict)?;
            if !passed && !op.judgement.decision.force {
                return verify::show(session, judged, false);
            }
            judged.warnings.into_iter().for_each(|warning| session.warn(warning));
            op.tree = verdict.tree;
        } else if self.verify {
            session.warn("the task has no checks to run");
        }
        if self.verify {
            ask(&op)?;
        }

        let mut plan = make_plan()?;
        if checked.is_some() && checked != Some(plan.identity()?) {
            let message = "this checkout changed while the checks ran, so they were not of what would land; nothing was changed";
            return Err(Error::new(Code::Conflict, message, "Run the command again."));
        }
        let answer = if self.dry_run {
            session.read(&Get::now(op.judgement.decision.task))?.task.into()
        } else {
            plan.carry_out(|commit| {
                op.commit = commit;
                session.client.write(&caller, &op)
            })?
        };
        let more = Applied {
            files: std::mem::take(&mut plan.changes),
            commit: op.commit,
            dry_run: self.dry_run,
        };
        drop(plan);
        session.show(answer.map(|task| With { task, more }), applied)
    }
}

fn applied(With { task, more }: &With<TaskRecord, Applied>, text: &mut Text) {
    let (number, holder) = (task.number, task.holder.as_deref().unwrap_or("its holder"));
    text.line(match (more.dry_run, &more.commit) {
        (true, _) => format!(
            "Task {number} from {holder} applies cleanly. This was a dry run: nothing was changed."
        ),
        (false, Some(commit)) => format!("Applied task {number} from {holder} as commit {commit}."),
        (false, None) => format!("Applied task {number} from {holder} to the working tree."),
    });
    if more.files.is_empty() {
        text.line("Its changes are in the working tree already.");
    }
    list_changes(text, &more.files);
    view::task::next(text, task);
}

fn commit_message(task: &TaskRecord, head: &Checkpoint) -> String {
    let subject = view::escape(&view::preview(
        if task.goal.trim().is_empty() { &task.id } else { &task.goal },
        71,
    ));
    let note = task
        .result
        .as_deref()
        .map(|note| view::indented(note.trim(), "") + "\n")
        .unwrap_or_default();
    trailers::message(&format!("{subject}\n\n{note}"), &task.id, head)
}

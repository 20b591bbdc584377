//! `task apply`.

use serde::Serialize;

use super::{
    With, decide::Judgement, diff::delivered_patch, naming, start_of, submit::list_changes,
};
use crate::{
    cli::{
        Exit,
        session::Session,
        view::{self, Text},
    },
    domain::CommitId,
    error::Result,
    git::{Change, Delivery, Plan, Repo},
    ops::{
        Answer, Mode,
        task::{Apply, Get, TaskRecord},
    },
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog task apply 12 --dry-run
  batonlog task apply 12 --commit

The patch is merged with whatever the branch and your files have become. A conflict changes nothing.")]
pub struct Args {
    #[command(flatten)]
    judgement: Judgement,
    /// Commit the patch, leaving your other edits out; commit hooks do not run
    #[arg(long)]
    commit: bool,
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
        caller.inferred.push("commit");
        caller.local_options.extend(self.commit.then_some("commit"));
        let mut op = Apply { judgement, commit: None };
        let rehearsed = session
            .client
            .write(&caller.in_mode(if self.dry_run { Mode::DryRun } else { Mode::Ask }), &op)?;
        if rehearsed.replayed {
            return session.show(rehearsed, |task: &TaskRecord, text| {
                view::task::moved(text, task, "Applied")
            });
        }
        let task = rehearsed.reply;
        op.judgement.delivery.clone_from(&task.delivery);

        let (repo, patch) = (Repo::required()?, delivered_patch(session, &task)?);
        let tree = task.patch.as_ref().and_then(|patch| patch.tree.as_deref());
        let start = start_of(session, &task)?;
        let delivery = Delivery { start: start.as_ref(), patch: &patch.0, tree };
        let message = self.commit.then(|| commit_message(&task));
        let mut warnings = Vec::new();
        let plan = Plan::new(&repo, &delivery, message.as_deref(), self.dry_run, &mut warnings);
        warnings.into_iter().for_each(|warning| session.warn(warning));
        let mut plan = plan.map_err(naming(task.number))?;
        if let (Some(meant), Some(here)) = (&task.branch, repo.branch()?)
            && **meant != *here
        {
            session.warn(format!(
                "the task is for the branch {meant}, and this checkout is on {here}"
            ));
        }

        let answer = if self.dry_run {
            session.read(&Get { task: op.judgement.decision.task })?.task.into()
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
        let Answer { reply: task, replayed, warnings } = answer;
        session.show(Answer { reply: With { task, more }, replayed, warnings }, applied)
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

fn commit_message(task: &TaskRecord) -> String {
    let subject = view::escape(&view::preview(&task.goal, 71));
    let note = task
        .result
        .as_deref()
        .map(|note| view::indented(note.trim(), "") + "\n")
        .unwrap_or_default();
    format!("{subject}\n\n{note}Batonlog-Task: {}\n", task.id)
}

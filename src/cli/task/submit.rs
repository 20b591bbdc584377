//! `task submit`.

use std::path::PathBuf;

use super::{naming, required_start, start_of};
use crate::{
    cli::{
        Exit,
        input::{self, Note, TaskName, Token},
        session::Session,
        view::{self, DIM, PLAIN, Text, cell, counted},
    },
    domain::Content,
    error::{Code, Result},
    git::{self, Change, Repo},
    interrupt,
    ops::{
        Caller, Mode,
        task::{Get, Submit, TaskRecord},
    },
};

const MOST_FILES_SHOWN: usize = 50;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog task submit 12 --note 'The redirect now keeps the query string'
  batonlog task submit 12 --patch-file fix.patch

It sends all that differs from the task's starting tree: commits, edits, and new files that are not
ignored. It changes nothing in the checkout.")]
pub struct Args {
    #[command(flatten)]
    task: TaskName,
    #[command(flatten)]
    note: Note,
    /// Send this diff instead, or stdin if it is -
    #[arg(long, value_name = "FILE")]
    patch_file: Option<PathBuf>,
    #[command(flatten)]
    token: Token,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let (mut caller, note, claim) = (session.caller()?, self.note.read()?, self.token.get()?);
        let given = self
            .patch_file
            .as_deref()
            .map(|path| input::artifact("--patch-file", path))
            .transpose()?;
        caller.inferred = if given.is_some() { vec!["tree"] } else { vec!["tree", "patch"] };
        let task = session.read(&Get::now(self.task.name.clone()))?.task;
        let mut op =
            Submit { task: self.task.name, claim, note, patch: Content::default(), tree: None };

        let changes = match given {
            Some(patch) => check(session, &task, patch, &mut op),
            None if is_repeat(session, &caller, &op) => Ok(Vec::new()),
            None => capture(session, &task, &mut op),
        };
        let changes = changes.map_err(naming(task.number))?;
        interrupt::check()?;
        session.show(session.client.write(&caller, &op)?, |task: &TaskRecord, text| {
            text.line(format!("Submitted task {} to {}.", task.number, task.from_agent));
            list_changes(text, &changes);
            view::task::next(text, task);
        })
    }
}

pub fn list_changes(text: &mut Text, changes: &[Change]) {
    let row = |change: &Change| {
        vec![
            cell(DIM, format!("  {}", change.change)),
            cell(PLAIN, String::from_utf8_lossy(&change.path)),
        ]
    };
    text.table(&changes.iter().take(MOST_FILES_SHOWN).map(row).collect::<Vec<_>>(), |_, _| ());
    if changes.len() > MOST_FILES_SHOWN {
        text.styled(
            DIM,
            format!("  and {}", counted(changes.len() - MOST_FILES_SHOWN, "more file")),
        );
    }
}

/// Whether the key has delivered already, in which case the working tree no longer matters.
fn is_repeat(session: &Session, caller: &Caller, op: &Submit) -> bool {
    let rehearsal = caller.in_mode(Mode::DryRun);
    caller.key.is_some() && session.client.write(&rehearsal, op).is_ok_and(|answer| answer.replayed)
}

fn capture(session: &Session, task: &TaskRecord, op: &mut Submit) -> Result<Vec<Change>> {
    let (start, mut warnings) = (required_start(session, task)?, Vec::new());
    let captured = git::capture(&Repo::required()?, &start, &mut warnings);
    warnings.into_iter().for_each(|warning| session.warn(warning));
    let captured = captured?;
    (op.patch, op.tree) = (Content(captured.patch), Some(captured.tree));
    Ok(captured.changes)
}

fn check(
    session: &Session,
    task: &TaskRecord,
    patch: Content,
    op: &mut Submit,
) -> Result<Vec<Change>> {
    let repo = match Repo::here() {
        Err(error) if error.code == Code::GitMissing => None,
        repo => repo?,
    };
    let checked = git::check_patch(repo.as_ref(), start_of(session, task)?.as_ref(), &patch.0)?;
    if checked.is_none() {
        session.warn("the task's base commit is not at hand here, so the patch was not checked");
    }
    let (tree, changes) = checked.unzip();
    (op.patch, op.tree) = (patch, tree);
    Ok(changes.unwrap_or_default())
}

//! The worker's tools.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    files::{DryRun, attachments, with_script_options, workspace},
    page::{about_task, changed_task},
    steer,
};
use crate::{
    checkout::{ScriptOptions, SubmitOptions, Workspace, git::Choices},
    domain::{
        Content, TaskStep,
        error::{Code, Error, Result},
        phrase::phrase,
        string_enum,
    },
    engine::ops::task::{self, Claim, Next, Release, Renew, Reply, Submit, TaskRecord},
    frontend::{
        mcp::{arguments::Arguments, call::Call},
        view::{self, outcome},
    },
};

#[derive(Deserialize, JsonSchema)]
pub struct ClaimChoice {
    action: Option<ClaimAction>,
}

string_enum! {
    ClaimAction("an action") { Claim = "claim", Checkout = "checkout", Renew = "renew", Release = "release" }
}

pub fn claim(call: &Call, mut arguments: Arguments) -> Result<String> {
    arguments.drop_empty("");
    match arguments.take::<ClaimChoice>()?.action.unwrap_or(ClaimAction::Claim) {
        ClaimAction::Claim => {
            let brief = match arguments.text("task") {
                Some(_) => call.write(&arguments.finish::<Claim>()?)?,
                None => call.write(&arguments.finish::<Next>()?)?,
            };
            call.memory.note(brief.task.number, |held| held.claim = brief.task.claim.clone());
            about_task(call, brief.task.number, |text| view::task::brief(text, &brief))
        }
        ClaimAction::Checkout if call.settings.location.is_hosted() => Err(Error::new(
            Code::NotACheckout,
            "a hub has no checkout",
            phrase!["In your own, run ", TaskStep::Checkout.on_unnamed_task(), "."],
        )),
        ClaimAction::Checkout => {
            let workspace = workspace(call, &mut arguments)?;
            let task = workspace.task(&arguments.finish::<task::Get>()?.task)?;
            let (path, _) =
                with_script_options(call, None, |it| workspace.checkout(&task, None, it))?;
            call.memory.note(task.number, |held| held.worktree = Some(path.clone()));
            about_task(call, task.number, |text| {
                outcome::checked_out(text, &task, &path.to_string_lossy(), false)
            })
        }
        ClaimAction::Renew => {
            fill_claim(call, &mut arguments)?;
            changed_task(call, call.write(&arguments.finish::<Renew>()?)?, outcome::renewed)
        }
        ClaimAction::Release => {
            fill_claim(call, &mut arguments)?;
            let op = arguments.finish::<Release>()?.counted_if_launched(call.settings.is_launched);
            changed_task(call, call.write(&op)?, outcome::released)
        }
    }
}

pub fn submit(call: &Call, mut arguments: Arguments) -> Result<String> {
    arguments.drop_empty("");
    fill_claim(call, &mut arguments)?;
    let task = call
        .client
        .get(&task::Get::now(arguments.text("task").unwrap_or_default().to_owned()))?
        .task;
    let workspace = workspace_of_work(call, &task, &mut arguments)?;
    arguments.fill("patch", Content::default());
    let (choices, dry_run) = (arguments.take::<Choices>()?, arguments.take::<DryRun>()?.dry_run);
    let op: Submit = arguments.finish()?;
    let how = SubmitOptions { patch: None, choices, dry_run };
    let submitted = call.client.keep_warnings(workspace.submit(call.caller(), op, how)?);
    about_task(call, submitted.task.number, |text| outcome::submitted(&submitted, text))
}

/// Runs the checks on the holder's work, before it is delivered.
pub fn check(
    call: &Call,
    task: &TaskRecord,
    mut arguments: Arguments,
    options: &ScriptOptions,
) -> Result<String> {
    let checked =
        workspace_of_work(call, task, &mut arguments)?.check_before_submitting(task, options)?;
    let passed = checked.has_passed();
    call.failed.set(!passed);
    let (_, verdict) = checked.into_verdicts(task, None, false);
    about_task(call, task.number, |text| outcome::tried(text, task, &verdict.findings, passed))
}

/// The checkout that holds the work on `task`: the one that the call names, or else the worktree
/// that this server made.
fn workspace_of_work<'a>(
    call: &'a Call,
    task: &TaskRecord,
    arguments: &mut Arguments,
) -> Result<Workspace<'a>> {
    let worktree = call.memory.recall(task.number).worktree.filter(|dir| dir.exists());
    arguments.fill("dir", worktree.map(|dir| dir.to_string_lossy().into_owned()));
    let workspace = workspace(call, arguments)?;
    // A restarted server has forgotten its worktrees, so it cannot tell which checkout holds the
    // work.
    if let (None, Some(worktree)) = (&workspace.dir, workspace.worktree_beside(task)?) {
        let message = format!(
            "the task has a worktree at {}, so its work may be there or here",
            worktree.display()
        );
        return Err(Error::new(
            Code::Ambiguous,
            message,
            "Give dir: that path, or . for this checkout.",
        ));
    }
    Ok(workspace)
}

pub fn reply(call: &Call, mut arguments: Arguments) -> Result<String> {
    arguments.drop_empty("note");
    if let Some(place) = arguments.take::<steer::CommentPlace>()?.at {
        return steer::comment(call, &place, arguments);
    }
    // Anyone may send a plain message, even after losing their claim, so only a status needs the
    // claim.
    if arguments.text("status").is_some() {
        fill_claim(call, &mut arguments)?;
    }
    let attachments = attachments(&mut arguments)?;
    let op = Reply { attachments, ..arguments.finish()? };
    changed_task(call, call.write(&op)?, |task, text| {
        outcome::replied(text, task, op.status.is_some())
    })
}

/// Fills in the claim that this server made on the task, unless the call gives one.
fn fill_claim(call: &Call, arguments: &mut Arguments) -> Result<()> {
    let name = arguments.text("task").ok_or_else(|| {
        Error::new(Code::Usage, "this action needs the argument task", "Give the task's number.")
    })?;
    let held = call.memory.recall(call.client.get(&task::Get::now(name.to_owned()))?.task.number);
    arguments.fill("claim", &held.claim);
    Ok(())
}

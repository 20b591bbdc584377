//! The requester's and the reviewer's tools.

use std::{num::NonZeroU64, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    files::{DryRun, attachments, with_script_options, workspace},
    page::{self, about_task, changed_task},
    work,
};
use crate::{
    checkout::{ApplyOptions, ApplyResult, Place, ScriptOptions},
    domain::{EventId, NextStep, State, error::Result, string_enum},
    engine::ops::{
        Caller, Mode, chain,
        task::{self, Brief},
    },
    frontend::{
        mcp::{arguments::Arguments, call::Call},
        view::{
            self,
            outcome::{self, Decided},
        },
    },
};

#[derive(Deserialize, JsonSchema)]
pub struct VerifyTarget {
    task: String,
    delivery: Option<EventId>,
}

#[derive(Deserialize, JsonSchema)]
pub struct TimeLimit {
    timeout_s: Option<NonZeroU64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ApplyArguments {
    #[serde(default)]
    commit: bool,
    #[serde(default)]
    verify: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct JudgeChoice {
    action: JudgeAction,
}

#[derive(Deserialize, JsonSchema)]
pub struct Keep {
    /// Retry from the delivered changes.
    #[serde(default)]
    keep: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct ChainChoice {
    action: ChainAction,
}

string_enum! {
    JudgeAction("an action") {
        Verdict = "verdict",
        Accept = "accept",
        Reject = "reject",
        Retry = "retry",
        Cancel = "cancel",
        Archive = "archive",
    }
}

string_enum! {
    ChainAction("an action") { Create = "create", Step = "step", Remove = "remove" }
}

pub fn create(call: &Call, mut arguments: Arguments) -> Result<String> {
    arguments.drop_empty("to_agent goal done");
    let dry_run = arguments.take::<DryRun>()?.dry_run;
    let (caller, place) = fill_place(call, &mut arguments)?;
    let caller = caller.in_mode(if dry_run { Mode::DryRun } else { Mode::Write });
    let op: task::Create = arguments.finish()?;
    let op = task::Create {
        criteria: place.with_checks(op.criteria),
        lander: op.lander.or(place.lander),
        budget_usd: op.budget_usd.or(place.budget_usd),
        ..op
    };
    let created = call.write_as(&caller, &op)?;
    if dry_run {
        return Ok(page::dry_run(call, |text| outcome::dry_run(text, &created)));
    }
    let handoff = view::task::handoff(call, &created.record);
    about_task(call, created.record.number, |text| outcome::created(text, &created, &handoff))
}

pub fn verify(call: &Call, mut arguments: Arguments) -> Result<String> {
    arguments.drop_empty("");
    let limit = arguments.take::<TimeLimit>()?;
    let VerifyTarget { task, delivery } = arguments.take()?;
    let record = call.client.get(&task::Get::now(task.clone()))?.task;
    if record.state != State::Ready
        && !record.state.is_final()
        && record.holder.as_ref() == Some(&call.settings.agent)
    {
        return limit.checking(call, |options| work::check(call, &record, arguments, options));
    }
    let workspace = workspace(call, &mut arguments)?;
    let (judged, passed) = limit
        .checking(call, |checking| workspace.verify(call.caller(), &task, delivery, checking))?;
    checked(call, &call.client.keep_warnings(judged), passed, false)
}

pub fn judge(call: &Call, mut arguments: Arguments) -> Result<String> {
    fn decide<O: Decided>(call: &Call, arguments: Arguments) -> Result<String> {
        changed_task(call, call.write(&arguments.finish::<O>()?)?, outcome::decided::<O>)
    }
    arguments.drop_empty("");
    match arguments.take::<JudgeChoice>()?.action {
        JudgeAction::Verdict => {
            let attachments = attachments(&mut arguments)?;
            let brief = call.write(&task::Verdict { attachments, ..arguments.finish()? })?;
            about_task(call, brief.task.number, |text| outcome::judged(&brief, text))
        }
        JudgeAction::Accept => decide::<task::Accept>(call, arguments),
        JudgeAction::Reject => decide::<task::Reject>(call, arguments),
        JudgeAction::Retry if arguments.take::<Keep>()?.keep => changed_task(
            call,
            call.write(&arguments.finish::<task::Rework>()?)?,
            outcome::decided::<task::Retry>,
        ),
        JudgeAction::Retry => decide::<task::Retry>(call, arguments),
        JudgeAction::Cancel => decide::<task::Cancel>(call, arguments),
        JudgeAction::Archive => decide::<task::Archive>(call, arguments),
    }
}

pub fn apply(call: &Call, mut arguments: Arguments) -> Result<String> {
    arguments.drop_empty("");
    let (workspace, limit) = (workspace(call, &mut arguments)?, arguments.take::<TimeLimit>()?);
    let (ApplyArguments { commit, verify }, DryRun { dry_run }) =
        (arguments.take()?, arguments.take()?);
    let (mut caller, mut judgement) = (call.caller(), arguments.finish::<task::Judgement>()?);
    judgement.delivery =
        workspace.pin_delivery(&judgement.decision.task, judgement.delivery, &mut caller)?;
    let landing = limit.checking(call, |checking| {
        workspace.apply(
            caller,
            judgement,
            &ApplyOptions { commit, message: None, dry_run, verify: verify.then_some(checking) },
        )
    });
    match landing? {
        ApplyResult::Applied(answer) => {
            let landed = call.client.keep_warnings(answer);
            about_task(call, landed.task.number, |text| outcome::applied(&landed, text))
        }
        ApplyResult::Replayed(answer) => {
            changed_task(call, call.client.keep_warnings(answer), outcome::decided::<task::Apply>)
        }
        ApplyResult::CheckFailed(judged) => {
            checked(call, &call.client.keep_warnings(judged), false, true)
        }
    }
}

pub fn chain(call: &Call, mut arguments: Arguments) -> Result<String> {
    let action = arguments.take::<ChainChoice>()?.action;
    arguments.drop_empty(if action == ChainAction::Step { "result" } else { "" });
    let chain = match action {
        ChainAction::Create => {
            let (caller, _) = fill_place(call, &mut arguments)?;
            call.write_as(&caller, &arguments.finish::<chain::Create>()?)?
        }
        ChainAction::Step => {
            let mut op: chain::Advance = arguments.finish()?;
            let show = |nearby| call.client.get(&chain::Show { id: op.id.clone(), nearby });
            let steps = call.client.with_newer_option(show)?.steps;
            op.claim = steps
                .iter()
                .find(|step| step.step == op.step)
                .and_then(|step| call.memory.recall(step.task).claim);
            call.client.keep_warnings(call.client.advance_chain(call.caller(), op)?)
        }
        ChainAction::Remove => {
            let op: chain::Remove = arguments.finish()?;
            return Ok(
                match call.client.remove(&call.caller(), &op, &op.id, false)?.reply.removed {
                    true => format!("Removed the chain {}.\n", op.id),
                    false => format!("There is no chain {} to remove.\n", op.id),
                },
            );
        }
    };
    Ok(page::after_write(
        call,
        &NextStep::ShowChain { id: chain.progress.id.to_string() },
        |text| view::chain::describe(text, &chain, false),
    ))
}

/// Fills in the project, branch and base from the checkout. The returned caller records which of
/// them were inferred.
fn fill_place(call: &Call, arguments: &mut Arguments) -> Result<(Caller, Place)> {
    let (mut caller, mut warnings) = (call.caller(), Vec::new());
    let place = workspace(call, arguments)?.place(arguments.take()?, &mut caller, &mut warnings)?;
    call.client.warn_all(warnings);
    arguments.fill("project", &place.project);
    arguments.fill("branch", &place.branch);
    arguments.fill("base_commit", &place.base_commit);
    Ok((caller, place))
}

/// The result of running checks. A failed check is an error, as on the command line, so that a
/// model cannot mistake it for a pass.
fn checked(call: &Call, brief: &Brief, passed: bool, was_to_apply: bool) -> Result<String> {
    call.failed.set(!passed);
    about_task(call, brief.task.number, |text| outcome::checked(text, brief, passed, was_to_apply))
}

impl TimeLimit {
    fn checking<T>(&self, call: &Call, run: impl FnOnce(&ScriptOptions) -> T) -> T {
        with_script_options(call, self.timeout_s.map(|it| Duration::from_secs(it.get())), run)
    }
}

//! The tools that make a plan, edit a task and comment on a delivery.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    files::{DryRun, own_workspace, workspace},
    page::{self, about_task, changed_task},
};
use crate::{
    domain::{Name, NextStep, comment::LineComment, error::Result, plan_order::PlannedTask},
    engine::ops::{Mode, task},
    frontend::{
        mcp::{arguments::Arguments, call::Call},
        view::{self, outcome},
    },
};

#[derive(Deserialize, JsonSchema)]
pub struct NewPlan {
    name: Name,
    tasks: Vec<PlannedTask>,
}

#[derive(Deserialize, JsonSchema)]
pub struct CommentPlace {
    /// PATH:LINE, to comment on the delivery.
    pub at: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct NewComment {
    task: String,
    note: String,
}

pub fn plan(call: &Call, mut arguments: Arguments) -> Result<String> {
    arguments.drop_empty("name");
    let (DryRun { dry_run }, workspace) = (arguments.take()?, workspace(call, &mut arguments)?);
    let (place, NewPlan { name, mut tasks }) = (arguments.take()?, arguments.finish()?);
    // Some models fill in every field, and give the unused ones empty values.
    for task in &mut tasks {
        task.name.take_if(|name| name.is_empty());
        task.done.take_if(|done| done.is_empty());
        task.reviewers.take_if(|reviewers| reviewers.is_empty());
    }
    let caller = call.caller().in_mode(if dry_run { Mode::DryRun } else { Mode::Write });
    let planned =
        call.client.keep_warnings(workspace.run_plan(caller, name, tasks, Vec::new(), place)?);
    let report = |text: &mut view::Text| view::plan::report(text, &planned, dry_run);
    Ok(if dry_run {
        page::dry_run(call, report)
    } else {
        page::after_write(call, &NextStep::ListTasks, report)
    })
}

pub fn edit(call: &Call, mut arguments: Arguments) -> Result<String> {
    arguments.drop_empty("");
    let op: task::Edit = arguments.finish()?;
    let task = call.client.keep_warnings(own_workspace(call).edit(&call.caller(), op.clone())?);
    about_task(call, task.number, |text| outcome::edited(text, &task, &op))
}

pub fn comment(call: &Call, place: &str, arguments: Arguments) -> Result<String> {
    let NewComment { task, note } = arguments.finish()?;
    let op = task::Comment { task, delivery: None, comments: vec![LineComment::at(place, note)?] };
    let task = call.client.keep_warnings(own_workspace(call).comment(&call.caller(), &op)?);
    changed_task(call, task, outcome::commented)
}

//! opencode-task-utils' tools, which take its arguments and reply in plain text.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    domain::{
        Agent, ItemId, Name, NextStep,
        error::{Code, Error, Result},
        phrase::Wording,
        request::NO_PROJECT,
        text::{escape, preview},
    },
    engine::ops::{
        chain::{self, Chain, NewStep},
        result::{self, SavedResult},
    },
    frontend::{
        mcp::{
            arguments::Arguments,
            call::Call,
            tool::{Access, Tool},
            tool_set::ToolSet,
        },
        view::{Audience, command_line::ShellCommands, counted, errors, writers},
    },
};

#[derive(Deserialize, JsonSchema)]
struct ResultId {
    /// Letters, digits, `_` and `-`.
    task_id: Option<ItemId>,
}

#[derive(Deserialize, JsonSchema)]
struct ChainId {
    /// Letters, digits, `_` and `-`.
    chain_id: Option<ItemId>,
}

#[derive(Deserialize, JsonSchema)]
struct Plan {
    steps: Vec<NewStep>,
    /// What `{previous}` stands for in the first step.
    initial_input: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Removal {
    /// Also delete the files that hold copies of the results.
    #[serde(default)]
    delete_file: bool,
}

pub fn tool_set() -> ToolSet {
    let handlers = vec![
        Tool::new(
            "task_save",
            Access::Close,
            "Save a result, or a new version of one, and write a copy to a file.",
        )
        .takes::<ResultId>("task_id")
        .takes::<result::Save>("content title status chain_id step")
        .requires("task_id content")
        .handled_by(save),
        Tool::new(
            "task_list",
            Access::Read,
            "List saved results, newest first. With chain_id, also that chain's progress and \
             next prompt.",
        )
        .takes::<result::List>("chain_id status before limit")
        .handled_by(list),
        Tool::new(
            "task_chain",
            Access::Append,
            "Define a chain of steps, and get the first prompt.",
        )
        .takes::<ChainId>("chain_id")
        .takes::<Plan>("steps.prompt steps.title steps.done steps.agent initial_input")
        .requires("chain_id steps")
        .handled_by(create),
        Tool::new(
            "task_step",
            Access::Append,
            "Finish a chain's next step with its result, and get the prompt after it.",
        )
        .takes::<ChainId>("chain_id")
        .takes::<chain::Advance>("step result failed")
        .requires("chain_id step result")
        .handled_by(step),
        Tool::new(
            "task_rm",
            Access::Close,
            "Remove one result (task_id), or a chain and its results (chain_id). Safe to repeat.",
        )
        .takes::<ResultId>("task_id")
        .takes::<ChainId>("chain_id")
        .takes::<Removal>("delete_file")
        .handled_by(remove),
    ];
    let instructions =
        |_: &Agent| "Saved results and chains of steps, kept in a batonlog log.".to_owned();
    ToolSet { handlers, instructions, explain }
}

fn explain(call: &Call, error: Error) -> String {
    /// Words the step that shows a chain as a call to `task_list`, and every other step as a shell
    /// command.
    struct Steps<'a>(ShellCommands<'a>);
    impl Wording for Steps<'_> {
        fn step(&self, step: &NextStep) -> String {
            match step {
                NextStep::ShowChain { id } => format!("task_list(chain_id=\"{id}\")"),
                _ => self.0.step(step),
            }
        }
    }
    let shell = ShellCommands { location: call.location(), agent: Some(&call.settings.agent) };
    let error = errors::worded(&error, &Steps(shell));
    format!("Error: {}. {}", escape(&error.message), escape(&error.hint))
}

fn save(call: &Call, mut arguments: Arguments) -> Result<String> {
    arguments.drop_empty("task_id content");
    let id = arguments.take::<ResultId>()?.task_id;
    arguments.fill("id", id);
    let op: result::Save = arguments.finish()?;
    let SavedResult { id, status, .. } = call.write(&op)?;
    let place =
        call.client.write_result_file(&id).map(|path| format!(" to `{path}`")).unwrap_or_default();
    reply(
        call,
        format!("Saved `{id}`{place} ({} chars, status: {status})", op.content.chars().count()),
    )
}

fn list(call: &Call, mut arguments: Arguments) -> Result<String> {
    arguments.drop_empty("");
    let op: result::List = arguments.finish()?;
    let found = call.client.get(&op)?;
    let line = |result: &SavedResult| {
        let SavedResult { id, status, saved_at, saved_by, .. } = result;
        let chain =
            result.chain_id.as_ref().map(|chain| format!(", chain `{chain}`")).unwrap_or_default();
        let step = result.step.map(|step| format!(", step {step}")).unwrap_or_default();
        format!(
            "• `{id}` — {} ({status}) {saved_at}, by {saved_by}{chain}{step}",
            escape(&preview(&result.title, 200))
        )
    };
    let mut lines: Vec<_> = found.results.iter().map(line).collect();
    match found.results.last() {
        Some(oldest) if found.has_more => {
            lines.push(format!("There are more. Call again with before={}.", oldest.seq))
        }
        None => lines.push("No saved result matches.".to_owned()),
        _ => {}
    }
    match op.chain_id.map(|id| call.client.get(&chain::Show { id, nearby: false })) {
        Some(Err(error)) if error.code != Code::NotFound => return Err(error),
        Some(Ok(chain)) => lines.push(format!("\n{}", progress(&chain))),
        _ => {}
    }
    reply(call, lines.join("\n"))
}

fn create(call: &Call, mut arguments: Arguments) -> Result<String> {
    let Plan { steps, initial_input } = arguments.take()?;
    let id = arguments.take::<ChainId>()?.chain_id.expect("the tool requires it");
    let project = Name::trusted(NO_PROJECT);
    let op =
        chain::Create { id, steps, input: initial_input, project, branch: None, base_commit: None };
    reply(call, progress(&call.write(&op)?))
}

fn step(call: &Call, mut arguments: Arguments) -> Result<String> {
    let id = arguments.take::<ChainId>()?.chain_id;
    arguments.fill("id", id);
    let answer = call.client.advance_chain(call.caller(), arguments.finish()?)?;
    reply(call, progress(&call.client.keep_warnings(answer)))
}

fn remove(call: &Call, mut arguments: Arguments) -> Result<String> {
    arguments.drop_empty("");
    let (ResultId { task_id }, ChainId { chain_id }) = (arguments.take()?, arguments.take()?);
    let (caller, Removal { delete_file }) = (call.caller(), arguments.finish()?);
    let (what, answer) = match (task_id, chain_id) {
        (Some(id), None) => ("task", call.client.remove_result(&caller, id, delete_file)?),
        (None, Some(id)) => (
            "chain",
            call.client.remove(
                &caller,
                &chain::Remove { id: id.clone(), force: false },
                &id,
                delete_file,
            )?,
        ),
        _ => {
            return Err(Error::new(
                Code::Usage,
                "give exactly one of task_id and chain_id",
                "Call again with one.",
            ));
        }
    };
    let result::Removed { id, removed, results } = call.client.keep_warnings(answer);
    let files = if delete_file { " with content files" } else { "" };
    reply(
        call,
        match removed {
            true => format!(
                "Deleted {what} `{id}` ({} removed){files}.",
                counted(results.len(), "task")
            ),
            false => format!("The {what} `{id}` was not found. Nothing to delete."),
        },
    )
}

/// Describes a chain's progress. The next prompt comes last and unchanged, so that it can be passed
/// on whole.
fn progress(Chain { progress, next, steps, .. }: &Chain) -> String {
    let (id, done, total) = (&progress.id, progress.steps_done, progress.steps_total);
    let mut out = format!("Chain `{id}`: {done}/{total} steps done.\n");
    let Some(next) = next else { return out + "All steps completed!" };
    for step in steps.iter().skip_while(|it| it.step < next.step).take(20) {
        out.push_str(&format!(
            "{}. {} ({})\n",
            step.step,
            escape(&preview(&step.title, 80)),
            step.state
        ));
    }
    let (step, writer) = (next.step, writers(&progress.created_by, next.previous_by.as_ref()));
    format!(
        "{out}\nCarry out step {step}, then call task_step(chain_id=\"{id}\", step={step}, result=…). Its prompt, from {writer}:\n\n{}",
        next.prompt
    )
}

fn reply(call: &Call, text: String) -> Result<String> {
    let warnings = call.take_warnings().into_iter().map(|warning| format!("Warning: {warning}\n"));
    Ok(warnings.chain([text]).collect())
}

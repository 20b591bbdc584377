//! Wording next steps and options for a model: a step becomes a tool call, and an option becomes
//! the name of an argument.

use std::fmt;

use serde_json::{Value, json};

use crate::{
    client::Location,
    domain::{Agent, Fence, NextStep, TaskStep, Timestamp, criteria, phrase::Wording},
    engine::ops::{
        Answer,
        task::{Brief, Get},
    },
    frontend::{
        mcp::call::Call,
        view::{
            Audience,
            command_line::{BareCommands, ShellCommands, words},
        },
    },
};

/// A tool's name, and its arguments as a JSON object.
pub struct ToolCall(&'static str, Value);

/// The tool call that carries out `step`, if this server offers one.
pub fn tool_call(call: &Call, step: &NextStep) -> Option<ToolCall> {
    let needs_files = matches!(step, NextStep::OnTask { step: TaskStep::Checkout, .. });
    if needs_files && call.settings.location.is_hosted() {
        return None;
    }
    let found = for_step(step)?;
    let tool = call.offered.iter().find(|tool| tool.name == found.0)?;

    let takes_all = found.1.as_object()?.keys().all(|name| tool.properties.contains_key(name));
    takes_all.then_some(found)
}

impl Wording for Call<'_> {
    /// Falls back to a shell command if no tool carries out the step.
    fn step(&self, step: &NextStep) -> String {
        match tool_call(self, step) {
            Some(tool_call) => tool_call.to_string(),
            None => self.shell_command(Some(&self.settings.agent), step),
        }
    }

    fn option(&self, name: &str) -> String {
        let argument = name.replace('-', "_");
        if self.tool.properties.contains_key(&argument) {
            argument
        } else {
            BareCommands.option(name)
        }
    }
}

impl Audience for Call<'_> {
    fn me(&self) -> Option<Agent> {
        Some(self.settings.agent.clone())
    }

    fn now(&self) -> Timestamp {
        self.client.now()
    }

    fn location(&self) -> &Location {
        &self.settings.location
    }

    fn own_command(&self, words: &str) -> String {
        ShellCommands { location: self.location(), agent: Some(&self.settings.agent) }
            .command(words)
    }

    /// A model does what it is told is next, so it is told to read a change before it is told to run,
    /// judge or take it.
    fn step_towards(&self, step: NextStep) -> NextStep {
        use TaskStep::{Accept, Apply, Land, Pass, RunChecks};
        let task = match &step {
            NextStep::OnTask { task, step: Pass(_) | Apply | Accept | RunChecks | Land } => {
                task.clone()
            }
            NextStep::LandOn { task, .. } => task.map(|number| number.to_string()),
            _ => None,
        };
        task.filter(|task| has_unread_change(self, task))
            .map_or(step, |task| TaskStep::ReadChange.on(task))
    }

    fn shell_command(&self, agent: Option<&Agent>, step: &NextStep) -> String {
        ShellCommands { location: self.location(), agent }.command(&words_without_verdict(step))
    }

    fn command_for(&self, agent: Option<&Agent>, step: &NextStep) -> String {
        if agent.is_none_or(|agent| *agent == self.settings.agent) {
            self.step(step)
        } else {
            self.shell_command(agent, step)
        }
    }
}

fn has_unread_change(call: &Call, name: &str) -> bool {
    let Ok(Answer { reply: Brief { task, .. }, .. }) = call.client.read(&Get::now(name.to_owned()))
    else {
        return true;
    };
    let me = &call.settings.agent;
    // A hub remembers nothing between calls, so an opinion also counts as having read it.
    let mut findings = task.criteria.iter().flat_map(|criterion| &criterion.findings);
    task.patch.is_some()
        && call.memory.recall(task.number).shown_delivery != task.delivery
        && !findings.any(|finding| finding.by == *me && !finding.ran)
}

/// Like `words`, but leaves a verdict for its reader to choose.
fn words_without_verdict(step: &NextStep) -> String {
    match step {
        NextStep::OnTask { step: TaskStep::Pass(_), .. } => {
            words(step).replace(" --pass ", " <--pass or --fail> ")
        }
        _ => words(step),
    }
}

impl ToolCall {
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.1[name] = value.into();
        self
    }

    /// Adds the fencing token. A withheld token needs no placeholder, because the server fills in
    /// the claim that it made.
    fn fenced(self, fence: &Fence) -> Self {
        match fence {
            Fence::Claim(claim) => self.with("claim", &**claim),
            Fence::None | Fence::Withheld => self,
        }
    }
}

impl fmt::Display for ToolCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.0, self.1)
    }
}

fn for_step(step: &NextStep) -> Option<ToolCall> {
    use NextStep::*;
    Some(match step {
        OnTask { task, step } => return for_task_step(task.as_deref().unwrap_or("TASK"), step),
        OnDelivery { .. } => return None,
        CreateTask => ToolCall("task_create", json!({})),
        ListTasks => ToolCall("task_list", json!({})),
        ShowSummary => ToolCall("task_list", json!({"show": "status"})),
        ListStuckTasks => ToolCall("task_list", json!({"stuck": true})),
        WaitForNextTask | WaitForInbox => ToolCall("inbox", json!({"wait": true})),
        ReadInbox => ToolCall("inbox", json!({})),
        ListAgents => ToolCall("task_list", json!({"show": "agents"})),
        GetArtifact { id } => ToolCall("task_get", json!({"artifact": id})),
        CreateChain => ToolCall("chain", json!({"action": "create"})),
        ListChains => ToolCall("task_list", json!({"show": "chains"})),
        ShowChain { id } => ToolCall("task_get", json!({"chain": id})),
        FinishChainStep { id, step } => {
            ToolCall("chain", json!({"action": "step", "id": id, "step": step, "result": "RESULT"}))
        }
        RemoveChain { id } => ToolCall("chain", json!({"action": "remove", "id": id})),
        ListTasksAt { .. }
        | Land
        | LandOn { .. }
        | ClaimNextTask
        | ReadInboxCursor
        | PutArtifact
        | SaveArtifact { .. }
        | ListResults
        | ListQueue
        | PickUpQueueEntry
        | WaitForQueueEntry
        | ListEvents
        | ListNewestEvents
        | ListRedactions
        | RedactSecret { .. }
        | SaveRequest
        | Replay
        | VerifyLog
        | Rebuild
        | Import { .. }
        | ValidateProof { .. }
        | ListTokens
        | OpenBoard
        | SetUpHarness
        | Init
        | MakeKey
        | ListWorktrees
        | Doctor => return None,
    })
}

fn for_task_step(task: &str, step: &TaskStep) -> Option<ToolCall> {
    use TaskStep::*;
    let on = |tool, arguments| ToolCall(tool, arguments).with("task", task);
    let reply = || on("task_reply", json!({}));
    let judge = |action| on("task_judge", json!({"action": action}));
    Some(match step {
        Get => on("task_get", json!({})),
        Status => on("task_get", json!({"show": "status"})),
        History => on("task_get", json!({"show": "history"})),
        Wait => on("task_get", json!({"wait": true})),
        Claim => on("task_claim", json!({})),
        Checkout => on("task_claim", json!({"action": "checkout"})),
        Renew(fence) => on("task_claim", json!({"action": "renew"})).fenced(fence),
        Submit(fence) => on("task_submit", json!({})).with("note", "SUMMARY").fenced(fence),
        ReplyReady(fence) => reply().with("status", "ready").with("note", "RESULT").fenced(fence),
        AskQuestion(fence) => {
            reply().with("status", "blocked").with("note", "QUESTION").fenced(fence)
        }
        AttachFile => reply().with("note", "TEXT").with("attach", ["FILE"]),
        AnswerQuestion => reply().with("note", "ANSWER"),
        ReadChange => on("task_get", json!({"show": "diff"})),
        RunChecks => on("task_verify", json!({})),
        Pass(number) => {
            let criterion = number.map_or("ID".into(), criteria::id);
            judge("verdict").with(
                "findings",
                [json!({"criterion": criterion, "status": "<your verdict>", "reason": "<why>"})],
            )
        }
        Apply => on("task_apply", json!({})),
        Accept => judge("accept"),
        Reject => judge("reject").with("note", "REASON"),
        Keep => judge("retry").with("keep", true),
        Retry => judge("retry"),
        Handoff | CheckoutElsewhere | ForceOpen | Rebase | ApplyResolved | Land | RaiseBudget => {
            return None;
        }
    })
}

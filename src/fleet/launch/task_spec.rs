//! What an agent is asked to do. It comes from the log, or from a request that was saved in a file.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    client::Client,
    domain::{
        Agent, CommitId, Detail, EventType, Name, NextStep, TaskId,
        error::{Code, Error, Result},
        hash::{self, REQUEST_FIELDS},
        phrase::{Phrase, phrase},
        request,
    },
    engine::ops::task::{Get, History, TaskRecord},
};

pub struct TaskSpec {
    pub id: TaskId,
    pub requester: Agent,
    /// Empty for a broadcast, which any agent may take.
    pub addressees: Vec<Agent>,
    pub is_redacted: bool,
    pub branch: Option<Name>,
    pub base_commit: Option<CommitId>,
    pub goal: String,
    /// For a chain step, the agent whose result was filled into the goal.
    pub previous_by: Option<Agent>,
    pub done: String,
    /// Each criterion's text, and whether that text is a command to run.
    pub criteria: Vec<(String, bool)>,
}

/// The content of a `--task-file`: a `task.request` event from batonlog or MemPalace.
pub struct TaskFile {
    json: Value,
    request: Request,
}

#[derive(Deserialize)]
struct Request {
    from_agent: Agent,
    to_agent: Option<Agent>,
    correlation_id: TaskId,
    branch: Option<Name>,
    base_commit: Option<CommitId>,
    body: String,
    detail: Option<Detail>,
}

impl From<&TaskRecord> for TaskSpec {
    fn from(task: &TaskRecord) -> Self {
        Self {
            id: task.id.clone(),
            requester: task.from_agent.clone(),
            addressees: task.named_addressees().to_vec(),
            is_redacted: task.redacted,
            branch: task.branch.clone(),
            base_commit: task.base_commit.clone(),
            goal: task.goal.clone(),
            previous_by: task.previous_by.clone(),
            done: task.done.clone(),
            criteria: task
                .criteria
                .iter()
                .map(|it| (it.text.clone(), it.check.is_some()))
                .collect(),
        }
    }
}

impl TaskSpec {
    /// Refuses a task whose request was redacted. Its agent would be started with no goal.
    pub fn check_not_redacted(&self) -> Result<()> {
        if !self.is_redacted {
            return Ok(());
        }
        Err(Error::new(
            Code::LaunchRefused,
            "the task's request was redacted, so there is no goal to give an agent",
            format!(
                "{} can give it a new goal with `batonlog task edit`, or cancel it.",
                self.requester
            ),
        )
        .with("redacted", true))
    }
}

impl TaskFile {
    /// Accepts the event alone, or the whole JSON output of a command that printed it.
    pub fn parse(text: &str) -> Result<Self> {
        let unusable = |why: String| {
            Error::invalid(format!("it is not a task's request: {why}"), how_to_save())
        };
        let whole: Value =
            serde_json::from_str(text).map_err(|cause| unusable(cause.to_string()))?;
        let listed = whole["events"].as_array().into_iter().flatten();
        let events = [&whole, &whole["task"], &whole["event"]].into_iter().chain(listed);
        let json = match events
            .filter(|event| event["type"] == EventType::REQUEST)
            .collect::<Vec<_>>()[..]
        {
            [event] => event.clone(),
            ref found => {
                return Err(unusable(format!("it holds {} task.request events", found.len())));
            }
        };
        let request: Request =
            serde_path_to_error::deserialize(&json).map_err(|cause| unusable(cause.to_string()))?;
        if json["checksum"].as_str().is_some_and(|checksum| checksum != hash::request(&json)) {
            return Err(edited("it no longer matches its checksum"));
        }
        // `task create --json` also prints the task's record, which repeats the request. A person
        // is most likely to edit that copy, so it must match too.
        let Detail { goal, done, .. } = request.detail.clone().unwrap_or_default();
        let texts = [("goal", goal), ("done", done)]
            .map(|(name, span)| (name, span.map(|span| span.of(&request.body))));
        let fields = ["from_agent", "to_agent", "branch", "base_commit"]
            .map(|name| (name, json[name].as_str()));
        let differs = |(name, text): &(&str, Option<&str>)| {
            whole[name].as_str().zip(*text).is_some_and(|(a, b)| a != b)
        };
        if let Some((name, _)) = texts.into_iter().chain(fields).find(differs) {
            return Err(edited(&format!("its {name} differs from its request's")));
        }
        Ok(Self { json, request })
    }

    /// Finds the file's task in the log. Fails if the log's request differs from the file's.
    pub fn task_in(&self, client: &Client) -> Result<TaskRecord> {
        let task = client.get(&Get::now(self.request.correlation_id.to_string()))?.task;
        let history = client.get(&History {
            task: task.number.to_string(),
            since_event_id: None,
            limit: None,
        })?;
        let logged = history.events.iter().find(|event| event.checksum.is_some());
        let logged = serde_json::to_value(logged).unwrap_or_default();
        match REQUEST_FIELDS.iter().find(|field| logged[field] != self.json[field]) {
            Some(field) => Err(edited(&format!("its {field} differs from the log's"))),
            None => Ok(task),
        }
    }

    /// Builds the spec from the file alone, for a launch that has no log.
    pub fn into_spec(self, warnings: &mut Vec<String>) -> Result<TaskSpec> {
        if !self.json["checksum"].is_string() {
            if self.json.get("hash").is_some() {
                return Err(edited("it has no checksum"));
            }
            warnings
                .push("the task file has no checksum, so an edit to it would go unnoticed".into());
        }
        let Request { from_agent, to_agent, correlation_id, branch, base_commit, body, detail } =
            self.request;
        let detail = detail.unwrap_or_else(|| {
            let (goal, done) = request::read_goal(&body);
            Detail { goal: Some(goal), done: Some(done), ..Detail::default() }
        });
        if !detail.needs.is_empty() || detail.step.is_some() {
            let message = "the task builds on others, whose results are only in its log";
            return Err(Error::new(Code::LaunchRefused, message, "Name that log with --store."));
        }
        let [goal, done] =
            [detail.goal, detail.done].map(|span| span.unwrap_or_default().of(&body).to_owned());
        if goal.trim().is_empty() {
            return Err(Error::invalid("the task file's request has no goal", how_to_save()));
        }
        Ok(TaskSpec {
            id: correlation_id,
            requester: from_agent,
            addressees: match &*detail.addressees {
                [] => Vec::from_iter(to_agent.filter(|agent| !agent.is_everyone())),
                several => several.to_vec(),
            },
            is_redacted: false,
            branch,
            base_commit,
            goal,
            previous_by: None,
            done,
            criteria: detail
                .criteria
                .iter()
                .map(|it| (it.text.of(&body).to_owned(), it.check))
                .collect(),
        })
    }
}

fn edited(evidence: &str) -> Error {
    let hint = how_to_save().then(" To change a task, its requester supersedes it.");
    Error::new(Code::LaunchRefused, format!("the task file has been edited: {evidence}"), hint)
}

fn how_to_save() -> Phrase {
    phrase!["Save the request with ", NextStep::SaveRequest, "."]
}

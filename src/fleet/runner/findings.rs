//! What has been learnt so far from an agent's output.

use std::time::Instant;

use serde_json::Value;

use super::{assignment::is_session_id, trouble::Incident};
use crate::domain::{Name, Usd, text::preview, usage::Spent};

const MOST_DENIED: usize = 10;
const TOOL_COLUMNS: usize = 60;
const SUBJECT_COLUMNS: usize = 160;
const FAILURE_COLUMNS: usize = 300;

#[derive(Default)]
pub struct Findings {
    /// The agent's latest message.
    pub message: Option<String>,
    /// How the program said that its turn ended. It is `None` while the turn goes on.
    pub turn_end: Option<TurnEnd>,
    /// Whether the program has printed any of its events. If not, only its exit code says how it
    /// ended.
    pub has_events: bool,
    /// Whether the model has answered at all.
    pub has_progress: bool,
    /// Whether the program is waiting for a tool, and not for the model.
    pub is_in_tool: bool,
    /// Whether a command is running in the background, whose end may start another turn.
    pub has_background_work: bool,
    /// An error after which the program tries again, and when the first of them came.
    pub retrying: Option<(Incident, Instant)>,
    /// An error that a subagent met. Nothing shows whether it got over that, so this explains a
    /// long silence and is no reason to stop sooner.
    pub subagent_trouble: Option<Incident>,
    /// Whether the agent was about to go on with its budget spent.
    pub has_spent_budget: bool,
    /// The tools that the agent was not permitted to use.
    pub denied: Vec<String>,
    pub model: Option<Name>,
    pub spent: Spent,
    pub session_id: Option<String>,
    pub warnings: Vec<String>,
}

#[derive(Clone)]
pub enum TurnEnd {
    Finished,
    /// With the rest of a sentence that begins with the program's name.
    Failed(String),
    Trouble(Incident),
    OverBudget,
}

impl Findings {
    /// Records that the model has answered, so that the turn goes on.
    pub fn progress(&mut self) {
        (self.has_progress, self.retrying, self.turn_end) = (true, None, None);
        self.subagent_trouble = None;
    }

    /// Records the agent's latest message, and returns it as a line to show.
    pub fn say(&mut self, words: &str) -> String {
        format!("{}\n", self.message.insert(words.to_owned()))
    }

    /// Ends the turn with an error, and returns that as a line to show.
    pub fn fail(&mut self, words: &str, trouble: Option<Incident>) -> String {
        let failed = || format!("reported an error: {}", preview(words, FAILURE_COLUMNS));
        self.turn_end = Some(trouble.map_or_else(|| TurnEnd::Failed(failed()), TurnEnd::Trouble));
        format!("{words}\n")
    }

    pub fn retry(&mut self, trouble: Incident) {
        let since = self.retrying.take().map_or_else(Instant::now, |(_, since)| since);
        self.retrying = Some((trouble, since));
    }

    pub fn deny(&mut self, tool: &str) {
        let tool = preview(tool, TOOL_COLUMNS);
        if self.denied.len() < MOST_DENIED && !self.denied.contains(&tool) {
            self.denied.push(tool);
        }
    }

    /// Call this when the agent is about to ask the model again.
    pub fn check_budget(&mut self, budget_usd: Option<Usd>) {
        let cost_and_budget = self.spent.cost_usd.zip(budget_usd);
        self.has_spent_budget |= cost_and_budget.is_some_and(|(cost, budget)| cost >= budget);
    }

    /// A run has spent nothing if the vendor refused its first request, even if it does not say so.
    pub fn spent_in_all(&self) -> Spent {
        let is_refused =
            matches!(self.turn_end, Some(TurnEnd::Trouble(_))) || self.retrying.is_some();
        if is_refused && !self.has_progress { Spent::NOTHING.plus(self.spent) } else { self.spent }
    }

    /// Programs report a cost of zero for a model whose price they do not know.
    pub fn forget_unpriced_cost(&mut self) {
        let has_used_model = self.has_progress
            || self.spent.output_tokens > Some(0)
            || matches!(self.turn_end, Some(TurnEnd::Finished));
        self.spent.cost_usd.take_if(|cost| *cost == Usd::ZERO && has_used_model);
    }

    pub fn set_session(&mut self, id: &Value) {
        if self.session_id.is_none() {
            self.session_id = id.as_str().filter(|id| is_session_id(id)).map(str::to_owned);
        }
    }
}

/// A line that shows the use of a tool, with the input that says most about it.
pub fn describe_tool_use(tool: &str, input: &Value) -> String {
    let subject = ["command", "file_path", "filePath", "path", "pattern", "url", "query"]
        .iter()
        .find_map(|key| input[key].as_str());
    tool_line(tool, subject.unwrap_or_default())
}

pub fn tool_line(tool: &str, subject: &str) -> String {
    format!("[{}] {}\n", preview(tool, TOOL_COLUMNS), preview(subject, SUBJECT_COLUMNS))
}

/// A string's text, and nothing for any other value.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A list's items, and none for any other value.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

//! Claude Code, as `claude --print`.

use std::{io, process::Command};

use serde_json::{Value, json};

use super::{
    adapter::{Adapter, Input, Start},
    assignment::Access,
    figures,
    findings::{Findings, TurnEnd, describe_tool_use, items, text},
    trouble::{self, Incident, Reset},
};
use crate::{
    domain::{Usd, setback::Trouble, usage::Spent},
    process::{Ending, StopRequest},
};

const BUDGET_OPTION: &str = "--max-budget-usd";
const NO_SANDBOX: &str = "Claude Code's sandbox is off, so it may run only the commands that you \
    have allowed. On Linux the sandbox needs bubblewrap and socat, and your own --settings replaces it";

#[derive(Default)]
pub struct Claude {
    wants_sandbox: bool,
    /// What the session had used before the latest result.
    earlier: Spent,
    /// How many calls of tools have no result yet. Several can run at once.
    open_calls: usize,
    reset: Option<Reset>,
    /// The kind of the API's error, which only the message before the result names.
    error_kind: Option<Trouble>,
}

impl Adapter for Claude {
    fn can_resume(&self, _is_in_same_dir: bool) -> bool {
        true
    }

    fn start(&mut self, command: &mut Command, start: &Start) -> io::Result<Input> {
        command.args(["--print", "--output-format", "stream-json", "--verbose"]);
        match start.access {
            Access::Default => {}
            Access::Edits => {
                // A command that cannot run in the sandbox needs permission, as it does without one.
                let settings =
                    json!({"sandbox": {"enabled": true, "autoAllowBashIfSandboxed": true}});
                command.args(["--permission-mode", "acceptEdits"]);
                command.args(["--settings", &settings.to_string()]);
                self.wants_sandbox = true;
            }
            Access::ReadOnly => {
                command.args(["--tools", "Read,Grep,Glob", "--restricted", "--strict-mcp-config"]);
            }
        }
        if let Some(schema) = start.schema {
            command.args(["--json-schema", &schema.to_string()]);
        }
        if let Some(session) = start.session {
            command.args(["--resume", &session.id]);
            self.earlier = session.totals;
        }
        command.args(start.args);
        // The last one counts, so this follows the user's own, unless that is lower.
        let own = start.value_of(BUDGET_OPTION).and_then(|own| own.parse::<Usd>().ok());
        if let Some(budget) = start.budget_usd.filter(|it| own.is_none_or(|own| *it < own)) {
            command.args([BUDGET_OPTION, &f64::from(budget).to_string()]);
        }
        Ok(Input::Whole(start.brief.to_owned()))
    }

    fn read_event(&mut self, event: &Value, findings: &mut Findings) -> Option<String> {
        match (event["type"].as_str()?, text(&event["subtype"])) {
            // This comes again when work in the background starts another turn.
            ("system", "init") => {
                findings.turn_end = None;
                findings.set_session(&event["session_id"]);
                findings.model = figures::model(&event["model"]);
                if self.wants_sandbox && event["sandbox_enabled"] == false {
                    self.wants_sandbox = false;
                    findings.warnings.push(NO_SANDBOX.to_owned());
                }
            }
            ("system", "background_tasks_changed") => {
                findings.has_background_work = !items(&event["tasks"]).is_empty();
            }
            ("system", "api_retry") => {
                let kind = trouble::of_http_status(&event["error_status"]);
                let words = format!("Trying again after an error: {}", text(&event["error"]));
                findings.retry(Incident::new(kind.unwrap_or(Trouble::Outage), &words));
                return Some(words + "\n");
            }
            ("rate_limit_event", _) => self.reset = Reset::of_rejection(&event["rate_limit_info"]),
            ("assistant", _) if event["is_api_error_message"] == true => {
                self.error_kind = trouble::of_error_name(&event["error"]);
            }
            ("assistant", _) => {
                self.error_kind = None;
                self.open_calls += count_blocks(event, "tool_use");
                findings.is_in_tool = self.open_calls > 0;
                return Some(read_message(event, findings));
            }
            ("user", _) => {
                self.open_calls =
                    self.open_calls.saturating_sub(count_blocks(event, "tool_result"));
                findings.is_in_tool = self.open_calls > 0;
            }
            ("result", _) => return Some(self.read_result(event, findings)),
            _ => {}
        }
        Some(String::new())
    }

    /// After SIGTERM, Claude Code does not say what it has spent.
    fn ask_to_stop(&mut self) -> StopRequest {
        StopRequest::Interrupt
    }

    fn finish(&mut self, _ending: Ending, findings: &mut Findings) -> String {
        findings.forget_unpriced_cost();
        String::new()
    }
}

impl Claude {
    fn read_result(&mut self, result: &Value, findings: &mut Findings) -> String {
        let used = self.usage_in(result);
        self.earlier = self.earlier.plus(used);
        findings.spent = findings.spent.plus(used);
        for denial in items(&result["permission_denials"]) {
            findings.deny(text(&denial["tool_name"]));
        }
        let words = result["result"].as_str().or(result["errors"][0].as_str());
        let words = words.unwrap_or(text(&result["subtype"]));
        if result["subtype"] == "error_max_budget_usd" {
            findings.turn_end = Some(TurnEnd::OverBudget);
            return format!("{words}\n");
        } else if result["is_error"] == true {
            let kind = trouble::of_http_status(&result["api_error_status"]).or(self.error_kind);
            let trouble = kind.map(|kind| Incident::new(kind, words).until(self.reset));
            return findings.fail(words, trouble);
        }
        findings.turn_end = Some(TurnEnd::Finished);
        match &result["structured_output"] {
            Value::Null if findings.message.as_deref() == Some(words) => String::new(),
            Value::Null => findings.say(text(&result["result"])),
            object => findings.say(&object.to_string()),
        }
    }

    /// A run has several results if work in the background wakes the agent. `total_cost_usd` and
    /// `modelUsage` cover the whole session, so they are used only with an older Claude Code.
    fn usage_in(&self, result: &Value) -> Spent {
        let of_models = |models: &Value, first: Spent| {
            let models = models.as_object().into_iter().flat_map(|models| models.values());
            models.map(usage_of_model).fold(first, |sum, used| sum.plus(used))
        };
        match &result["model_usage_since_last_result"] {
            Value::Null => {
                let cost_usd = figures::dollars(&result["total_cost_usd"]);
                let tokens = of_models(&result["modelUsage"], Spent::default());
                Spent { cost_usd, ..tokens }.since(self.earlier)
            }
            models => of_models(models, Spent::NOTHING),
        }
    }
}

fn read_message(event: &Value, findings: &mut Findings) -> String {
    findings.progress();
    let is_subagent = event["parent_tool_use_id"].is_string();
    let read_block = |block: &Value| match text(&block["type"]) {
        "text" if is_subagent => format!("{}\n", text(&block["text"])),
        "text" => findings.say(text(&block["text"])),
        "tool_use" => describe_tool_use(text(&block["name"]), &block["input"]),
        _ => String::new(),
    };
    items(&event["message"]["content"]).iter().map(read_block).collect()
}

fn count_blocks(event: &Value, kind: &str) -> usize {
    items(&event["message"]["content"]).iter().filter(|block| block["type"] == kind).count()
}

fn usage_of_model(used: &Value) -> Spent {
    let cached = &used["cacheReadInputTokens"];
    let input = [&used["inputTokens"], &used["cacheCreationInputTokens"], cached];
    Spent {
        input_tokens: figures::tokens(input),
        cached_input_tokens: figures::tokens([cached]),
        output_tokens: figures::tokens([&used["outputTokens"]]),
        cost_usd: figures::dollars(&used["costUSD"]),
    }
}

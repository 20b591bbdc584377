//! opencode, as `opencode run --format json`.

use std::{
    env, io,
    path::PathBuf,
    process::Command,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use serde_json::{Map, Value, json};

use super::{
    adapter::{Adapter, Input, Start},
    assignment::{Access, is_session_id},
    figures,
    findings::{Findings, TurnEnd, describe_tool_use, items, text},
    trouble::{self, Incident, Reset},
};
use crate::{
    domain::{Name, Usd, setback::Trouble, usage::Spent},
    process::{BoundedOutput, Ending, Limits, Pipes, locked, supervise},
};

/// Settings in this variable are merged over those in opencode's files.
const CONFIG_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";
const PERMISSION_VARIABLE: &str = "OPENCODE_PERMISSION";
/// With this, opencode ignores the repository's settings, whose plugins and MCP servers it would run.
const NO_PROJECT_CONFIG: (&str, &str) = ("OPENCODE_DISABLE_PROJECT_CONFIG", "1");
const READ_ONLY_AGENT: &str = "batonlog-read-only";
/// The limits on a command that asks opencode for its settings or for a session.
const ANSWER_BYTES: usize = 64 << 20;
const ANSWER_LIMIT: Duration = Duration::from_secs(30);
const MOST_SUBAGENTS: usize = 100;
const SUBAGENTS_UNKNOWN: &str =
    "opencode did not say what its subagents used, so the run's cost leaves them out";

#[derive(Default)]
pub struct Opencode {
    program: PathBuf,
    dir: PathBuf,
    is_read_only: bool,
    started_at_ms: u64,
    /// The sessions of its subagents, whose steps are not among its events.
    subagents: Vec<String>,
    budget_usd: Option<Usd>,
    /// Its events name no model, so this is the one that its arguments or its settings name.
    model: Option<Name>,
}

impl Adapter for Opencode {
    /// From another directory, opencode runs a session's commands in the old one.
    fn can_resume(&self, is_in_same_dir: bool) -> bool {
        is_in_same_dir
    }

    fn start(&mut self, command: &mut Command, start: &Start) -> io::Result<Input> {
        (self.program, self.dir) = (start.program.to_owned(), start.dir.to_owned());
        self.is_read_only = start.access == Access::ReadOnly;
        let since_1970 = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        self.started_at_ms = u64::try_from(since_1970.as_millis()).unwrap_or(0);
        let settings = self.ask(["debug", "config"]);
        let named = start.value_of("--model").or_else(|| start.value_of("-m"));
        self.model = figures::model(&named.map_or_else(|| settings["model"].clone(), Value::from));
        self.budget_usd = start.budget_usd;
        command.args(["run", "--format", "json"]);
        // Only its log shows that opencode is waiting out a limit.
        if !start.has_option("--print-logs") && !start.has_option("--log-level") {
            command.args(["--print-logs", "--log-level", "ERROR"]);
        }
        let mut config = object_in(CONFIG_VARIABLE)?;
        // Otherwise the first permission that is refused ends the run, with exit code 0.
        set(&mut config, "experimental", "continue_loop_on_deny", true.into());
        match start.access {
            Access::Default => {}
            Access::Edits => allow_edits(command, &settings)?,
            Access::ReadOnly => {
                // An agent's rules outrank all others, so the user's settings cannot widen these.
                let read = json!({"*": "allow", "*.env": "deny", "*.env.*": "deny"});
                let rules = json!({"*": "deny", "read": read, "grep": "allow", "glob": "allow"});
                let agent = json!({"mode": "primary", "permission": rules});
                set(&mut config, "agent", READ_ONLY_AGENT, agent);
                command.args(["--agent", READ_ONLY_AGENT]).envs([NO_PROJECT_CONFIG]);
            }
        }
        if let Some(session) = start.session {
            command.args(["--session", &session.id]);
        }
        command.args(start.args).env(CONFIG_VARIABLE, Value::Object(config).to_string());
        Ok(Input::Whole(start.brief_with_schema()))
    }

    fn read_event(&mut self, event: &Value, findings: &mut Findings) -> Option<String> {
        let (kind, part) = (event["type"].as_str()?, &event["part"]);
        findings.set_session(&event["sessionID"]);
        match kind {
            "step_start" => {
                findings.progress();
                // A tool is reported only when it has ended, so any step may be in one.
                findings.is_in_tool = true;
            }
            "text" => return Some(findings.say(text(&part["text"]))),
            "tool_use" => {
                let subagent = text(&part["state"]["metadata"]["sessionId"]).to_owned();
                if is_session_id(&subagent)
                    && !self.subagents.contains(&subagent)
                    && self.subagents.len() < MOST_SUBAGENTS
                {
                    self.subagents.push(subagent);
                }
                let error = text(&part["state"]["error"]);
                if error.contains("permission") || error.contains("specified a rule") {
                    findings.deny(text(&part["tool"]));
                }
                return Some(describe_tool_use(text(&part["tool"]), &part["state"]["input"]));
            }
            "step_finish" => {
                findings.is_in_tool = false;
                findings.spent = findings.spent.plus(usage_of_step(part));
                match text(&part["reason"]) {
                    "stop" => findings.turn_end = Some(TurnEnd::Finished),
                    _ => findings.check_budget(self.budget_usd),
                }
            }
            "error" => return Some(read_error(&event["error"], findings)),
            _ => {}
        }
        Some(String::new())
    }

    fn read_stderr(&mut self, line: &str, findings: &mut Findings) {
        // The small model only makes the session's title.
        if line.contains(r#" message="stream error" "#) && !line.contains(" small=true ") {
            let words = line.split_once("error.error=").map_or(line, |(_, words)| words);
            let kind = trouble::of_words(words).unwrap_or(Trouble::Outage);
            let incident = Incident::new(kind, words.trim().trim_matches('"'));
            let session = line.split(' ').find_map(|word| word.strip_prefix("session.id="));
            match session.zip(findings.session_id.as_deref()) {
                Some((its, main)) if its != main => findings.subagent_trouble = Some(incident),
                _ => findings.retry(incident),
            }
        }
    }

    fn finish(&mut self, _ending: Ending, findings: &mut Findings) -> String {
        findings.model = self.model.take();
        match self.spent_by_subagents() {
            Some(spent) => findings.spent = findings.spent.plus(spent),
            None => findings.warnings.push(SUBAGENTS_UNKNOWN.to_owned()),
        }
        findings.forget_unpriced_cost();
        String::new()
    }
}

impl Opencode {
    /// A subagent's session may be from an earlier run, so only its new messages count.
    fn spent_by_subagents(&self) -> Option<Spent> {
        self.subagents.iter().try_fold(Spent::default(), |sum, id| {
            let session = self.ask(["export", id]);
            let messages = items(session.get("messages")?).iter().map(|message| &message["info"]);
            let is_new =
                |info: &&Value| info["time"]["created"].as_u64() >= Some(self.started_at_ms);
            Some(messages.filter(is_new).map(usage_of_step).fold(sum, Spent::plus))
        })
    }

    /// The JSON that one of opencode's other commands prints, or null if that fails.
    fn ask(&self, args: [&str; 2]) -> Value {
        let mut command = Command::new(&self.program);
        command.args(args).current_dir(&self.dir).env("PWD", &self.dir);
        command.envs(self.is_read_only.then_some(NO_PROJECT_CONFIG));
        let printed = Arc::new(Mutex::new(BoundedOutput::new(ANSWER_BYTES, 0)));
        let sink = printed.clone();
        let stdout = Box::new(move |bytes: &[u8]| locked(&sink).add(bytes));
        let pipes = Pipes { input: Vec::new(), stdout, stderr: Some(Box::new(|_| ())) };
        let limits = Limits { time: ANSWER_LIMIT, grace: Duration::ZERO, is_stopped: &|| false };
        let _ = supervise(command, pipes, &limits);
        serde_json::from_slice(&locked(&printed).to_bytes()).unwrap_or_default()
    }
}

fn read_error(error: &Value, findings: &mut Findings) -> String {
    let data = &error["data"];
    let words = format!("{} {}", text(&error["name"]), text(&data["message"]));
    let kind = trouble::of_http_status(&data["statusCode"])
        .or_else(|| trouble::of_error_name(&error["name"]))
        .or((data["isRetryable"] == true).then_some(Trouble::Outage));
    let seconds = text(&data["responseHeaders"]["retry-after"]).parse().ok();
    let reset = seconds.filter(|seconds| *seconds > 0.0).and_then(Reset::after_seconds);
    findings.fail(&words, kind.map(|kind| Incident::new(kind, &words).until(reset)))
}

fn usage_of_step(step: &Value) -> Spent {
    let (tokens, cache) = (&step["tokens"], &step["tokens"]["cache"]);
    Spent {
        input_tokens: figures::tokens([&tokens["input"], &cache["write"], &cache["read"]]),
        cached_input_tokens: figures::tokens([&cache["read"]]),
        output_tokens: figures::tokens([&tokens["output"], &tokens["reasoning"]]),
        cost_usd: figures::dollars(&step["cost"]),
    }
}

/// Allows edits, and keeps the user's rules for particular paths. A plain `"edit": "allow"` would
/// replace those, so nothing is added unless `settings` show what they are.
fn allow_edits(command: &mut Command, settings: &Value) -> io::Result<()> {
    let rule = match &settings["permission"]["edit"] {
        _ if settings.is_null() => return Ok(()),
        // The last rule that matches wins, and a new key would come last.
        Value::Object(paths) if !paths.contains_key("*") => return Ok(()),
        Value::Object(_) => json!({"*": "allow"}),
        _ => json!("allow"),
    };
    let mut rules = object_in(PERMISSION_VARIABLE)?;
    match rules.get_mut("edit").and_then(Value::as_object_mut) {
        Some(paths) => drop(paths.insert("*".to_owned(), "allow".into())),
        None => drop(rules.insert("edit".to_owned(), rule)),
    }
    command.env(PERMISSION_VARIABLE, Value::Object(rules).to_string());
    Ok(())
}

/// The JSON object that the user has put in a variable, if any.
fn object_in(variable: &str) -> io::Result<Map<String, Value>> {
    match env::var(variable).unwrap_or_default().trim() {
        "" => Ok(Map::new()),
        json => serde_json::from_str(json).map_err(|cause| {
            io::Error::other(format!("{variable} is not a plain JSON object ({cause})"))
        }),
    }
}

fn set(config: &mut Map<String, Value>, section: &str, key: &str, value: Value) {
    match config.get_mut(section).and_then(Value::as_object_mut) {
        Some(section) => drop(section.insert(key.to_owned(), value)),
        None => drop(config.insert(section.to_owned(), json!({key: value}))),
    }
}

//! How to run each vendor's agent unattended, and how to read its output.

use std::{env, process::Command};

use serde_json::{Map, Value};

use crate::domain::{string_enum, text::preview};

string_enum! {
    /// Which agent program a runner starts.
    Vendor("a runner") {
        Claude = "claude",
        Codex = "codex",
        Opencode = "opencode",
        /// Any program that reads its brief on stdin, and prints its last message on stdout.
        Command = "command",
    }
}

/// What has been learnt so far from an agent's stream of JSON events.
#[derive(Default)]
pub struct AgentEvents {
    pub message: Option<String>,
    /// Whether the agent reported an error, whatever its exit code.
    pub failed: bool,
    /// The tools that the agent was not permitted to use.
    pub denied: Vec<String>,
}

const OPENCODE_PERMISSION: &str = "OPENCODE_PERMISSION";

impl Vendor {
    /// Adds the arguments for a non-interactive run. None of them grants a permission.
    pub(super) fn make_headless(self, command: &mut Command) {
        command.args::<&[&str], _>(match self {
            Self::Claude => &["--print", "--output-format", "stream-json", "--verbose"],
            Self::Codex => &["exec"],
            Self::Opencode => &["run", "--format", "json"],
            Self::Command => &[],
        });
    }

    /// Selects the vendor's narrowest mode in which the agent may edit the files in its directory.
    pub(super) fn allow_edits(self, command: &mut Command) {
        if self == Self::Opencode {
            // opencode's only permission flag, --auto, allows everything, so its variable is used
            // instead.
            let set = env::var(OPENCODE_PERMISSION).unwrap_or_default();
            let mut rules: Map<String, Value> = serde_json::from_str(&set).unwrap_or_default();
            rules.insert("edit".to_owned(), "allow".into());
            command.env(OPENCODE_PERMISSION, Value::Object(rules).to_string());
        } else if let Some(mode) = self.editing_mode() {
            command.args(mode.split(' '));
        }
    }

    /// The vendor's option or setting for the mode that `allow_edits` selects.
    pub fn editing_mode(self) -> Option<&'static str> {
        match self {
            Self::Claude => Some("--permission-mode acceptEdits"),
            Self::Codex => Some("--sandbox workspace-write"),
            Self::Opencode => Some("the permission \"edit\": \"allow\""),
            Self::Command => None,
        }
    }

    /// Adds a line of stdout to `events`, and returns it as readable text. Returns `None` if the
    /// line is not one of the vendor's events.
    pub(super) fn parse_line(self, line: &str, events: &mut AgentEvents) -> Option<String> {
        let event: Value = serde_json::from_str(line).ok()?;
        let kind = event["type"].as_str()?;
        match self {
            Self::Claude => Some(parse_claude_event(kind, &event, events)),
            Self::Opencode => Some(parse_opencode_event(kind, &event, events)),
            Self::Codex | Self::Command => None,
        }
    }

    pub(super) fn prints_events(self) -> bool {
        matches!(self, Self::Claude | Self::Opencode)
    }
}

fn parse_claude_event(kind: &str, event: &Value, events: &mut AgentEvents) -> String {
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    match kind {
        "assistant" => items(&event["message"]["content"])
            .iter()
            .map(|block| match block["type"].as_str() {
                Some("text") => events.set_message(&block["text"]),
                Some("tool_use") => describe_tool_use(&block["name"], &block["input"]),
                _ => String::new(),
            })
            .collect(),
        "result" => {
            events.failed = event["is_error"] == true;
            items(&event["permission_denials"])
                .iter()
                .for_each(|denial| events.deny(&denial["tool_name"]));
            match event["result"].as_str() {
                Some(result) if events.message.as_deref() == Some(result) => String::new(),
                Some(_) => events.set_message(&event["result"]),
                None => format!("{} {}\n", text(&event["subtype"]), text(&event["errors"][0])),
            }
        }
        _ => String::new(),
    }
}

fn parse_opencode_event(kind: &str, event: &Value, events: &mut AgentEvents) -> String {
    let (part, error) = (&event["part"], &event["error"]);
    match kind {
        "text" => {
            events.failed = false;
            events.set_message(&part["text"])
        }
        "tool_use" => {
            if text(&part["state"]["error"]).contains("permission") {
                events.deny(&part["tool"]);
            }
            describe_tool_use(&part["tool"], &part["state"]["input"])
        }
        "error" => {
            events.failed = true;
            format!("{} {}\n", text(&error["name"]), text(&error["data"]["message"]))
        }
        _ => String::new(),
    }
}

impl AgentEvents {
    /// Records the agent's latest message, and returns it as a line to show.
    fn set_message(&mut self, words: &Value) -> String {
        format!("{}\n", self.message.insert(text(words).to_owned()))
    }

    fn deny(&mut self, tool: &Value) {
        const MOST_NAMED: usize = 10;
        let tool = preview(text(tool), 60);
        if self.denied.len() < MOST_NAMED && !self.denied.contains(&tool) {
            self.denied.push(tool);
        }
    }
}

fn describe_tool_use(tool: &Value, input: &Value) -> String {
    let subject = ["command", "file_path", "filePath", "pattern", "url"]
        .iter()
        .find_map(|key| input[key].as_str());
    format!("[{}] {}\n", text(tool), preview(subject.unwrap_or_default(), 160))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

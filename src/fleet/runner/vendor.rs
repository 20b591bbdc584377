//! How each vendor's agent is run with no person at hand, and how to read what it prints.

use std::{env, process::Command};

use serde_json::{Map, Value};

use crate::domain::{string_enum, text::preview};

string_enum! {
    /// Whose agent a runner is.
    Vendor("a runner") {
        Claude = "claude",
        Codex = "codex",
        Opencode = "opencode",
        /// Any program that reads its brief on stdin, and prints its last message on stdout.
        Command = "command",
    }
}

/// What an agent's stream of events has said.
#[derive(Default)]
pub struct AgentEvents {
    pub message: Option<String>,
    /// Whether it reported an error, whatever its exit code.
    pub failed: bool,
    /// The tools that it was not permitted to use.
    pub denied: Vec<String>,
}

const OPENCODE_PERMISSION: &str = "OPENCODE_PERMISSION";

impl Vendor {
    /// Adds nothing that grants a permission.
    pub(super) fn make_headless(self, command: &mut Command) {
        command.args::<&[&str], _>(match self {
            Self::Claude => &["--print", "--output-format", "stream-json", "--verbose"],
            Self::Codex => &["exec"],
            Self::Opencode => &["run", "--format", "json"],
            Self::Command => &[],
        });
    }

    /// Asks for the narrowest mode in which it may change the files of its directory.
    pub(super) fn allow_edits(self, command: &mut Command) {
        if self == Self::Opencode {
            // Its only flag, --auto, allows everything.
            let set = env::var(OPENCODE_PERMISSION).unwrap_or_default();
            let mut rules: Map<String, Value> = serde_json::from_str(&set).unwrap_or_default();
            rules.insert("edit".to_owned(), "allow".into());
            command.env(OPENCODE_PERMISSION, Value::Object(rules).to_string());
        } else {
            command.args(self.editing_mode().into_iter().flat_map(|mode| mode.split(' ')));
        }
    }

    /// The vendor's own words for that mode.
    pub fn editing_mode(self) -> Option<&'static str> {
        match self {
            Self::Claude => Some("--permission-mode acceptEdits"),
            Self::Codex => Some("--sandbox workspace-write"),
            Self::Opencode => Some("the permission \"edit\": \"allow\""),
            Self::Command => None,
        }
    }

    /// What a line of stdout says to a person, or `None` if it is not one of the vendor's events.
    pub(super) fn parse_line(self, line: &str, said: &mut AgentEvents) -> Option<String> {
        let event: Value = serde_json::from_str(line).ok()?;
        let kind = event["type"].as_str()?;
        match self {
            Self::Claude => Some(hear_claude(kind, &event, said)),
            Self::Opencode => Some(hear_opencode(kind, &event, said)),
            Self::Codex | Self::Command => None,
        }
    }

    pub(super) fn prints_events(self) -> bool {
        matches!(self, Self::Claude | Self::Opencode)
    }
}

fn hear_claude(kind: &str, event: &Value, said: &mut AgentEvents) -> String {
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    match kind {
        "assistant" => items(&event["message"]["content"])
            .iter()
            .map(|block| match block["type"].as_str() {
                Some("text") => said.speaks(&block["text"]),
                Some("tool_use") => used(&block["name"], &block["input"]),
                _ => String::new(),
            })
            .collect(),
        "result" => {
            said.failed = event["is_error"] == true;
            items(&event["permission_denials"])
                .iter()
                .for_each(|denial| said.deny(&denial["tool_name"]));
            match event["result"].as_str() {
                Some(result) if said.message.as_deref() == Some(result) => String::new(),
                Some(_) => said.speaks(&event["result"]),
                None => format!("{} {}\n", text(&event["subtype"]), text(&event["errors"][0])),
            }
        }
        _ => String::new(),
    }
}

fn hear_opencode(kind: &str, event: &Value, said: &mut AgentEvents) -> String {
    let (part, error) = (&event["part"], &event["error"]);
    match kind {
        "text" => {
            said.failed = false;
            said.speaks(&part["text"])
        }
        "tool_use" => {
            if text(&part["state"]["error"]).contains("permission") {
                said.deny(&part["tool"]);
            }
            used(&part["tool"], &part["state"]["input"])
        }
        "error" => {
            said.failed = true;
            format!("{} {}\n", text(&error["name"]), text(&error["data"]["message"]))
        }
        _ => String::new(),
    }
}

impl AgentEvents {
    fn speaks(&mut self, words: &Value) -> String {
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

fn used(tool: &Value, input: &Value) -> String {
    let subject = ["command", "file_path", "filePath", "pattern", "url"]
        .iter()
        .find_map(|key| input[key].as_str());
    format!("[{}] {}\n", text(tool), preview(subject.unwrap_or_default(), 160))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

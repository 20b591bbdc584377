//! Next steps and hints are written as commands. A model is given the tool call that does the same.

use serde_json::{Map, Value};

use crate::{
    domain::{Agent, Timestamp},
    frontend::{
        mcp::{call::Call, tool::Access},
        view::Audience,
    },
};

/// A command's first words, its tool with the options that those words stand for, and the names
/// of its plain arguments.
const COMMANDS: &[(&str, &str, &str)] = &[
    ("inbox", "inbox", ""),
    ("agents", "task_list --show agents", ""),
    ("artifact get", "task_get", "artifact"),
    ("task list", "task_list", ""),
    ("task get", "task_get", "task"),
    ("task status", "task_get --show status", "task"),
    ("task history", "task_get --show history", "task"),
    ("task diff", "task_get --show diff", "task"),
    ("task wait", "task_get --wait", "task"),
    ("task next --wait", "inbox --wait", ""),
    ("task claim", "task_claim", "task"),
    ("task checkout", "task_claim --action checkout", "task"),
    ("task renew", "task_claim --action renew", "task"),
    ("task release", "task_claim --action release", "task"),
    ("task submit", "task_submit", "task"),
    ("task reply", "task_reply", "task"),
    ("task create", "task_create", ""),
    ("task verify", "task_verify", "task"),
    ("task verdict", "task_judge --action verdict", "task"),
    ("task accept", "task_judge --action accept", "task"),
    ("task reject", "task_judge --action reject", "task"),
    ("task retry", "task_judge --action retry", "task"),
    ("task cancel", "task_judge --action cancel", "task"),
    ("task archive", "task_judge --action archive", "task"),
    ("task apply", "task_apply", "task"),
    ("chain list", "task_list --show chains", ""),
    ("chain show", "task_get", "chain"),
    ("chain create", "chain --action create", "id"),
    ("chain step", "chain --action step", "id step"),
    ("chain rm", "chain --action remove", "id"),
];

impl Audience for Call<'_> {
    fn me(&self) -> Option<Agent> {
        Some(self.settings.agent.clone())
    }

    fn now(&self) -> Timestamp {
        self.client.now()
    }

    /// A shell command, where no tool does it.
    fn command(&self, words: &str) -> String {
        as_tool_call(self, words)
            .unwrap_or_else(|| self.shell_command(Some(&self.settings.agent), words))
    }

    fn shell_command(&self, agent: Option<&Agent>, words: &str) -> String {
        self.settings.location.command(words, agent)
    }

    fn command_for(&self, agent: Option<&Agent>, words: &str) -> String {
        if agent.is_none_or(|agent| *agent == self.settings.agent) {
            self.command(words)
        } else {
            self.shell_command(agent, words)
        }
    }

    /// Names this tool's arguments in place of the options, outside the commands between backticks.
    fn advice(&self, text: &str) -> String {
        let reword = |word: &str| {
            let option = word.trim_end_matches([',', '.', ':', ';', ')']);
            match option.strip_prefix("--").map(|name| name.replace('-', "_")) {
                Some(name) if self.tool.properties.contains_key(&name) => {
                    name + &word[option.len()..]
                }
                _ => word.to_owned(),
            }
        };
        let spans = text.split('`').enumerate().map(|(place, span)| match place % 2 {
            0 => span.split(' ').map(reword).collect::<Vec<_>>().join(" "),
            _ => span.to_owned(),
        });
        spans.collect::<Vec<_>>().join("`")
    }
}

fn as_tool_call(call: &Call, words: &str) -> Option<String> {
    if call.settings.location.is_hosted() && words.starts_with("task checkout") {
        return None;
    }
    let (rest, (_, meaning, places)) =
        COMMANDS.iter().find_map(|command| Some((words.strip_prefix(command.0)?, command)))?;
    let mut words = shlex::split(&format!("{meaning}{rest}"))?.into_iter();
    let name = words.next()?;
    let tool = call
        .tool_set
        .tools
        .iter()
        .find(|tool| tool.name == name)
        .filter(|tool| tool.access == Access::Read || !call.settings.read_only)?;
    let (mut arguments, mut places) = (Map::new(), places.split_whitespace());
    while let Some(word) = words.next() {
        let (name, given) = match word.strip_prefix("--") {
            Some("help") => continue,
            Some("pass") => {
                let finding = |id| serde_json::json!({"criterion": id, "status": "PASS"});
                let findings = arguments.entry("findings").or_insert(Value::Array(Vec::new()));
                findings.as_array_mut()?.extend(words.next()?.split(',').map(finding));
                continue;
            }
            Some(option) => (option.replace('-', "_"), None),
            None => (places.next()?.to_owned(), Some(word)),
        };
        let value = match tool.properties.get(&name)?["type"].as_str()? {
            "boolean" => true.into(),
            "integer" => given.or_else(|| words.next())?.parse::<u64>().ok()?.into(),
            "array" => vec![words.next()?].into(),
            _ => given.or_else(|| words.next())?.into(),
        };
        // The server passes the token itself, where the reader is not told which it is.
        if name != "claim" || value != crate::domain::handoff_text::UNTOLD_TOKEN {
            arguments.insert(name, value);
        }
    }
    Some(format!("{name} {}", Value::Object(arguments)))
}

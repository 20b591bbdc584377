//! Codex, as `codex exec --json`.

use std::{
    env,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    process::Command,
};

use jiff::ZonedDateTime;
use serde_json::Value;

use super::{
    adapter::{Adapter, Input, Start},
    assignment::Access,
    figures,
    findings::{Findings, TurnEnd, describe_tool_use, items, text},
    trouble::{self, Incident, Reset},
};
use crate::{
    domain::{Name, setback::Trouble, usage::Spent},
    process::Ending,
};

/// How much of the end of a thread's file is read.
const THREAD_FILE_BYTES: u64 = 32 << 20;

#[derive(Default)]
pub struct Codex {
    /// What the thread had used before this run.
    earlier: Spent,
    /// What the thread has used in all, once the turn has completed.
    totals: Option<Spent>,
    /// Why the turn failed.
    error: Option<String>,
}

/// What a thread's file says, and the events leave out. Codex does not promise the file's format,
/// so any of it may be missing.
#[derive(Default)]
struct ThreadFile {
    model: Option<Name>,
    totals: Spent,
    error_kind: Option<Trouble>,
}

impl Adapter for Codex {
    fn can_resume(&self, _is_in_same_dir: bool) -> bool {
        true
    }

    fn start(&mut self, command: &mut Command, start: &Start) -> io::Result<Input> {
        command.arg("exec");
        // Codex refuses an option that is given twice.
        let flags = ["--json", "--skip-git-repo-check"];
        command.args(flags.into_iter().filter(|flag| !start.has_option(flag)));
        match start.access {
            Access::Default => {}
            Access::Edits => drop(command.args(["--sandbox", "workspace-write"])),
            Access::ReadOnly => {
                // A rule or an approval lets a command out of the sandbox.
                command.args(["--sandbox", "read-only", "--ignore-rules"]);
                command.args(["--config", "approval_policy=never"]);
                command.args(["--config", &distrusting(start.dir)]);
            }
        }
        if let Some(schema) = start.schema {
            let file = start.temp.join("schema.json");
            fs::write(&file, schema.to_string())?;
            command.arg("--output-schema").arg(file);
        }
        command.args(start.args);
        if let Some(session) = start.session {
            // Without `--cd`, a resumed thread works in its first run's directory.
            command.arg("--cd").arg(start.dir).args(["resume", &session.id, "-"]);
            self.earlier = session.totals;
        }
        Ok(Input::Whole(start.brief.to_owned()))
    }

    fn read_event(&mut self, event: &Value, findings: &mut Findings) -> Option<String> {
        match event["type"].as_str()? {
            "thread.started" => findings.set_session(&event["thread_id"]),
            "item.started" => return Some(read_item(&event["item"], false, findings)),
            "item.completed" => return Some(read_item(&event["item"], true, findings)),
            "turn.completed" => {
                self.totals = Some(totals_in(&event["usage"]));
                findings.turn_end = Some(TurnEnd::Finished);
            }
            // This is not the end. With no network, Codex tries again for ever.
            "error" => {
                let words = text(&event["message"]);
                let kind = trouble::of_words(words).unwrap_or(Trouble::Outage);
                findings.retry(Incident::new(kind, words));
                return Some(format!("{words}\n"));
            }
            "turn.failed" => {
                let words = self.error.insert(text(&event["error"]["message"]).to_owned());
                let line = findings.fail(words, None);
                return Some(if findings.retrying.is_some() { String::new() } else { line });
            }
            _ => {}
        }
        Some(String::new())
    }

    fn finish(&mut self, _ending: Ending, findings: &mut Findings) -> String {
        let file = findings.session_id.as_deref().and_then(ThreadFile::read).unwrap_or_default();
        let totals = self.totals.take().unwrap_or(file.totals);
        (findings.model, findings.spent) = (file.model, totals.since(self.earlier));
        if let Some(words) = &self.error {
            let kind = file.error_kind.or_else(|| trouble::of_words(words));
            let reset = Reset::of_words(words, &ZonedDateTime::now());
            findings.fail(words, kind.map(|kind| Incident::new(kind, words).until(reset)));
        }
        String::new()
    }
}

/// The setting that makes Codex ignore the `.codex` directories from `dir` up to its repository's top.
/// They can name an MCP server or a hook, which Codex would run outside its sandbox.
fn distrusting(dir: &Path) -> String {
    let top = dir.ancestors().position(|dir| dir.join(".git").exists()).unwrap_or(0);
    // A JSON string is a TOML string too.
    let entry = |dir: &Path| {
        format!(r#"{}={{trust_level="untrusted"}}"#, Value::from(dir.to_string_lossy()))
    };
    let entries: Vec<_> = dir.ancestors().take(top + 1).map(entry).collect();
    format!("projects={{{}}}", entries.join(","))
}

fn read_item(item: &Value, is_complete: bool, findings: &mut Findings) -> String {
    let kind = text(&item["type"]);
    // An item of this type is only a warning.
    if kind == "error" {
        return format!("{}\n", text(&item["message"]));
    }
    findings.progress();
    let is_tool = !["agent_message", "reasoning", "todo_list"].contains(&kind);
    findings.is_in_tool = is_tool && !is_complete;
    match (kind, is_complete) {
        ("agent_message", true) => findings.say(text(&item["text"])),
        ("command_execution", false) => describe_tool_use("shell", item),
        ("mcp_tool_call", false) => describe_tool_use(text(&item["tool"]), &item["arguments"]),
        ("web_search", true) => describe_tool_use("search", item),
        ("file_change", true) => {
            items(&item["changes"]).iter().map(|change| describe_tool_use("edit", change)).collect()
        }
        _ => String::new(),
    }
}

fn totals_in(used: &Value) -> Spent {
    Spent {
        input_tokens: figures::tokens([&used["input_tokens"]]),
        cached_input_tokens: figures::tokens([&used["cached_input_tokens"]]),
        output_tokens: figures::tokens([&used["output_tokens"]]),
        ..Spent::default()
    }
}

impl ThreadFile {
    fn read(thread: &str) -> Option<Self> {
        let mut file = File::open(Self::path(thread)?).ok()?;
        let skipped = file.metadata().ok()?.len().saturating_sub(THREAD_FILE_BYTES);
        file.seek(SeekFrom::Start(skipped)).ok()?;
        let mut bytes = Vec::new();
        file.take(THREAD_FILE_BYTES).read_to_end(&mut bytes).ok()?;
        let mut found = Self::default();
        let lines = bytes.split(|byte| *byte == b'\n');
        for line in lines.filter_map(|line| serde_json::from_slice::<Value>(line).ok()) {
            let payload = &line["payload"];
            let totals = &payload["info"]["total_token_usage"];
            if line["type"] == "turn_context" {
                (found.model, found.error_kind) = (figures::model(&payload["model"]), None);
            } else if payload["type"] == "token_count" && totals.is_object() {
                found.totals = totals_in(totals);
            } else if payload["type"] == "task_complete" {
                let name = &payload["error"]["codex_error_info"];
                found.error_kind = trouble::of_error_name(name);
            }
        }
        Some(found)
    }

    fn path(thread: &str) -> Option<PathBuf> {
        let home = env::var_os("CODEX_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
        let home = home.or_else(|| Some(env::home_dir()?.join(".codex")))?;
        let home = glob::Pattern::escape(home.to_str()?);
        let pattern = format!("{home}/sessions/*/*/*/rollout-*-{thread}.jsonl");
        glob::glob(&pattern).ok()?.flatten().find(|path| path.is_file())
    }
}

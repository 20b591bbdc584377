//! Where each harness keeps its servers, hooks and skills, and what batonlog puts there.

use std::{
    env,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use super::{
    file::FileChange,
    json::Document,
    registration::{Harness, Invocation, Scope, TOOL_LIMIT_S, runs_batonlog},
    toml,
};
use crate::{
    domain::error::{Error, Result},
    system::{self, shell_word},
};

const SKILL: &str = include_str!("../../../protocol/agents/SKILL.md");
const PLUGIN: &str = include_str!("../../../protocol/agents/opencode-plugin.js");
const SKILL_PATH: &str = "skills/batonlog/SKILL.md";
/// Without this before it, PowerShell takes a quoted program for a string.
const CALL_OPERATOR: &str = "& ";
const HOOK_LIMIT_S: u32 = 10;
/// How long after its last turn an idle session can still be woken.
const WAKE_LIMIT_S: u32 = 7 * 24 * 3600;

/// The change to each file, or an error if any file cannot be read. A `run` of `None` removes the
/// registration.
pub fn plan(harness: Harness, scope: &Scope, run: Option<&Invocation>) -> Result<Vec<FileChange>> {
    let skill = |dir: PathBuf| {
        FileChange::of_own(dir.join(SKILL_PATH), "the skill", run.map(|_| SKILL.to_owned()))
    };
    let hooks = |path: PathBuf| {
        FileChange::of_shared(path, "the hooks", |text| with_hooks(text, harness, run))
    };
    match harness {
        Harness::Claude => {
            let dir = scope.dir("CLAUDE_CONFIG_DIR", ".claude", ".claude")?;
            let servers = match scope {
                Scope::User => {
                    variable("CLAUDE_CONFIG_DIR").map_or_else(home, Ok)?.join(".claude.json")
                }
                Scope::Project(top) => top.join(".mcp.json"),
            };
            let servers =
                FileChange::of_shared(servers, "the MCP server", |text| claude_server(text, run))?;
            Ok(vec![servers, hooks(dir.join("settings.json"))?, skill(dir)?])
        }
        Harness::Codex => {
            let dir = scope.dir("CODEX_HOME", ".codex", ".codex")?;
            let servers =
                FileChange::of_shared(dir.join("config.toml"), "the MCP server", |text| {
                    toml::with_server(text, run)
                })?;
            Ok(vec![servers, hooks(dir.join("hooks.json"))?, skill(scope.top()?.join(".agents"))?])
        }
        Harness::Opencode => {
            let (dir, settings_dir) = match scope {
                Scope::User => {
                    let dir = scope.dir("XDG_CONFIG_HOME", ".config", "")?.join("opencode");
                    (dir.clone(), dir)
                }
                Scope::Project(top) => (top.join(".opencode"), top.clone()),
            };
            let servers = FileChange::of_shared(
                opencode_settings(&settings_dir),
                "the MCP server",
                |text| opencode_server(text, run),
            )?;
            let plugin = run.map(|run| {
                let command: Vec<_> = [&run.program].into_iter().chain(&run.options).collect();
                PLUGIN.replacen(r#"["batonlog"]"#, &json!(command).to_string(), 1)
            });
            Ok(vec![
                servers,
                FileChange::of_own(dir.join("plugins/batonlog.js"), "the hooks", plugin)?,
                skill(dir)?,
            ])
        }
    }
}

impl Scope {
    fn top(&self) -> Result<PathBuf> {
        match self {
            Self::User => home(),
            Self::Project(top) => Ok(top.clone()),
        }
    }

    fn dir(&self, overriding: &str, at_home: &str, in_project: &str) -> Result<PathBuf> {
        match self {
            Self::User => variable(overriding).map_or_else(|| Ok(home()?.join(at_home)), Ok),
            Self::Project(top) => Ok(top.join(in_project)),
        }
    }
}

fn claude_server(text: &str, run: Option<&Invocation>) -> Result<String> {
    let document = Document::parse(text)?;
    let entry = run.map(|run| {
        let args = run.server_args_after(&document.strings("/mcpServers/batonlog/args"));
        json!({"type": "stdio", "command": run.program, "args": args})
    });
    document.set_server("mcpServers", entry, &json!({}), run)?;
    Ok(document.finish())
}

fn opencode_server(text: &str, run: Option<&Invocation>) -> Result<String> {
    let document = Document::parse(text)?;
    let entry = run.map(|run| {
        let args = run.server_args_after(&document.strings("/mcp/batonlog/command"));
        let command = [vec![run.program.clone()], args].concat();
        json!({"type": "local", "command": command})
    });
    document.set_server("mcp", entry, &json!({"timeout": TOOL_LIMIT_S * 1000}), run)?;
    Ok(document.finish())
}

/// Chooses the settings file to edit. opencode merges both of its files, so prefer the one that
/// already has batonlog's entry.
fn opencode_settings(dir: &Path) -> PathBuf {
    let existing = || {
        ["opencode.jsonc", "opencode.json"]
            .into_iter()
            .map(|name| dir.join(name))
            .filter(|path| path.exists())
    };
    let has_entry = |path: &PathBuf| {
        let text = std::fs::read_to_string(path).unwrap_or_default();
        Document::parse(text.trim_start_matches('\u{feff}'))
            .is_ok_and(|it| !it.strings("/mcp/batonlog/command").is_empty())
    };
    existing()
        .find(has_entry)
        .or_else(|| existing().next())
        .unwrap_or_else(|| dir.join("opencode.json"))
}

fn with_hooks(text: &str, harness: Harness, run: Option<&Invocation>) -> Result<String> {
    let document = Document::parse(text)?;
    let mut hooks =
        vec![("SessionStart", "session-start"), ("UserPromptSubmit", "prompt"), ("Stop", "stop")];
    if harness == Harness::Claude {
        hooks.extend([("SessionStart", "wake"), ("Stop", "wake")]);
    }
    for (harness_event, event) in hooks {
        document.set_hook(
            harness_event,
            |command| is_own_hook(command, event, run),
            run.map(|run| hook(run, harness, event)),
        )?;
    }
    Ok(document.finish())
}

fn hook(run: &Invocation, harness: Harness, event: &str) -> Value {
    let words =
        [&*run.program, "hook", event].into_iter().chain(run.options.iter().map(String::as_str));
    let command = words.map(shell_word).collect::<Vec<_>>().join(" ");
    // Only a quoted program makes the command differ between shells, and PowerShell is the one that every
    // harness has on Windows.
    let is_for_powershell = system::HAS_POWERSHELL_HOOKS && command.starts_with(['"', '\'']);
    let command = if is_for_powershell { format!("{CALL_OPERATOR}{command}") } else { command };
    let mut hook = match event {
        "wake" => {
            json!({"type": "command", "command": command, "asyncRewake": true, "timeout": WAKE_LIMIT_S})
        }
        _ => json!({"type": "command", "command": command, "timeout": HOOK_LIMIT_S}),
    };
    if is_for_powershell && harness == Harness::Claude {
        hook["shell"] = "powershell".into();
    }
    hook
}

/// Whether setup wrote this hook command. A command with any other options belongs to the user.
fn is_own_hook(command: &str, event: &str, run: Option<&Invocation>) -> bool {
    fn are_own_options(words: &[String]) -> bool {
        match words {
            [name, _, rest @ ..]
                if ["--agent", "--store", "--token-file", "--signing-key"].contains(&&**name) =>
            {
                are_own_options(rest)
            }
            [joined, rest @ ..] => {
                (joined.starts_with("--agent=") || joined == "--allow-plain-http")
                    && are_own_options(rest)
            }
            [] => true,
        }
    }
    let words = shlex::split(command.trim_start_matches(CALL_OPERATOR)).unwrap_or_default();
    runs_batonlog(&words, "hook", run)
        && matches!(&words[..], [_, _, named, options @ ..] if named == event && are_own_options(options))
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn home() -> Result<PathBuf> {
    env::home_dir().ok_or_else(|| {
        Error::invalid("there is no home directory", "Set HOME, or add --scope project.")
    })
}

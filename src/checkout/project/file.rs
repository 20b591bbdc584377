//! The keys of the project file. Their comments are also the descriptions in its JSON schema.

use std::path::PathBuf;

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Deserialize, Deserializer, de::Error as _};
use serde_json::Value;

use super::{
    fleet_keys::{AgentSettings, BudgetSettings, LandSettings},
    values::{Count, Script, TimeLimit},
};
use crate::{
    checkout::patterns::Patterns,
    domain::{Name, error::Error, string_enum},
};

pub const FILE_NAME: &str = "batonlog.toml";

/// A project's settings for batonlog. Every key is optional.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "batonlog.toml")]
pub struct Settings {
    /// The default of --project.
    pub project: Option<Name>,
    pub worktree: WorktreeSettings,
    /// Checks that are added to each task created here, after its own criteria.
    #[serde(rename = "check")]
    pub checks: Vec<ProjectCheck>,
    pub sandbox: SandboxSettings,
    pub land: LandSettings,
    #[serde(rename = "agent")]
    pub agents: Vec<AgentSettings>,
    pub budget: BudgetSettings,
}

/// How a worktree is prepared for an agent or a check.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WorktreeSettings {
    /// A shell command that installs what the project needs.
    pub setup: Option<Script>,
    /// In a reused worktree, set-up runs again only if one of these tracked files has changed. By
    /// default it always runs.
    pub setup_when: Patterns,
    /// Ignored paths that survive to a worktree's next use, unless its delivery did not land.
    pub keep: Patterns,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProjectCheck {
    /// What progress messages call it.
    pub name: Option<Name>,
    /// A shell command that must succeed.
    pub run: Script,
    /// How long it may take, such as "90s". The default is ten minutes.
    pub timeout: Option<TimeLimit>,
    /// How often a failed run is repeated, for a check that is known to be flaky.
    #[serde(default)]
    pub retries: Count<0, 10>,
}

/// The sandbox for checks and set-up.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    /// The default is "auto".
    #[serde(deserialize_with = "mode_of_text")]
    pub mode: Option<SandboxMode>,
    /// Whether checks have the network. Set-up always has it.
    pub network: bool,
    /// Paths outside the worktree that may be written, such as "~/.npm".
    pub writable: Vec<PathBuf>,
}

string_enum! {
    /// "auto" uses a sandbox if there is one, and warns if not. With "required", nothing runs without one.
    SandboxMode("a sandbox mode") { Auto = "auto", Required = "required", Off = "off" }
}

/// The file's JSON schema, with no references in it.
pub fn schema() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<Settings>().to_value()
}

fn mode_of_text<'de, D: Deserializer<'de>>(from: D) -> Result<Option<SandboxMode>, D::Error> {
    let with_modes = |error: Error| D::Error::custom(format!("{error}: use auto, required or off"));
    String::deserialize(from)?.parse().map(Some).map_err(with_modes)
}

impl Settings {
    /// The check that runs this command, if the project has one.
    pub fn check_of(&self, script: &str) -> Option<&ProjectCheck> {
        self.checks.iter().find(|check| check.run.0 == script.trim())
    }
}

//! The keys of the project file. Their comments are also the descriptions in its JSON schema.

use std::{path::PathBuf, time::Duration};

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Deserialize, Deserializer, de::Error as _};
use serde_json::Value;

use crate::{
    checkout::patterns::Patterns,
    domain::{Name, error::Error, parse_duration_ms, string_enum},
};

pub const FILE_NAME: &str = "batonlog.toml";
const MOST_RETRIES: u32 = 10;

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
    pub retries: Retries,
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

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Script(pub String);

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct TimeLimit(pub Duration);

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(try_from = "u32")]
#[schemars(extend("maximum" = MOST_RETRIES))]
pub struct Retries(pub u32);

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

impl TryFrom<String> for Script {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.trim() {
            "" => Err("the command is empty"),
            script if script.contains('\0') => Err("the command has a NUL character"),
            script => Ok(Self(script.replace("\r\n", "\n"))),
        }
    }
}

impl TryFrom<String> for TimeLimit {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let with_unit = |error: Error| format!("{error}, with its unit, such as 90s or 15m");
        match parse_duration_ms(&text).map_err(with_unit)? {
            0 => Err("the time limit must be longer than zero".into()),
            ms => Ok(Self(Duration::from_millis(ms.unsigned_abs()))),
        }
    }
}

impl TryFrom<u32> for Retries {
    type Error = String;

    fn try_from(count: u32) -> Result<Self, String> {
        let too_many = || format!("a check can have at most {MOST_RETRIES} retries");
        (count <= MOST_RETRIES).then_some(Self(count)).ok_or_else(too_many)
    }
}

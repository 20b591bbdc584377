//! The keys of the project file that say who works, who lands, and what that may cost. Their comments
//! are also the descriptions in its JSON schema.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{Count, Script};
use crate::{
    checkout::patterns::Patterns,
    domain::{Agent, Name, Usd, budget::Price, string_enum},
};

/// The merge queue.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LandSettings {
    /// The remote to fetch from and push to. By default, the local branch is moved.
    pub remote: Option<Name>,
    /// The default of `task create --lander`.
    pub agent: Option<Agent>,
    /// The file that holds that agent's token for a hub.
    pub token_file: Option<PathBuf>,
    /// That agent's signing key.
    pub signing_key: Option<PathBuf>,
    /// A file in OpenSSH's allowed_signers form. With it, only what is signed by a key there counts.
    pub signers: Option<PathBuf>,
    /// How many deliveries are checked together. The default is 8.
    pub batch: Count<1, 256>,
    /// How often a task may be sent back. The default is 3.
    pub rounds: Count<0, 100>,
    /// A delivery that touches one of these paths waits for a person.
    pub protected: Patterns,
    /// A shell command that gets one JSON object on stdin when a task lands or needs a person.
    pub notify: Option<Script>,
}

/// An agent that `run` starts.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentSettings {
    pub name: Agent,
    /// As --runner.
    pub runner: Name,
    /// More arguments for the runner. For the runners "command" and "acp", the program itself.
    #[serde(default)]
    pub args: Vec<String>,
    /// The default is "work" alone.
    pub roles: Option<Vec<AgentRole>>,
    /// How many tasks it runs at once. The default is 1.
    pub jobs: Option<Count<1, 256>>,
    /// As --allow-edits. It never applies to a review.
    #[serde(default)]
    pub allow_edits: bool,
    /// As --allow-commands, for the runner "acp". It never applies to a review.
    #[serde(default)]
    pub allow_commands: bool,
    /// What its tokens cost, if its runner reports no cost.
    pub price: Option<Price>,
    /// The file that holds its token for a hub.
    pub token_file: Option<PathBuf>,
    /// The OpenSSH key with which its work is signed.
    pub signing_key: Option<PathBuf>,
}

string_enum! {
    AgentRole("an agent's role") { Work = "work", Review = "review" }
}

/// What the runs of agents may cost, in US dollars.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BudgetSettings {
    /// The default of `task create --budget-usd`.
    pub task_usd: Option<Usd>,
    /// For all of this project's runs in the last 24 hours.
    pub day_usd: Option<Usd>,
}

impl Default for LandSettings {
    fn default() -> Self {
        Self {
            remote: None,
            agent: None,
            token_file: None,
            signing_key: None,
            signers: None,
            batch: Count(8),
            rounds: Count(3),
            protected: Patterns::default(),
            notify: None,
        }
    }
}

impl AgentSettings {
    pub fn has_role(&self, role: AgentRole) -> bool {
        self.roles.as_deref().unwrap_or(&[AgentRole::Work]).contains(&role)
    }
}

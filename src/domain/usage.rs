//! What the runs of agents have used, and what a budget still allows.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{money::Usd, names::Name};

/// Under a budget, this many runs of unknown cost count as reaching it.
pub const MOST_RUNS_WITHOUT_COST: u64 = 3;

/// One run of an agent. A figure that its runner did not report is absent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub runner: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Name>,
    pub duration_ms: u64,
    #[serde(flatten)]
    pub spent: Spent,
    /// The agent's session, if a later run may resume it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<Session>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spent {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<Usd>,
    /// The cached tokens are among these.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_input_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Session {
    pub id: Name,
    /// The figures for the whole session, as its runner last reported them.
    pub totals: Spent,
}

/// The sum of some runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    pub runs: u64,
    pub runs_without_cost: u64,
    /// The sum of the known costs. Null if no run has one.
    pub cost_usd: Option<Usd>,
    /// Null if no run has reported any.
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}

impl Usage {
    pub fn add(&mut self, Run { spent, .. }: &Run) {
        let sum = |total: Option<u64>, more: Option<u64>| {
            more.map(|more| more.saturating_add(total.unwrap_or(0))).or(total)
        };
        self.runs += 1;
        self.runs_without_cost += u64::from(spent.cost_usd.is_none());
        self.cost_usd = self.cost_usd.into_iter().chain(spent.cost_usd).reduce(|a, b| a + b);
        self.input_tokens = sum(self.input_tokens, spent.input_tokens);
        self.output_tokens = sum(self.output_tokens, spent.output_tokens);
    }

    /// What is left of `budget`, or `None` once it is reached.
    pub fn left_of(&self, budget: Usd) -> Option<Usd> {
        let left = budget.less(self.cost_usd.unwrap_or_default());
        (left > Usd::ZERO && self.runs_without_cost < MOST_RUNS_WITHOUT_COST).then_some(left)
    }

    /// The cost in words. An unknown cost is never shown as zero.
    pub fn cost_in_words(&self) -> String {
        let runs = |count| if count == 1 { "1 run".to_owned() } else { format!("{count} runs") };
        match (self.cost_usd, self.runs_without_cost) {
            (None, 0) => "no runs".to_owned(),
            (None, unknown) => format!("{} of unknown cost", runs(unknown)),
            (Some(cost), 0) => format!("{cost} for {}", runs(self.runs)),
            (Some(cost), unknown) => format!(
                "{cost} for {}, and {} of unknown cost",
                runs(self.runs - unknown),
                runs(unknown)
            ),
        }
    }
}

//! What the runs of agents have used, and what a budget still allows.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    money::Usd,
    names::{Agent, Name},
    time::Timestamp,
};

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
    /// When the vendor said that the limit which ended this run is over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<Timestamp>,
    /// Whether it ended because it had spent what was left of a budget.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stopped_at_budget: bool,
    /// The project's budget for a day, as the launcher's `batonlog.toml` gave it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day_budget_usd: Option<Usd>,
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
    /// A digest of the directory that it ran in.
    pub directory: Name,
    /// Whether the agent had changed files when the run ended.
    pub has_changes: bool,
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

impl Run {
    /// The session of this run by `agent`, if its next run with `runner` may resume that. `kept` are
    /// the contributors of the changes that the next run starts with. An agent that remembers other
    /// changes than those in its directory would be misled.
    pub fn session_to_resume(
        &self,
        agent: &Agent,
        runner: &str,
        kept: Option<&[Agent]>,
    ) -> Option<&Session> {
        let session = self.session.as_ref().filter(|_| *self.runner == *runner)?;
        let finds_what_it_left = match kept {
            Some(contributors) => session.has_changes && contributors.first() == Some(agent),
            None => !session.has_changes,
        };
        finds_what_it_left.then_some(session)
    }
}

impl Spent {
    /// What a run spends if the vendor refuses its first request.
    pub const NOTHING: Self = Self {
        cost_usd: Some(Usd::ZERO),
        input_tokens: Some(0),
        cached_input_tokens: Some(0),
        output_tokens: Some(0),
    };

    /// Each figure is known if either side knows it.
    pub fn plus(self, more: Self) -> Self {
        Self {
            cost_usd: self.cost_usd.into_iter().chain(more.cost_usd).reduce(|a, b| a + b),
            input_tokens: sum(self.input_tokens, more.input_tokens),
            cached_input_tokens: sum(self.cached_input_tokens, more.cached_input_tokens),
            output_tokens: sum(self.output_tokens, more.output_tokens),
        }
    }

    /// What a session's totals have grown by. A total that has shrunk was started again, so all of
    /// it is new.
    pub fn since(self, earlier: Self) -> Self {
        let tokens = |now: Option<u64>, then: Option<u64>| {
            now.map(|now| now.checked_sub(then.unwrap_or(0)).unwrap_or(now))
        };
        let cost =
            |now: Usd| now.less(earlier.cost_usd.filter(|it| *it <= now).unwrap_or_default());
        Self {
            cost_usd: self.cost_usd.map(cost),
            input_tokens: tokens(self.input_tokens, earlier.input_tokens),
            cached_input_tokens: tokens(self.cached_input_tokens, earlier.cached_input_tokens),
            output_tokens: tokens(self.output_tokens, earlier.output_tokens),
        }
    }
}

impl Usage {
    pub fn add(&mut self, Run { spent, .. }: &Run) {
        let Spent { cost_usd, input_tokens, output_tokens, .. } = *spent;
        let runs_without_cost = u64::from(cost_usd.is_none());
        *self =
            self.plus(Self { runs: 1, runs_without_cost, cost_usd, input_tokens, output_tokens });
    }

    pub fn plus(self, more: Self) -> Self {
        Self {
            runs: self.runs + more.runs,
            runs_without_cost: self.runs_without_cost + more.runs_without_cost,
            cost_usd: self.cost_usd.into_iter().chain(more.cost_usd).reduce(|a, b| a + b),
            input_tokens: sum(self.input_tokens, more.input_tokens),
            output_tokens: sum(self.output_tokens, more.output_tokens),
        }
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

fn sum(total: Option<u64>, more: Option<u64>) -> Option<u64> {
    total.into_iter().chain(more).reduce(u64::saturating_add)
}

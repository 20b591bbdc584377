//! What tokens cost, and whether a run may start within its budgets.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    detail::Detail,
    money::Usd,
    usage::{MOST_RUNS_WITHOUT_COST, Spent, Usage},
};

/// How far back a day's budget looks.
pub const DAY_MS: i64 = 24 * 3_600_000;
const TOKENS_PER_PRICE: f64 = 1e6;

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: Usd,
    /// The default is the price of other input.
    pub cached_input: Option<Usd>,
    pub output: Usd,
}

/// A limit on money, with what counts against it so far.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Budget {
    pub scope: Scope,
    pub most: Usd,
    pub used: Usage,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scope {
    /// All the runs on one task.
    Task,
    /// All the runs on a project's tasks in the last `DAY_MS`.
    Day,
}

/// The most that a new run may spend, which is `None` if there is no budget. The error is the first
/// budget that has been reached.
pub fn allowance(budgets: &[Budget]) -> Result<Option<Usd>, Budget> {
    let left = budgets.iter().map(|budget| budget.used.left_of(budget.most).ok_or(*budget));
    Ok(left.collect::<Result<Vec<_>, _>>()?.into_iter().min())
}

impl Budget {
    /// Counts a task's next event. Runs of unknown cost count only until the budget is next changed,
    /// or no higher budget could let the task go on.
    pub fn add(&mut self, event: &Detail) {
        if event.budget_usd.is_some() {
            self.used.runs -= std::mem::take(&mut self.used.runs_without_cost);
        }
        event.run.iter().for_each(|run| self.used.add(run));
    }

    /// Whether runs of unknown cost have reached it, whatever the known ones add up to.
    pub fn is_reached_by_unknown_costs(&self) -> bool {
        self.used.runs_without_cost >= MOST_RUNS_WITHOUT_COST
    }
}

impl Price {
    /// `spent` with a cost. One that the runner reported stands, and unknown tokens have none.
    pub fn applied_to(self, spent: Spent) -> Spent {
        let of_tokens = || {
            let (input, output) = spent.input_tokens.zip(spent.output_tokens)?;
            let cached = spent.cached_input_tokens.unwrap_or(0).min(input);
            let parts = [
                (input - cached, self.input),
                (cached, self.cached_input.unwrap_or(self.input)),
                (output, self.output),
            ];
            let cost = |(tokens, price): (u64, Usd)| tokens as f64 * f64::from(price);
            Usd::try_from(parts.map(cost).iter().sum::<f64>() / TOKENS_PER_PRICE).ok()
        };
        Spent { cost_usd: spent.cost_usd.or_else(of_tokens), ..spent }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usd(dollars: f64) -> Usd {
        dollars.try_into().unwrap()
    }

    #[test]
    fn a_run_may_spend_the_least_that_any_budget_has_left() {
        let budget = |scope, most, cost, runs_without_cost| Budget {
            scope,
            most: usd(most),
            used: Usage { cost_usd: Some(usd(cost)), runs_without_cost, ..Usage::default() },
        };
        let (task, day) = (budget(Scope::Task, 5.0, 1.0, 2), budget(Scope::Day, 50.0, 48.5, 0));
        assert_eq!(allowance(&[]), Ok(None));
        assert_eq!(allowance(&[task]), Ok(Some(usd(4.0))));
        assert_eq!(allowance(&[task, day]), Ok(Some(usd(1.5))));
        for reached in [budget(Scope::Day, 50.0, 50.0, 0), budget(Scope::Day, 50.0, 0.0, 3)] {
            assert_eq!(allowance(&[task, reached]), Err(reached));
        }
    }

    #[test]
    fn a_price_fills_in_only_a_cost_that_is_missing_and_can_be_known() {
        let price = Price { input: usd(2.0), cached_input: Some(usd(0.5)), output: usd(10.0) };
        let spent = Spent {
            cost_usd: None,
            input_tokens: Some(3_000_000),
            cached_input_tokens: Some(2_000_000),
            output_tokens: Some(100_000),
        };
        for (price, spent, cost) in [
            (price, spent, Some(4.0)),
            (Price { cached_input: None, ..price }, spent, Some(7.0)),
            (price, Spent { cached_input_tokens: Some(9_000_000), ..spent }, Some(2.5)),
            (price, Spent { cost_usd: Some(usd(0.1)), ..spent }, Some(0.1)),
            (price, Spent { output_tokens: None, ..spent }, None),
        ] {
            assert_eq!(price.applied_to(spent).cost_usd, cost.map(usd));
        }
    }
}

//! Reading the figures that programs report. One that makes no sense stays unknown.

use serde_json::Value;

use crate::domain::{Name, Usd};

/// A larger figure is a fault in the program that reports it.
const MOST_TOKENS: u64 = 1 << 40;

/// The sum of those `counts` that are counts of tokens, if any is.
pub fn tokens<const N: usize>(counts: [&Value; N]) -> Option<u64> {
    let counts = counts.into_iter().filter_map(Value::as_u64);
    counts.filter(|count| *count <= MOST_TOKENS).reduce(u64::saturating_add)
}

pub fn dollars(amount: &Value) -> Option<Usd> {
    amount.as_f64()?.try_into().ok()
}

pub fn model(name: &Value) -> Option<Name> {
    name.as_str()?.parse().ok()
}

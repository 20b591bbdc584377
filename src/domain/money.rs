//! Amounts of money.

use std::{fmt, ops::Add, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    error::{Error, Result},
    names::excerpt,
};

const MOST_DOLLARS: f64 = 1e9;
const MILLIONTHS: f64 = 1e6;

/// US dollars.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "f64", into = "f64")]
pub struct Usd {
    /// A whole number, so that a sum does not depend on the order of its parts.
    millionths: u64,
}

impl Usd {
    pub const ZERO: Self = Self { millionths: 0 };

    /// What is left of this after `spent`, or zero.
    pub fn less(self, spent: Self) -> Self {
        Self { millionths: self.millionths.saturating_sub(spent.millionths) }
    }
}

impl Add for Usd {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        let most = (MOST_DOLLARS * MILLIONTHS) as u64;
        Self { millionths: (self.millionths + more.millionths).min(most) }
    }
}

impl TryFrom<f64> for Usd {
    type Error = Error;

    fn try_from(dollars: f64) -> Result<Self> {
        if !(0.0..=MOST_DOLLARS).contains(&dollars) {
            return Err(not_an_amount(&dollars.to_string()));
        }
        // The smallest cost is still not free.
        let least = u64::from(dollars > 0.0);
        Ok(Self { millionths: ((dollars * MILLIONTHS).round() as u64).max(least) })
    }
}

impl From<Usd> for f64 {
    fn from(amount: Usd) -> Self {
        amount.millionths as Self / MILLIONTHS
    }
}

impl FromStr for Usd {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = text.trim().trim_start_matches('$').parse::<f64>();
        number.map_err(|_| not_an_amount(text))?.try_into()
    }
}

/// In dollars and cents. An amount under a cent keeps its digits, so that it does not look free.
impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match f64::from(*self) {
            dollars if dollars > 0.0 && dollars < 0.01 => write!(f, "${dollars}"),
            dollars => write!(f, "${dollars:.2}"),
        }
    }
}

fn not_an_amount(text: &str) -> Error {
    Error::invalid(
        format!("{} is not an amount of US dollars from 0 to a billion", excerpt(text)),
        "Give a number such as 5 or 0.50.",
    )
}

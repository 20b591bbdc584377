//! A set of task numbers, kept as ranges so that a whole plan fits in a few bytes.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    error::{Error, Result},
    limits,
    names::excerpt,
};

const MOST_RANGES: usize = 5000;
/// The end of a range that has none. Every JSON reader can hold this number exactly.
const NO_END: u64 = (1 << 53) - 1;

/// Task numbers and ranges of them, such as `3-10,14,20-`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct TaskNumbers(Vec<[u64; 2]>);

impl TaskNumbers {
    /// `numbers`, and every number from `and_from` on if that is given.
    pub fn new(numbers: impl IntoIterator<Item = u64>, and_from: Option<u64>) -> Result<Self> {
        let ranges = numbers.into_iter().map(|number| [number, number]);
        Self::of_ranges(ranges.chain(and_from.map(|first| [first, NO_END])).collect())
    }

    pub fn contains(&self, number: u64) -> bool {
        let place = self.0.partition_point(|[_, last]| *last < number);
        self.0.get(place).is_some_and(|[first, _]| *first <= number)
    }

    /// The first and the last number of each range, in order.
    pub fn ranges(&self) -> &[[u64; 2]] {
        &self.0
    }

    fn of_ranges(mut given: Vec<[u64; 2]>) -> Result<Self> {
        given.sort_unstable();
        let mut ranges: Vec<[u64; 2]> = Vec::new();
        for [first, last] in given {
            match ranges.last_mut() {
                Some([_, end]) if first <= *end + 1 => *end = last.max(*end),
                Some(_) | None => ranges.push([first, last]),
            }
        }
        limits::check_count("separate ranges of tasks", ranges.len(), MOST_RANGES)?;
        Ok(Self(ranges))
    }
}

impl FromStr for TaskNumbers {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let first: u64 = first.trim().parse().ok()?;
            let last = if last.trim().is_empty() { NO_END } else { last.trim().parse().ok()? };
            (first <= last && last <= NO_END).then_some([first, last])
        };
        Self::of_ranges(text.split(',').map(range).collect::<Option<_>>().ok_or_else(|| {
            let message = format!("{} is not a list of task numbers", excerpt(text));
            Error::invalid(message, "Write it as 3-10,14.")
        })?)
    }
}

impl fmt::Display for TaskNumbers {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let range = |[first, last]: &[u64; 2]| match *last {
            NO_END => format!("{first}-"),
            last if last == *first => first.to_string(),
            last => format!("{first}-{last}"),
        };
        out.write_str(&self.0.iter().map(range).collect::<Vec<_>>().join(","))
    }
}

impl TryFrom<String> for TaskNumbers {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<TaskNumbers> for String {
    fn from(numbers: TaskNumbers) -> Self {
        numbers.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::TaskNumbers;

    #[test]
    fn ranges_are_merged_and_hold_exactly_their_numbers() {
        let numbers: TaskNumbers = "9, 3-5,6,4,12-".parse().unwrap();
        assert_eq!(numbers.to_string(), "3-6,9,12-");
        let held: Vec<_> = (0..15).filter(|number| numbers.contains(*number)).collect();
        assert_eq!(held, [3, 4, 5, 6, 9, 12, 13, 14]);
        for bad in ["", "5-3", "-3", "a", "1,,2", "18446744073709551615"] {
            assert!(bad.parse::<TaskNumbers>().is_err(), "{bad}");
        }
    }
}

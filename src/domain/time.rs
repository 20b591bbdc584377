//! Instants and durations, and how they are parsed and printed.

use std::{borrow::Cow, fmt, str::FromStr};

use jiff::{SignedDuration, civil, tz::Offset};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{
    error::{Error, Result},
    limits::LEASE_MS,
    names::excerpt,
};

/// The start of the year 0. An earlier time would be written with a sign and six digits.
const EARLIEST_MS: i64 = -62_167_219_200_000;

const EXAMPLES: &str = "a date such as 2026-03-15, or a time such as 2026-03-15T10:30:00Z";

/// An instant in UTC, to the millisecond.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct Timestamp(jiff::Timestamp);

impl Timestamp {
    /// `None` outside the years that RFC 3339 can write.
    pub fn from_ms(ms: i64) -> Option<Self> {
        if ms < EARLIEST_MS {
            return None;
        }
        jiff::Timestamp::from_millisecond(ms).ok().map(Self)
    }

    /// Reads the one spelling that the log writes, and no other.
    pub fn exact(text: &str) -> Option<Self> {
        let time = Self::from_ms(text.parse::<jiff::Timestamp>().ok()?.as_millisecond())?;
        (time.to_string() == text).then_some(time)
    }

    pub fn ms(self) -> i64 {
        self.0.as_millisecond()
    }

    pub fn plus_ms(self, ms: i64) -> Self {
        Self::from_ms(self.ms().saturating_add(ms)).unwrap_or(self)
    }

    pub fn ms_since(self, earlier: Self) -> i64 {
        self.ms() - earlier.ms()
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.0)
    }
}

impl FromStr for Timestamp {
    type Err = Error;

    /// Reads RFC 3339 or a plain date. A time with no offset is in UTC, like the log.
    fn from_str(text: &str) -> Result<Self> {
        let spelled = text.trim().to_uppercase();
        let spelled = match spelled.strip_suffix("UTC") {
            Some(time) => time.trim_end(),
            None => &spelled,
        };
        // With the year first, slashes are no more ambiguous than hyphens.
        let spelled = spelled.replacen('/', "-", 2).replace(" +", "+").replace(" -", "-");
        let civil = || Offset::UTC.to_timestamp(spelled.parse::<civil::DateTime>().ok()?).ok();
        let instant = spelled.parse::<jiff::Timestamp>().ok().or_else(civil);
        instant.and_then(|at| Self::from_ms(at.as_millisecond())).ok_or_else(|| {
            Error::invalid(format!("{} is not a time", excerpt(text)), format!("Write {EXAMPLES}."))
        })
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = String::deserialize(from)?;
        // Nearly every time was written by batonlog, so try the strict form before the lenient one.
        let plain = text
            .parse::<jiff::Timestamp>()
            .ok()
            .and_then(|time| Self::from_ms(time.as_millisecond()));
        plain.map_or_else(|| text.parse(), Ok).map_err(serde::de::Error::custom)
    }
}

impl schemars::JsonSchema for Timestamp {
    fn schema_name() -> Cow<'static, str> {
        "Timestamp".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "format": "date-time"})
    }
}

/// A point in the log's history: just after an event, or at a time.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(
    untagged,
    expecting = "a moment is an event's number, or a time such as 2026-03-15T10:30:00Z"
)]
pub enum Moment {
    Seq(u64),
    Time(Timestamp),
}

impl FromStr for Moment {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.trim().parse().map(Self::Seq).or_else(|_| text.parse().map(Self::Time)).map_err(
            |error: Error| Error {
                hint: format!("Give an event's number. Or write {EXAMPLES}.").into(),
                ..error
            },
        )
    }
}

/// Reads a duration such as `90s`, `15m`, `1h30m` or `2d`. Only zero may go without a unit.
pub fn parse_duration_ms(text: &str) -> Result<i64> {
    let spelled = text.trim().to_lowercase();
    if spelled == "0" {
        return Ok(0);
    }
    let in_days = || {
        let span = spelled.parse::<jiff::Span>().ok()?;
        span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()
    };
    let duration = spelled.parse::<SignedDuration>().ok().or_else(in_days);
    match duration.and_then(|duration| i64::try_from(duration.as_millis()).ok()) {
        Some(ms @ 0..=LEASE_MS) => Ok(ms),
        _ => Err(Error::invalid(
            format!("{} is not a duration of up to 100 years", excerpt(text)),
            "Write a number with its unit, such as 90s, 15m or 2h.",
        )),
    }
}

/// A duration in its largest sensible unit, such as `45s`, `12m` or `3h`.
pub fn short_duration(ms: i64) -> String {
    let rounded = |unit_ms: i64| ms.max(0).saturating_add(unit_ms / 2) / unit_ms;
    match ms {
        ..90_000 => format!("{}s", rounded(1000)),
        90_000..5_400_000 => format!("{}m", rounded(60_000)),
        5_400_000..172_800_000 => format!("{}h", rounded(3_600_000)),
        _ => format!("{}d", rounded(86_400_000)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_people_write_them() {
        for (text, expected) in [
            ("2026-03-15", "2026-03-15T00:00:00.000Z"),
            ("2026/03/15", "2026-03-15T00:00:00.000Z"),
            ("0000-01-01", "0000-01-01T00:00:00.000Z"),
            ("20260315", "2026-03-15T00:00:00.000Z"),
            (" 2026-03-15t10:30:00z ", "2026-03-15T10:30:00.000Z"),
            ("2026-03-15 10:30", "2026-03-15T10:30:00.000Z"),
            ("2026-03-15 10:30:00 UTC", "2026-03-15T10:30:00.000Z"),
            ("2026-03-15 10:30:00 +0200", "2026-03-15T08:30:00.000Z"),
            ("2026-03-15T10:30:00.123456-05:00", "2026-03-15T15:30:00.123Z"),
        ] {
            assert_eq!(text.parse::<Timestamp>().unwrap().to_string(), expected, "{text}");
        }
        for text in [
            "",
            "01/02/2026",
            "2026-02-30",
            "yesterday",
            "0000-01-01T00:59:59+01:00",
            "-000001-01-01",
        ] {
            assert!(text.parse::<Timestamp>().is_err(), "{text}");
        }
    }

    #[test]
    fn durations_need_a_unit() {
        for (text, ms) in [
            ("0", 0),
            ("250ms", 250),
            ("90s", 90_000),
            ("15M", 900_000),
            ("1h30m", 5_400_000),
            ("1.5h", 5_400_000),
            ("2 hours", 7_200_000),
            ("2d", 172_800_000),
        ] {
            assert_eq!(parse_duration_ms(text).unwrap(), ms, "{text}");
        }
        for text in ["", "90", "-5s", "5s ago", "1mo", "999999999999h"] {
            assert!(parse_duration_ms(text).is_err(), "{text}");
        }
    }
}

//! A vendor's limit, outage or sign-out, which is no fault of the task.

use std::time::Duration;

use jiff::{
    ZonedDateTime,
    civil::{DateTime, Time},
};
use serde_json::Value;

use crate::domain::{Timestamp, setback::Trouble, text::preview};

const WORDS_COLUMNS: usize = 300;

/// What a program has said of its vendor's trouble.
#[derive(Clone)]
pub struct Incident {
    pub kind: Trouble,
    reset: Option<Reset>,
    /// The program's own words for it, on one line.
    pub words: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Reset {
    At(Timestamp),
    /// This long after the run ended.
    After(Duration),
}

/// Phrases in the errors of programs that give no code. They are looked for only in an error, and
/// never in what the model wrote.
const PHRASES: &[(Option<Trouble>, &[&str])] = &[
    // These limits are the task's own, and waiting does not end them.
    (None, &["context window", "context length", "context limit", "turn limit", "step limit"]),
    (
        Some(Trouble::Limit),
        &["usage limit", "rate limit", "limit reached", "quota", "credits", "too many requests"],
    ),
    (
        Some(Trouble::SignedOut),
        &["api key", "log in", "logged in", "sign in", "missing environment variable"],
    ),
    (Some(Trouble::Outage), &["at capacity", "high demand", "overloaded", "stream disconnected"]),
    (Some(Trouble::Outage), &["connection failed", "connection error", "fetch failed"]),
    (Some(Trouble::Outage), &["unable to connect", "cannot connect to api"]),
];

impl Incident {
    pub fn new(kind: Trouble, words: &str) -> Self {
        Self { kind, reset: None, words: preview(words, WORDS_COLUMNS) }
    }

    pub fn until(self, reset: Option<Reset>) -> Self {
        Self { reset, ..self }
    }

    /// When the vendor says that it is over, for a run that ended at `now`.
    pub fn stated_end(&self, now: Timestamp) -> Option<Timestamp> {
        Some(match self.reset? {
            Reset::At(at) => at,
            Reset::After(wait) => now.plus_ms(i64::try_from(wait.as_millis()).unwrap_or(0)),
        })
    }
}

/// Any other status means that the request itself was at fault.
pub fn of_http_status(status: &Value) -> Option<Trouble> {
    match status.as_u64()? {
        401 | 403 => Some(Trouble::SignedOut),
        402 | 429 => Some(Trouble::Limit),
        408 | 500..=599 => Some(Trouble::Outage),
        _ => None,
    }
}

/// Reads the name that Claude Code or Codex has for an error. Codex writes its names in
/// `snake_case` or `camelCase`, and as an object's only key if they have details.
pub fn of_error_name(name: &Value) -> Option<Trouble> {
    let details = name.as_object().and_then(|object| object.iter().next());
    if let Some((_, details)) = details {
        let status = details.get("http_status_code").or(details.get("httpStatusCode"));
        if let Some(status) = status.filter(|status| status.is_u64()) {
            return of_http_status(status);
        }
    }
    let name = name.as_str().or(details.map(|(name, _)| name.as_str()))?;
    match &*name.replace('_', "").to_ascii_lowercase() {
        "ratelimit" | "ratelimitexceeded" | "usagelimitexceeded" | "billingerror" => {
            Some(Trouble::Limit)
        }
        "authenticationfailed" | "unauthorized" | "providerautherror" => Some(Trouble::SignedOut),
        "servererror" | "internalservererror" | "overloaded" | "serveroverloaded" => {
            Some(Trouble::Outage)
        }
        "httpconnectionfailed" | "responsestreamdisconnected" => Some(Trouble::Outage),
        _ => None,
    }
}

/// Reads an error that is only prose.
pub fn of_words(words: &str) -> Option<Trouble> {
    let words = words.to_lowercase();
    let status = words
        .split_once("status")
        .and_then(|(_, rest)| rest.trim_start_matches([' ', ':']).get(..3)?.parse::<u64>().ok());
    if let Some(status) = status {
        return of_http_status(&status.into());
    }
    let starts_word = |at: usize| !words[..at].ends_with(char::is_alphanumeric);
    let has = |phrase: &&str| words.match_indices(phrase).any(|(at, _)| starts_word(at));
    PHRASES.iter().find(|(_, phrases)| phrases.iter().any(has))?.0
}

impl Reset {
    /// Reads Claude Code's `rate_limit_info`, which also comes with requests that were allowed,
    /// or were paid for beyond the plan.
    pub fn of_rejection(info: &Value) -> Option<Self> {
        let is_refused = info["status"] == "rejected" && info["isUsingOverage"] != true;
        let seconds = info["resetsAt"].as_i64().filter(|_| is_refused)?;
        Timestamp::from_ms(seconds.checked_mul(1000)?).map(Self::At)
    }

    pub fn after_seconds(seconds: f64) -> Option<Self> {
        Duration::try_from_secs_f64(seconds).ok().map(Self::After)
    }

    /// Reads Codex's `try again at 9:05 AM.` or `try again at Jan 3rd, 2027 4:10 PM.`, which is in
    /// the zone of `now`. Codex leaves out the seconds, so this gives the end of that minute.
    pub fn of_words(words: &str, now: &ZonedDateTime) -> Option<Self> {
        let (_, time) = words.rsplit_once("ry again at ")?;
        let time = time.split('.').next()?;
        let time = ["st,", "nd,", "rd,", "th,"]
            .iter()
            .fold(time.to_owned(), |time, ordinal| time.replace(ordinal, ","));
        let today =
            Time::strptime("%I:%M %p", &time).map(|time| DateTime::from_parts(now.date(), time));
        let local = today.or_else(|_| DateTime::strptime("%b %d, %Y %I:%M %p", &time)).ok()?;
        let at = local.to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp();
        Timestamp::from_ms(at.as_millisecond() + 60_000).map(Self::At)
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::{TimeZone, offset};

    use super::*;

    #[test]
    fn a_time_in_prose_is_read_in_the_local_zone() {
        let now = "2027-01-02T06:00Z".parse::<jiff::Timestamp>().unwrap();
        let now = now.to_zoned_datetime(TimeZone::fixed(offset(2)));
        for (words, expected) in [
            ("Try again at 9:05 AM.", Some("2027-01-02T07:06:00.000Z")),
            ("or try again at Jan 3rd, 2027 4:10 PM.\n", Some("2027-01-03T14:11:00.000Z")),
            ("try again at Aug 21st, 2027 12:00 AM.", Some("2027-08-20T22:01:00.000Z")),
            ("try again at dawn.", None),
            ("try again later.", None),
        ] {
            let expected = expected.map(|time| Reset::At(time.parse().unwrap()));
            assert_eq!(Reset::of_words(words, &now), expected, "{words}");
        }
    }

    #[test]
    fn a_status_in_prose_outranks_its_other_words() {
        for (words, expected) in [
            ("exceeded retry limit, last status: 429 Too Many Requests", Some(Trouble::Limit)),
            ("unexpected status 503 Service Unavailable", Some(Trouble::Outage)),
            ("unexpected status 400 Bad Request: no field named quota", None),
            ("Missing environment variable: `OPENAI_API_KEY`.", Some(Trouble::SignedOut)),
            ("Codex ran out of room in the model's context window.", None),
        ] {
            assert_eq!(of_words(words), expected, "{words}");
        }
    }
}

//! Times that are given by their distance from now, such as `1d` and `yesterday`.

use jiff::tz::TimeZone;

use super::time::{Timestamp, parse_duration_ms};

impl Timestamp {
    /// Reads `now`, `today`, `yesterday`, or a duration such as `2h` or `2 hours ago`. A day begins
    /// at midnight in the zone that `zone` gives.
    pub fn relative(text: &str, now: Self, zone: impl FnOnce() -> TimeZone) -> Option<Self> {
        let text = text.trim().to_lowercase();
        if text == "today" || text == "yesterday" {
            let today = jiff::Timestamp::from_millisecond(now.ms()).ok()?.to_zoned_datetime(zone());
            let day = if text == "today" { today } else { today.yesterday().ok()? };
            return Self::from_ms(day.start_of_day().ok()?.timestamp().as_millisecond());
        }
        // A number alone is an event's, and digits with colons would read as a duration.
        if !text.contains(char::is_alphabetic) {
            return None;
        }
        let length = text.strip_suffix("ago").unwrap_or(&text);
        let ago_ms = if text == "now" { 0 } else { parse_duration_ms(length).ok()? };
        Self::from_ms(now.ms() - ago_ms)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_begin_at_the_readers_midnight() {
        let now = "2026-03-15T01:30:00Z".parse().unwrap();
        let read = |text| Timestamp::relative(text, now, || TimeZone::fixed(jiff::tz::offset(-5)));
        for (text, expected) in [
            ("now", "2026-03-15T01:30:00.000Z"),
            ("1d", "2026-03-14T01:30:00.000Z"),
            ("1w", "2026-03-08T01:30:00.000Z"),
            ("2 hours ago", "2026-03-14T23:30:00.000Z"),
            ("Today", "2026-03-14T05:00:00.000Z"),
            ("yesterday", "2026-03-13T05:00:00.000Z"),
        ] {
            assert_eq!(read(text).unwrap().to_string(), expected, "{text}");
        }
        for text in ["", "0", "12", "10:30:00", "ago", "tomorrow", "-1d", "2026-03-15"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}

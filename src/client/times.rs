//! Reading the times that a user gives. `1d` and `yesterday` depend on this machine's clock and
//! time zone, so a request carries the instant that they stand for.

use jiff::tz::TimeZone;

use crate::{
    domain::{
        Moment, Timestamp,
        error::{Error, Result},
    },
    engine::db::machine_time,
};

const FORMS: &str = "how long ago, such as 2h or 1d; today or yesterday; a date such as \
                     2026-03-15; or a time such as 2026-03-15T10:30:00Z";

pub fn parse_time(text: &str) -> Result<Timestamp> {
    let relative = Timestamp::relative(text, machine_time(), TimeZone::system);
    let time = relative.map_or_else(|| text.parse(), Ok);
    time.map_err(|error: Error| Error { hint: format!("Write {FORMS}.").into(), ..error })
}

/// An event's number, or a time.
pub fn parse_moment(text: &str) -> Result<Moment> {
    let hint = || format!("Give an event's number. Or write {FORMS}.").into();
    let time = |_| parse_time(text).map_err(|error| Error { hint: hint(), ..error });
    text.trim().parse().map(Moment::Seq).or_else(|cause| time(cause).map(Moment::Time))
}

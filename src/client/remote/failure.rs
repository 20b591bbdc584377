//! What a response other than 200 means, whether a hub sent it or a proxy in front of one.

use std::{io::Read, time::Duration};

use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};

use super::transport::{Fault, Response, not_a_hub, read_all};
use crate::{
    domain::{
        error::{Code, Error},
        text::preview,
    },
    engine::ops::ErrorReply,
};

/// The first answer to a signed plan is an error that holds all of its statements and texts.
const MAX_ERROR_BYTES: u64 = 256 << 20;

/// The fault, and whether a proxy gave the response.
pub fn of(Response { status, headers, body }: Response, url: &str) -> Result<(Fault, bool), Fault> {
    let bytes = read_all(Box::new(body.take(MAX_ERROR_BYTES)))?;
    let error = serde_json::from_slice::<ErrorReply>(&bytes).ok();
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let cause = || error.as_ref().map_or(format!("HTTP {status}"), |error| error.message.clone());
    let (cause, is_from_proxy) = (cause(), error.is_none());
    let fault = match (status, error) {
        (429, _) => Fault::Busy(cause, header("retry-after").and_then(pause_of)),
        // The hub has lost its database, or a proxy has lost the hub. Cloudflare's codes begin at 520.
        (502..=504, _) | (408 | 500 | 520..=530, None) => Fault::Unanswered(cause),
        (_, Some(error)) => Fault::Lasting(error.into()),
        (413, None) => Fault::Lasting(Error::new(
            Code::TooLarge,
            "a proxy in front of the hub refused the request's size",
            "Raise the proxy's limit.",
        )),
        (300..=399, None) => {
            // The target repeats the query, which is of no use here.
            let target =
                header("location").and_then(|it| it.split('?').next()).unwrap_or("elsewhere");
            Fault::Lasting(Error::new(
                Code::Storage,
                format!("{url} redirects to {}", preview(target, 200)),
                "No token is sent after a redirect. If the hub has moved, give --store its new URL.",
            ))
        }
        (_, None) => Fault::Lasting(not_a_hub(url, &cause)),
    };
    Ok((fault, is_from_proxy))
}

/// `Retry-After` is a number of seconds, or a date.
fn pause_of(retry_after: &str) -> Option<Duration> {
    retry_after.trim().parse().map(Duration::from_secs).ok().or_else(|| {
        let until = DateTimeParser::new().parse_timestamp(retry_after).ok()?;
        until.duration_since(Timestamp::now()).try_into().ok()
    })
}

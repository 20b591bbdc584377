//! Building responses, and choosing the HTTP status for an error.

use std::{io, sync::Arc};

use axum::{
    body::Body,
    http::{HeaderValue, Method, StatusCode, header},
    response::Response,
};
use futures_util::stream;

use super::{
    payload::Payload,
    redactions::SinceRedaction,
    shares::{Load, RETRY_AFTER_FACT, Share},
};
use crate::{
    domain::error::{Code, Error},
    frontend::view::errors,
};

pub fn encoded(value: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("a reply serialises")
}

pub fn json(bytes: Vec<u8>) -> Response {
    of_type("application/json", bytes.into())
}

pub fn of_type(content_type: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

/// `slots` are held until the client has the whole reply, or has gone. A large reply is cut off by a
/// redaction, because it may hold what was erased.
pub fn of_payload(
    since: SinceRedaction,
    content_type: &'static str,
    mut payload: Payload,
    slots: impl Send + 'static,
) -> Response {
    let size_bytes = match payload {
        Payload::Small(bytes) => return of_type(content_type, bytes.into()),
        Payload::Large { size_bytes, .. } => size_bytes,
    };
    let chunks = std::iter::from_fn(move || {
        let _held = &slots;
        if since.has_had_one() {
            return Some(Err(io::Error::other("a redaction has been made")));
        }
        payload.next_chunk().map(|chunk| Some(chunk).filter(|it| !it.is_empty())).transpose()
    });
    let mut response = of_type(content_type, Body::from_stream(stream::iter(chunks)));
    response.headers_mut().insert(header::CONTENT_LENGTH, size_bytes.into());
    response
}

/// An error can be large too: the first answer to a signed plan holds all of its statements.
pub fn failure_for(since: SinceRedaction, share: Option<&Arc<Share>>, error: &Error) -> Response {
    match Payload::of_json(&errors::for_client(error)) {
        Ok(payload) => {
            let slot = share.filter(|_| payload.is_large()).map(|it| it.charge(Load::Transfer));
            with_status(of_payload(since, "application/json", payload, slot), error)
        }
        Err(fault) => failure(&fault),
    }
}

fn failure(error: &Error) -> Response {
    with_status(json(encoded(&errors::for_client(error))), error)
}

fn with_status(mut response: Response, error: &Error) -> Response {
    *response.status_mut() = status_of(error);
    if let Some(seconds) = error.facts.values.get(RETRY_AFTER_FACT).and_then(|it| it.as_u64()) {
        *response.status_mut() = StatusCode::TOO_MANY_REQUESTS;
        response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
    }
    if error.code == Code::Unauthorized {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

pub fn wrong_method(allowed: &'static Method) -> Response {
    let mut response = failure(&Error::new(
        Code::Usage,
        format!("this route takes only {allowed}"),
        format!("Send a {allowed}."),
    ));
    *response.status_mut() = StatusCode::METHOD_NOT_ALLOWED;
    response.headers_mut().insert(header::ALLOW, HeaderValue::from_static(allowed.as_str()));
    response
}

/// The error for a request whose thread panicked before it answered.
pub fn crashed<Cause>(_: Cause) -> Error {
    Error::new(
        Code::Storage,
        "the hub failed on this request, which is a bug",
        "See the hub's log.",
    )
}

fn status_of(error: &Error) -> StatusCode {
    use Code::*;
    match error.code {
        Usage | InvalidInput | InvalidPatch | InvalidExport => StatusCode::BAD_REQUEST,
        Unauthorized => StatusCode::UNAUTHORIZED,
        Forbidden | WrongAgent => StatusCode::FORBIDDEN,
        NotFound => StatusCode::NOT_FOUND,
        Redacted => StatusCode::GONE,
        TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Ambiguous | AlreadyExists | KeyReused | UnrelatedLog | NothingToClaim | SignatureNeeded => {
            StatusCode::CONFLICT
        }
        _ if error.is_refusal() => StatusCode::CONFLICT,
        Unreachable => StatusCode::SERVICE_UNAVAILABLE,
        DiskFull => StatusCode::INSUFFICIENT_STORAGE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

//! Building responses, and choosing the HTTP status for an error.

use axum::{
    body::Body,
    http::{HeaderValue, Method, StatusCode, header},
    response::Response,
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

pub fn failure(error: &Error) -> Response {
    let mut response = json(encoded(&errors::for_client(error)));
    *response.status_mut() = status_of(error);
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

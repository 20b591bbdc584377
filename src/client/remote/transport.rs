//! The interface that carries one request to a hub. It is implemented over HTTP, and by a hub for
//! its own MCP tools.

use std::{
    io::Read,
    time::{Duration, Instant},
};

use ureq::http::HeaderMap;

use crate::domain::{
    error::{Code, Error, Result},
    text,
};

pub trait Transport: Send + Sync {
    fn send(&self, request: Request) -> Result<Response, Fault>;
}

pub struct Request<'a> {
    /// The path, including the query string.
    pub path: &'a str,
    pub body: Body<'a>,
    /// The request fails if the hub is silent for this long.
    pub silence: Option<Duration>,
    /// It also fails if the response has not begun by this time.
    pub deadline: Option<Instant>,
}

pub enum Body<'a> {
    /// The request is a GET.
    None,
    Json(&'a [u8]),
    Stream(&'a mut dyn Read),
}

pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Box<dyn Read + Send>,
}

/// Why a request got no successful response.
pub enum Fault {
    /// The hub never saw the request.
    Unsent(String),
    /// The hub may have received the request, but no answer came.
    Unanswered(String),
    /// The hub or a proxy turned the request away for now, and may have said for how long.
    Busy(String, Option<Duration>),
    /// Trying again would not help.
    Lasting(Error),
}

/// The error for a response that no hub would give. `evidence` says what was wrong with it.
pub fn not_a_hub(url: &str, evidence: &str) -> Error {
    let message =
        format!("{url} did not answer as a batonlog hub does: {}", text::preview(evidence, 200));
    Error::new(
        Code::Storage,
        message,
        "Check the URL and its scheme. If the hub is newer, upgrade batonlog.",
    )
}

pub fn read_all(mut body: Box<dyn Read + Send>) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    body.read_to_end(&mut bytes)
        .map(|_| bytes)
        .map_err(|cause| Fault::Unanswered(cause.to_string()))
}

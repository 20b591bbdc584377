//! Sending operations to a hub, with retries. Every write has an idempotency key, so it is safe to
//! send again.

use std::{
    cell::{Cell, OnceCell},
    io::Read,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use serde::{Deserialize, de::DeserializeOwned};

use super::{
    endpoint::Endpoint,
    transport::{Body, Fault, Request, Response, Transport, not_a_hub},
};
use crate::{
    domain::{
        Grant, Name,
        error::{Code, Error, Result},
        parse_versioned,
    },
    engine::ops::{AdminOp, Answer, Caller, ErrorReply, Mode, ReadOp, SignedRequest, WriteOp},
};

/// How long to retry a hub that has never answered. This is short, because the URL is probably
/// wrong.
const BRIEF_RETRY_TIME: Duration = Duration::from_millis(700);
const READ_RETRY_TIME: Duration = Duration::from_secs(10);
/// How long to retry a write. This is long enough for a restart or a failover.
const WRITE_RETRY_TIME: Duration = Duration::from_secs(30);
const SILENCE_LIMIT: Duration = Duration::from_secs(30);
pub(super) const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// The first answer to a signed plan is an error that holds all of its statements and texts.
const MAX_ERROR_BYTES: u64 = 256 << 20;

pub struct Remote {
    endpoint: Endpoint,
    /// Made on first use, so that creating a client cannot fail.
    transport: OnceCell<Arc<dyn Transport>>,
    grant: OnceCell<Grant>,
    has_answered: Cell<bool>,
}

/// Whether a request may be sent again, and for how long.
#[derive(Clone, Copy)]
pub(super) enum RetryPolicy<'a> {
    Read,
    /// Give up soon, because the caller retries by itself and has a deadline.
    Brief,
    /// A write with this idempotency key.
    Keyed(&'a Name),
    /// The request changes something and has no key, so it must arrive at most once.
    Once,
}

/// The fields that any reply may have besides its own.
#[derive(Default, Deserialize)]
#[serde(default)]
struct CommonFields {
    replayed: bool,
    warnings: Vec<String>,
}

impl Remote {
    pub fn new(endpoint: Endpoint) -> Self {
        Self {
            endpoint,
            transport: OnceCell::new(),
            grant: OnceCell::new(),
            has_answered: Cell::new(false),
        }
    }

    pub(super) fn url(&self) -> &str {
        self.endpoint.url()
    }

    /// The token's agent and role.
    pub fn grant(&self) -> Result<&Grant> {
        if let Some(grant) = self.grant.get() {
            return Ok(grant);
        }
        let grant = self.call("/v1/whoami", b"{}", RetryPolicy::Read, false)?.reply;
        Ok(self.grant.get_or_init(|| grant))
    }

    pub fn board_ticket(&self) -> Result<String> {
        #[derive(Deserialize)]
        struct Ticket {
            ticket: String,
        }
        Ok(self.call::<Ticket>("/v1/board_ticket", b"{}", RetryPolicy::Read, false)?.reply.ticket)
    }

    pub fn read<O: ReadOp>(&self, op: &O) -> Result<Answer<O::Reply>> {
        self.call(&format!("/v1/{}", O::NAME), &json(op), RetryPolicy::Read, op.is_bulk())
    }

    pub fn write<O: WriteOp>(&self, caller: &Caller, op: &O) -> Result<Answer<O::Reply>> {
        let key = caller.key.clone().unwrap_or_else(Caller::made_up_key);
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.append_pair("agent", &caller.agent).append_pair("key", &key);
        query.extend_pairs(caller.inferred.iter().map(|field| ("inferred", field)));
        query.extend_pairs(caller.local_options.iter().map(|option| ("local_option", option)));
        let retry = match caller.mode {
            Mode::Write => RetryPolicy::Keyed(&key),
            mode => {
                query.append_pair("mode", mode.as_str());
                RetryPolicy::Read
            }
        };
        let body = match caller.signing.clone() {
            Some(signing) => {
                query.append_pair("signed", "true");
                json(&SignedRequest { request: op, signing })
            }
            None => json(op),
        };
        let answer =
            self.call(&format!("/v1/{}?{}", O::NAME, query.finish()), &body, retry, O::ERASES)?;
        // If the caller gave no key, a replay can only come from our own retry. The caller made one
        // request, so it is not told of a replay.
        Ok(Answer { replayed: answer.replayed && caller.key.is_some(), ..answer })
    }

    pub fn administer<O: AdminOp>(&self, op: &O) -> Result<Answer<O::Reply>> {
        let retry = if O::IS_REPEATABLE { RetryPolicy::Read } else { RetryPolicy::Once };
        self.call(&format!("/v1/{}", O::NAME), &json(op), retry, false)
    }

    pub(super) fn call<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &[u8],
        retry: RetryPolicy,
        is_bulk: bool,
    ) -> Result<Answer<T>> {
        self.decode(&self.fetch(path, body, retry, is_bulk)?)
    }

    fn fetch(&self, path: &str, body: &[u8], retry: RetryPolicy, is_bulk: bool) -> Result<Vec<u8>> {
        let silence = (!is_bulk).then_some(SILENCE_LIMIT);
        self.with_retries(retry, || {
            self.open(Request { path, body: Body::Json(body), silence }).and_then(read_all)
        })
    }

    /// Repeats `attempt` until the hub answers or the time that `retry` allows is up.
    pub(super) fn with_retries<T>(
        &self,
        retry: RetryPolicy,
        mut attempt: impl FnMut() -> Result<T, Fault>,
    ) -> Result<T> {
        let (started, mut pause, mut may_have_arrived) = (Instant::now(), FIRST_PAUSE, false);
        loop {
            let cause = match attempt() {
                Ok(answer) => return Ok(answer),
                Err(Fault::Lasting(error)) => return Err(error),
                Err(Fault::Unsent(cause)) => cause,
                Err(Fault::Unanswered(cause)) => {
                    may_have_arrived = true;
                    cause
                }
            };
            let retry_time = match retry {
                RetryPolicy::Once if may_have_arrived => Duration::ZERO,
                // Allow extra time, since the first attempt alone may have taken `SILENCE_LIMIT`.
                RetryPolicy::Keyed(_) if may_have_arrived => {
                    WRITE_RETRY_TIME + SILENCE_LIMIT.min(started.elapsed() / 2)
                }
                _ if !self.has_answered.get() => BRIEF_RETRY_TIME,
                RetryPolicy::Brief => BRIEF_RETRY_TIME,
                RetryPolicy::Read => READ_RETRY_TIME,
                _ => WRITE_RETRY_TIME,
            };
            if started.elapsed() + pause > retry_time {
                let message = format!("could not reach the hub {}: {cause}", self.url());
                let error = Error::new(
                    Code::Unreachable,
                    message,
                    "Check --store and that the hub runs, and run the command again.",
                );
                return Err(match retry {
                    RetryPolicy::Keyed(key) if may_have_arrived => {
                        error.perhaps_written(Some(&**key))
                    }
                    RetryPolicy::Once if may_have_arrived => error.perhaps_written(None),
                    _ => error,
                });
            }
            thread::sleep(pause);
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// Sends the request once. Returns the body of a successful response, and any other response as
    /// a fault.
    pub(super) fn open(&self, request: Request) -> Result<Box<dyn Read + Send>, Fault> {
        let Response { status, body } = self.transport().map_err(Fault::Lasting)?.send(request)?;
        if status == 200 {
            self.has_answered.set(true);
            return Ok(body);
        }
        let error =
            serde_json::from_slice::<ErrorReply>(&read_all(Box::new(body.take(MAX_ERROR_BYTES)))?);
        Err(match (status, error) {
            // The hub has lost its database, or a proxy has lost the hub.
            (502..=504, error) => {
                Fault::Unanswered(error.map_or(format!("HTTP {status}"), |error| error.message))
            }
            (_, Ok(error)) => Fault::Lasting(error.into()),
            (413, Err(_)) => Fault::Lasting(Error::new(
                Code::TooLarge,
                "a proxy in front of the hub refused the request's size",
                "Raise the proxy's limit.",
            )),
            (_, Err(_)) => Fault::Lasting(not_a_hub(self.url(), &format!("HTTP {status}"))),
        })
    }

    pub(super) fn decode<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<Answer<T>> {
        let CommonFields { replayed, warnings } = serde_json::from_slice(bytes).unwrap_or_default();
        let hub = self.url();
        let reply = parse_versioned(
            bytes,
            || format!("the reply of the hub {hub}"),
            |cause| not_a_hub(hub, &cause.to_string()),
        )?;
        Ok(Answer { reply, replayed, warnings })
    }

    fn transport(&self) -> Result<&dyn Transport> {
        if let Some(transport) = self.transport.get() {
            return Ok(&**transport);
        }
        let transport = self.endpoint.transport()?;
        Ok(&**self.transport.get_or_init(|| transport))
    }
}

fn json(op: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(op).expect("a request serialises")
}

pub(super) fn read_all(mut body: Box<dyn Read + Send>) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    body.read_to_end(&mut bytes)
        .map(|_| bytes)
        .map_err(|cause| Fault::Unanswered(cause.to_string()))
}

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
    failure,
    transport::{Body, Fault, Request, Transport, not_a_hub, read_all},
};
use crate::{
    domain::{
        Grant, Name,
        error::{Code, Error, Result},
        parse_versioned,
    },
    engine::ops::{AdminOp, Answer, Caller, Mode, ReadOp, SignedRequest, WriteOp},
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
/// How long to retry a hub or proxy that says that it is busy.
const BUSY_RETRY_TIME: Duration = Duration::from_secs(90);

pub struct Remote {
    endpoint: Endpoint,
    /// Made on first use, so that creating a client cannot fail.
    transport: OnceCell<Arc<dyn Transport>>,
    grant: OnceCell<Grant>,
    has_answered: Cell<bool>,
    /// If set, no request is waited for or sent again after this time.
    pub deadline: Cell<Option<Instant>>,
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
            deadline: Cell::new(None),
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
            let left = self.deadline.get().map(|at| at.saturating_duration_since(Instant::now()));
            self.open(path, Body::Json(body), silence.into_iter().chain(left).min())
                .and_then(read_all)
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
            let mut asked_pause = None;
            let cause = match attempt() {
                Ok(answer) => return Ok(answer),
                Err(Fault::Lasting(error)) => return Err(error),
                Err(Fault::Unsent(cause)) => cause,
                Err(Fault::Busy(cause, asked)) => {
                    asked_pause = Some(asked.unwrap_or_default());
                    cause
                }
                Err(Fault::Unanswered(cause)) => {
                    may_have_arrived = true;
                    cause
                }
            };
            let retry_time = match retry {
                RetryPolicy::Once if may_have_arrived => Duration::ZERO,
                _ if asked_pause.is_some() => BUSY_RETRY_TIME,
                // Allow extra time, since the first attempt alone may have taken `SILENCE_LIMIT`.
                RetryPolicy::Keyed(_) if may_have_arrived => {
                    WRITE_RETRY_TIME + SILENCE_LIMIT.min(started.elapsed() / 2)
                }
                _ if !self.has_answered.get() => BRIEF_RETRY_TIME,
                RetryPolicy::Brief => BRIEF_RETRY_TIME,
                RetryPolicy::Read => READ_RETRY_TIME,
                _ => WRITE_RETRY_TIME,
            };
            let next_pause = pause.max(asked_pause.unwrap_or_default().min(BUSY_RETRY_TIME));
            let is_too_late =
                self.deadline.get().is_some_and(|at| Instant::now() + next_pause > at);
            if started.elapsed() + next_pause > retry_time || is_too_late {
                let (what, hint) = match asked_pause {
                    Some(_) => {
                        ("get a turn at", "Run fewer commands at once, and run this one again.")
                    }
                    None => {
                        ("reach", "Check --store and that the hub runs, and run the command again.")
                    }
                };
                let message = format!("could not {what} the hub {}: {cause}", self.url());
                let error = Error::new(Code::Unreachable, message, hint);
                return Err(match retry {
                    RetryPolicy::Keyed(key) if may_have_arrived => {
                        error.perhaps_written(Some(&**key))
                    }
                    RetryPolicy::Once if may_have_arrived => error.perhaps_written(None),
                    _ => error,
                });
            }
            thread::sleep(next_pause);
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// Sends the request once. Returns the body of a successful response, and any other response as
    /// a fault.
    pub(super) fn open<'a>(
        &self,
        path: &'a str,
        body: Body<'a>,
        silence: Option<Duration>,
    ) -> Result<Box<dyn Read + Send>, Fault> {
        let request = Request { path, body, silence, deadline: self.deadline.get() };
        let response = self.transport().map_err(Fault::Lasting)?.send(request)?;
        if response.status == 200 {
            self.has_answered.set(true);
            return Ok(response.body);
        }
        let (fault, is_from_proxy) = failure::of(response, self.url())?;
        // A proxy's answer shows that the URL is right, so its passing errors are waited out.
        self.has_answered.set(self.has_answered.get() || is_from_proxy);
        Err(fault)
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

//! An operation's request, behind one trait so that the hub's queues can hold any of them.

use std::io::{BufRead, BufReader};

use serde::de::DeserializeOwned;

use super::{
    memory::Reserved,
    payload::{self, Payload},
};
use crate::{
    client::Client,
    domain::{
        error::{Error, Result},
        limits,
        text::preview,
    },
    engine::{
        ops::{AdminOp, Caller, Mode, Op, ReadOp, SignedRequest, WriteOp},
        service::{Arguments, GroupCommit},
    },
    frontend::view::command_line,
};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A request, and who makes it.
pub struct Job {
    pub request: Box<dyn AnyRequest>,
    pub caller: Caller,
    /// The memory that a large request takes. It stays reserved even if the client stops waiting.
    pub reserved: Option<Reserved>,
}

/// A parsed request for any operation. Running it gives the reply as JSON.
pub trait AnyRequest: Send {
    fn lane(&self, caller: &Caller) -> Lane;

    fn is_read(&self) -> bool {
        false
    }

    fn run(&self, client: &Client, caller: &Caller) -> Result<Payload>;

    /// Runs the request in a shared transaction, with the same results as `GroupCommit::write`. It
    /// is called only for `Lane::Batched`.
    fn run_in_batch(&self, _: &mut GroupCommit, _: &Caller) -> Result<Result<Payload>> {
        unreachable!("only a write is batched")
    }
}

/// Parses the JSON body of one operation. The flag says whether it is wrapped with signatures.
pub type ParseRequest = fn(Payload, Caller, bool) -> Result<Job>;

/// Where and how a request runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Lane {
    /// On a reader thread.
    Read,
    /// On the writer thread, in a transaction that it shares with other writes.
    Batched,
    /// On the writer thread, in a transaction of its own.
    Alone,
    /// On a thread of its own, because it may scan the whole log.
    Bulk,
    /// On a thread of its own, ahead of every bulk job.
    Redaction,
}

pub struct Reading<O>(pub O);

struct Writing<O>(O, Option<Arguments>);

pub struct Administering<O>(pub O);

impl<O: ReadOp> AnyRequest for Reading<O> {
    fn lane(&self, _: &Caller) -> Lane {
        if self.0.is_bulk() { Lane::Bulk } else { Lane::Read }
    }

    fn is_read(&self) -> bool {
        true
    }

    fn run(&self, client: &Client, _: &Caller) -> Result<Payload> {
        let mut answer = client.service(false)?.read(&self.0)?;
        O::word_commands(&mut answer.reply, &|agent, step| {
            command_line::command(&command_line::words(step), agent)
        });
        Payload::of_json(&answer)
    }
}

impl<O: WriteOp> AnyRequest for Writing<O> {
    fn lane(&self, caller: &Caller) -> Lane {
        match caller.mode {
            Mode::Write if O::ERASES => Lane::Redaction,
            // The first pass of a signed write is undone, which a batch cannot do for one write.
            Mode::Write if caller.signing.as_ref().is_some_and(|it| it.signatures.is_empty()) => {
                Lane::Alone
            }
            Mode::Write => Lane::Batched,
            Mode::DryRun | Mode::Preflight => Lane::Alone,
        }
    }

    fn run(&self, client: &Client, caller: &Caller) -> Result<Payload> {
        let answer = client.service(false)?.write(caller, &self.0)?;
        if O::ERASES && caller.mode == Mode::Write {
            client.finish_redaction()?;
        }
        Payload::of_json(&answer).map_err(|error| error.perhaps_written(caller.key.as_deref()))
    }

    fn run_in_batch(&self, batch: &mut GroupCommit, caller: &Caller) -> Result<Result<Payload>> {
        let answer = batch.write(caller, &self.0, self.1.as_ref())?;
        let key = caller.key.as_deref();
        Ok(answer.and_then(|it| Payload::of_json(&it).map_err(|error| error.perhaps_written(key))))
    }
}

impl<O: AdminOp> AnyRequest for Administering<O> {
    fn lane(&self, _: &Caller) -> Lane {
        Lane::Alone
    }

    fn run(&self, client: &Client, caller: &Caller) -> Result<Payload> {
        if caller.mode != Mode::Write || caller.key.is_some() {
            return Err(Error::invalid(
                format!("{} takes no mode and no key", O::NAME),
                "Leave them out.",
            ));
        }
        Payload::of_json(&client.service(false)?.administer(&self.0)?)
    }
}

impl Job {
    pub fn new(request: impl AnyRequest + 'static, caller: Caller) -> Self {
        Self { request: Box::new(request), caller, reserved: None }
    }

    /// The arguments of a keyed write are put in order here, so that the writing thread need not do it.
    pub fn of_write<O: WriteOp>(op: O, caller: Caller) -> Self {
        let arguments = caller.key.is_some().then(|| Arguments::of(&caller, &op));
        Self::new(Writing(op, arguments), caller)
    }

    pub fn lane(&self) -> Lane {
        self.request.lane(&self.caller)
    }

    pub fn run(&self, client: &Client) -> Result<Payload> {
        self.request.run(client, &self.caller)
    }
}

pub fn parse_write<O: WriteOp>(body: Payload, caller: Caller, is_signed: bool) -> Result<Job> {
    if !is_signed {
        return Ok(Job::of_write(parse::<O, O>(body)?, caller));
    }
    let SignedRequest::<O> { request, signing } = parse::<O, _>(body)?;
    Ok(Job::of_write(request, Caller { signing: Some(signing), ..caller }))
}

/// Reads the body of a request for `O`, which must be a JSON object: serde would also accept an array of
/// the fields in order. An empty body counts as `{}`.
pub fn parse<O: Op, T: DeserializeOwned>(body: Payload) -> Result<T> {
    let parsed = match body {
        // Only such a body can be too long to hold beside what is parsed from it.
        Payload::Large { file, .. } if const { O::REQUEST_BYTES > limits::REQUEST_BYTES } => {
            let mut reader = BufReader::with_capacity(payload::SMALL_BYTES, file);
            let start = reader.fill_buf().map_err(payload::failed)?;
            let skipped = start.len() - from_object(start)?.len();
            reader.consume(skipped);
            serde_json::from_reader(reader)
        }
        body => match from_object(&body.into_bytes()?)? {
            [] => serde_json::from_slice(b"{}"),
            object => {
                return serde_json::from_slice(object).map_err(|it| in_field::<T>(object, &it));
            }
        },
    };
    parsed.map_err(|cause| unusable(&cause.to_string()))
}

fn from_object(bytes: &[u8]) -> Result<&[u8]> {
    match bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).trim_ascii_start() {
        object @ ([] | [b'{', ..]) => Ok(object),
        _ => Err(unusable("it is not a JSON object")),
    }
}

/// Says which field could not be read, so that a form can show the cause beside it. Tracking that is
/// slow, so it is done in a second pass.
fn in_field<T: DeserializeOwned>(object: &[u8], cause: &serde_json::Error) -> Error {
    let (text, mut reader) = (cause.to_string(), serde_json::Deserializer::from_slice(object));
    let path =
        serde_path_to_error::deserialize::<_, T>(&mut reader).err().map(|it| it.path().clone());
    let field = match path.as_ref().and_then(|path| path.iter().next()) {
        Some(serde_path_to_error::Segment::Map { key }) => Some(preview(key, 100)),
        _ => None,
    };
    let place = format!(" at line {} column {}", cause.line(), cause.column());
    unusable(&text).with("field", field).with("cause", preview(text.trim_end_matches(&place), 300))
}

fn unusable(why: &str) -> Error {
    // serde's message quotes the whole of a wrong value, however long it is.
    let message = format!("the request cannot be read: {}", preview(why, 300));
    Error::invalid(message, "Its schema is in protocol/schemas/openapi.json.")
}

//! An operation's request, behind one trait so that the hub's queues can hold any of them.

use super::reply::encoded;
use crate::{
    client::Client,
    domain::{
        error::{Error, Result},
        text::preview,
    },
    engine::{
        ops::{AdminOp, Caller, Mode, ReadOp, WriteOp},
        service::GroupCommit,
    },
    frontend::view::command_line,
};

/// A parsed request for any operation. Running it gives the reply as JSON.
pub trait AnyRequest: Send {
    fn lane(&self, caller: &Caller) -> Lane;

    fn run(&self, client: &Client, caller: &Caller) -> Result<Vec<u8>>;

    /// Runs the request in a shared transaction, with the same results as `GroupCommit::write`. It
    /// is called only for `Lane::Batched`.
    fn run_in_batch(&self, _: &mut GroupCommit, _: &Caller) -> Result<Result<Vec<u8>>> {
        unreachable!("only a write is batched")
    }
}

/// Parses the JSON body of one operation.
pub type ParseRequest = fn(&[u8]) -> Result<Box<dyn AnyRequest>>;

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
}

pub struct Reading<O>(pub O);

pub struct Writing<O>(pub O);

pub struct Administering<O>(pub O);

impl<O: ReadOp> AnyRequest for Reading<O> {
    fn lane(&self, _: &Caller) -> Lane {
        if self.0.is_bulk() { Lane::Bulk } else { Lane::Read }
    }

    fn run(&self, client: &Client, _: &Caller) -> Result<Vec<u8>> {
        let mut answer = client.service(false)?.read(&self.0)?;
        O::word_commands(&mut answer.reply, &|agent, step| {
            command_line::command(&command_line::words(step), agent)
        });
        Ok(encoded(&answer))
    }
}

impl<O: WriteOp> AnyRequest for Writing<O> {
    fn lane(&self, caller: &Caller) -> Lane {
        match caller.mode {
            Mode::Write if O::ERASES => Lane::Bulk,
            // The first pass of a signed write is undone, which a batch cannot do for one write.
            Mode::Write if caller.signing.as_ref().is_some_and(|it| it.signatures.is_empty()) => {
                Lane::Alone
            }
            Mode::Write => Lane::Batched,
            Mode::DryRun | Mode::Preflight => Lane::Alone,
        }
    }

    fn run(&self, client: &Client, caller: &Caller) -> Result<Vec<u8>> {
        let answer = client.service(false)?.write(caller, &self.0);
        // Clients that use the store directly keep copies of results in its directory, and those
        // may hold the erased content.
        if O::ERASES && caller.mode == Mode::Write {
            client.refresh_all_result_files()?;
        }
        answer.map(|answer| encoded(&answer))
    }

    fn run_in_batch(&self, batch: &mut GroupCommit, caller: &Caller) -> Result<Result<Vec<u8>>> {
        Ok(batch.write(caller, &self.0)?.map(|answer| encoded(&answer)))
    }
}

impl<O: AdminOp> AnyRequest for Administering<O> {
    fn lane(&self, _: &Caller) -> Lane {
        Lane::Alone
    }

    fn run(&self, client: &Client, caller: &Caller) -> Result<Vec<u8>> {
        if caller.mode != Mode::Write || caller.key.is_some() {
            return Err(Error::invalid(
                format!("{} takes no mode and no key", O::NAME),
                "Leave them out.",
            ));
        }
        client.service(false)?.administer(&self.0).map(|answer| encoded(&answer))
    }
}

pub fn parse<O: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<O> {
    serde_json::from_slice(as_object(bytes)?).map_err(|cause| unusable(&cause.to_string()))
}

/// Checks that the body is a JSON object, because serde would also accept an array of the fields in
/// order. An empty body counts as `{}`.
fn as_object(bytes: &[u8]) -> Result<&[u8]> {
    match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii() {
        [] => Ok(b"{}"),
        object @ [b'{', ..] => Ok(object),
        _ => Err(unusable("it is not a JSON object")),
    }
}

fn unusable(why: &str) -> Error {
    // serde's message quotes the whole of a wrong value, however long it is.
    let message = format!("the request cannot be read: {}", preview(why, 300));
    Error::invalid(message, "Its schema is in protocol/schemas/openapi.json.")
}

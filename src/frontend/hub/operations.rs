//! `POST /v1/<name>`, for each operation in the table.

use std::collections::HashMap;

use axum::response::Response;

use super::{
    Hub,
    auth::Call,
    body::{JSON_BYTES, SMALL_BYTES},
    reply::{self, crashed, encoded},
};
use crate::{
    client::Client,
    domain::{
        Grant, Role,
        error::{Error, Result},
        text::preview,
    },
    engine::{
        ops::{self, AdminOp, Caller, Mode, Op, ReadOp, Visitor, WriteOp},
        service::GroupCommit,
    },
    frontend::view::command_line,
};

pub struct Table(HashMap<&'static str, Entry>);

pub struct Entry {
    pub name: &'static str,
    role: Role,
    /// Whether its requests are committed together with others.
    pub is_batched: bool,
    parse: fn(&[u8]) -> Result<Box<dyn Request>>,
}

/// A request of any operation. Its reply is JSON.
pub trait Request: Send {
    fn lane(&self, caller: &Caller) -> Lane;

    fn run(&self, client: &Client, caller: &Caller) -> Result<Vec<u8>>;

    /// As `GroupCommit::write`. Only for `Lane::Together`.
    fn join(&self, _: &mut GroupCommit, _: &Caller) -> Result<Result<Vec<u8>>> {
        unreachable!("only a write is batched")
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Lane {
    Read,
    Together,
    /// It takes the write lock, in a transaction of its own.
    Alone,
    /// It may go through the whole log.
    Bulk,
}

struct Reading<O>(O);
pub struct Writing<O>(pub O);
struct Administering<O>(O);

pub async fn run(hub: &Hub, entry: &Entry, call: Call) -> Result<Response> {
    call.grant.require(entry.role, entry.name)?;
    let (caller, parse) = (call.caller()?, entry.parse);
    let body = hub.bodies.read(call.body, JSON_BYTES).await?;
    let (request, _share) = match body.bytes.len() {
        ..=SMALL_BYTES => (parse(&body.bytes), body),
        _ => tokio::task::spawn_blocking(move || (parse(&body.bytes), body))
            .await
            .map_err(crashed)?,
    };
    send(hub, request?, caller, call.grant).await
}

pub async fn send(
    hub: &Hub,
    request: Box<dyn Request>,
    caller: Caller,
    grant: Grant,
) -> Result<Response> {
    let json = match request.lane(&caller) {
        Lane::Read => hub.readers.run(move |client| request.run(client, &caller)).await,
        Lane::Bulk => hub.readers.run_bulk(move |client| request.run(client, &caller)).await,
        Lane::Together | Lane::Alone => hub.writer.write(request, caller, grant.id).await,
    };
    json.map(reply::json)
}

impl Table {
    pub fn new() -> Self {
        let mut table = Self(HashMap::new());
        ops::visit_all(&mut table);
        table
    }

    pub fn find(&self, name: &str) -> Option<&Entry> {
        self.0.get(name)
    }
}

impl Visitor for Table {
    fn read<O: ReadOp>(&mut self) {
        let parse = |bytes: &[u8]| Ok(Box::new(Reading(parse::<O>(bytes)?)) as _);
        self.0.insert(O::NAME, Entry { name: O::NAME, role: O::ROLE, is_batched: false, parse });
    }

    fn write<O: WriteOp>(&mut self) {
        let parse = |bytes: &[u8]| Ok(Box::new(Writing(parse::<O>(bytes)?)) as _);
        self.0
            .insert(O::NAME, Entry { name: O::NAME, role: O::ROLE, is_batched: !O::ERASES, parse });
    }

    fn admin<O: AdminOp>(&mut self) {
        let parse = |bytes: &[u8]| Ok(Box::new(Administering(parse::<O>(bytes)?)) as _);
        self.0
            .insert(O::NAME, Entry { name: O::NAME, role: Role::Admin, is_batched: false, parse });
    }
}

impl<O: ReadOp> Request for Reading<O> {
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

impl<O: WriteOp> Request for Writing<O> {
    fn lane(&self, caller: &Caller) -> Lane {
        match caller.mode {
            Mode::Write if O::ERASES => Lane::Bulk,
            Mode::Write => Lane::Together,
            Mode::DryRun | Mode::Preflight => Lane::Alone,
        }
    }

    fn run(&self, client: &Client, caller: &Caller) -> Result<Vec<u8>> {
        let answer = client.service(false)?.write(caller, &self.0);
        // Those who use the store directly keep copies of results in it.
        if O::ERASES && caller.mode == Mode::Write {
            client.renew_all_copies()?;
        }
        answer.map(|answer| encoded(&answer))
    }

    fn join(&self, batch: &mut GroupCommit, caller: &Caller) -> Result<Result<Vec<u8>>> {
        Ok(batch.write(caller, &self.0)?.map(|answer| encoded(&answer)))
    }
}

impl<O: AdminOp> Request for Administering<O> {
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

fn parse<O: Op>(bytes: &[u8]) -> Result<O> {
    serde_json::from_slice(as_object(bytes)?).map_err(|cause| unusable(&cause.to_string()))
}

/// No body is an empty object. The parser would also take a list, as the fields in their order.
fn as_object(bytes: &[u8]) -> Result<&[u8]> {
    match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii() {
        [] => Ok(b"{}"),
        object @ [b'{', ..] => Ok(object),
        _ => Err(unusable("it is not a JSON object")),
    }
}

fn unusable(why: &str) -> Error {
    // The parser quotes a wrong value whole, however long it is.
    let message = format!("the request cannot be read: {}", preview(why, 300));
    Error::invalid(message, "Its schema is in protocol/schemas/openapi.json.")
}

//! `POST /v1/<name>`: running an operation from `ops::table`.

use axum::response::Response;
use serde_json::value::RawValue;

use super::{
    auth::Call,
    body::{JSON_BYTES, SMALL_BYTES},
    reply::{self, crashed},
    request::{self, AnyRequest, Lane, ParseRequest},
    state::Hub,
};
use crate::{
    domain::{
        Grant, Name,
        error::{Error, Result},
    },
    engine::ops::{Caller, SignedRequest},
};

/// Reads and parses the request's body, and runs it.
pub async fn run(hub: &Hub, parse: ParseRequest, mut call: Call) -> Result<Response> {
    let is_signed = call.take::<Name>("signed")?.is_some_and(|value| &*value != "false");
    let caller = call.caller()?;
    let body = hub.bodies.read(call.body, JSON_BYTES).await?;
    let parse = move |bytes: &[u8]| match is_signed {
        false => Ok((parse(bytes)?, None)),
        true => {
            let SignedRequest::<Box<RawValue>> { request, signing } = request::parse(bytes)?;
            Ok::<_, Error>((parse(request.get().as_bytes())?, Some(signing)))
        }
    };
    // The body holds its share of the memory budget until the request has been answered.
    let (request, _body) = match body.bytes.len() {
        ..=SMALL_BYTES => (parse(&body.bytes), body),
        _ => tokio::task::spawn_blocking(move || (parse(&body.bytes), body))
            .await
            .map_err(crashed)?,
    };
    let (request, signing) = request?;
    send(hub, request, Caller { signing, ..caller }, call.grant).await
}

/// Sends a request to the thread that runs its kind, and waits for the reply.
pub async fn send(
    hub: &Hub,
    request: Box<dyn AnyRequest>,
    caller: Caller,
    grant: Grant,
) -> Result<Response> {
    let json = match request.lane(&caller) {
        Lane::Read => hub.readers.run(move |client| request.run(client, &caller)).await,
        Lane::Bulk => hub.readers.run_bulk(move |client| request.run(client, &caller)).await,
        Lane::Batched | Lane::Alone => hub.writer.write(request, caller, grant.id).await,
    };
    json.map(reply::json)
}

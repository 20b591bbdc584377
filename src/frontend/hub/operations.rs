//! `POST /v1/<name>`: running an operation from `ops::table`.

use std::sync::Arc;

use axum::response::Response;

use super::{
    auth::Call,
    body::{self, Expected, Received},
    payload::Payload,
    reply::{self, crashed},
    request::{Job, Lane},
    routes::Operation,
    shares::{Load, Share},
    state::Hub,
};
use crate::{
    client::Client,
    domain::{Name, error::Result},
};

/// How many copies of a request can be in memory at once, while it is parsed or written.
const COPIES: usize = 3;

/// Reads and parses the request's body, and runs it.
pub async fn run(hub: &Hub, operation: &Operation, mut call: Call) -> Result<Response> {
    let is_signed = call.take::<Name>("signed")?.is_some_and(|value| &*value != "false");
    let (caller, parse) = (call.caller()?, operation.parse);
    let body =
        body::receive(call.body, Expected::Json(operation.request_bytes), &call.share).await?;
    let prepare = move |payload| parse(payload, caller, is_signed);
    prepare_and_send(hub, body, prepare, call.grant.id, &call.share).await
}

/// A large body is read into memory only when there is room for it, and on a thread that may block.
pub async fn prepare_and_send(
    hub: &Hub,
    body: Received,
    prepare: impl FnOnce(Payload) -> Result<Job> + Send + 'static,
    token: Name,
    share: &Arc<Share>,
) -> Result<Response> {
    let is_heavy = body.is_heavy();
    let Received { payload, weight_bytes, slot: _slot } = body;
    if !is_heavy {
        return send(hub, prepare(payload)?, token, share).await;
    }
    let _turn = share.upload_turn.acquire().await;
    let reserved = hub.memory.reserve(COPIES * weight_bytes).await;
    let prepare = move || prepare(payload).map(|job| Job { reserved: Some(reserved), ..job });
    let mut job = tokio::task::spawn_blocking(prepare).await.map_err(crashed)??;
    // An ordinary read may have to reserve memory for its reply, and could deadlock if it held some already.
    // Giving it up is safe, because a read's request has a low limit and this token's turn is still held.
    if job.lane() == Lane::Read {
        job.reserved = None;
    }
    send(hub, job, token, share).await
}

/// Sends a request to the thread that runs its kind, and waits for the reply.
async fn send(hub: &Hub, job: Job, token: Name, share: &Arc<Share>) -> Result<Response> {
    let (lane, is_read) = (job.lane(), job.request.is_read());
    let since_start = is_read.then(|| hub.tail.redactions.since_now());
    let payload = match lane {
        Lane::Read => hub.readers.run_for(share, &hub.memory, move |client| job.run(client)).await,
        Lane::Bulk => hub.readers.run_bulk(share, move |client| job.run(client)).await,
        Lane::Redaction => {
            let redactions = hub.tail.redactions.clone();
            // The tail also notices a redaction, but perhaps only after the caller has its answer.
            let redact = move |client: &Client| {
                let reply = job.run(client);
                if let Ok((_, seq)) = client.service(false)?.revoked_tokens_and_last_redaction() {
                    redactions.note_latest(seq);
                }
                reply
            };
            hub.readers.run_redaction(redact).await
        }
        Lane::Batched | Lane::Alone => hub.writer.write(job, token).await,
    }?;
    let slot = match payload.is_large() {
        true if is_read => Some(share.take(Load::Transfer)?),
        is_large => is_large.then(|| share.charge(Load::Transfer)),
    };
    Ok(reply::of_payload(
        since_start.unwrap_or_else(|| hub.tail.redactions.since_now()),
        "application/json",
        payload,
        slot,
    ))
}

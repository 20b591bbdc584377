//! The routes that carry raw bytes: artifacts, and the whole log.

use std::io::{BufReader, Cursor};

use axum::{
    http::{HeaderValue, header},
    response::Response,
};
use percent_encoding::percent_decode_str;

use super::{
    auth::Call,
    body::{self, Expected, Received},
    operations,
    payload::{Payload, Spool},
    reply::{self, crashed, encoded},
    request::Job,
    shares::Load,
    state::Hub,
};
use crate::{
    client::{Client, ImportSource},
    domain::{ArtifactKind, Content, error::Result, limits::ARTIFACT_BYTES},
    engine::ops::artifact,
};

const IMPORT_BYTES: u64 = 64 << 30;

pub async fn upload(hub: &Hub, mut call: Call) -> Result<Response> {
    let (kind, caller) = (call.take("kind")?.unwrap_or(ArtifactKind::File), call.caller()?);
    let body = body::receive(call.body, Expected::Bytes(ARTIFACT_BYTES), &call.share).await?;
    let prepare = move |payload: Payload| {
        let content = Content(payload.into_bytes()?);
        Ok(Job::of_write(artifact::Put { kind, content, metadata: None }, caller))
    };
    operations::prepare_and_send(hub, body, prepare, call.grant.id, &call.share).await
}

/// Sends an artifact. It goes through a temporary file, so its digest is checked before the first byte is
/// sent.
pub async fn download(hub: &Hub, call: Call) -> Result<Response> {
    let id = call.head.uri.path().strip_prefix("/v1/artifacts/").unwrap_or_default();
    let id = percent_decode_str(id).decode_utf8_lossy().parse()?;
    let (slot, since_start) = (call.share.take(Load::Transfer)?, hub.tail.redactions.since_now());
    let fetch = move |client: &Client| {
        let mut spool = Spool::new();
        let sha256 = client.service(false)?.read_artifact(&id, &mut |chunk| spool.add(chunk))?;
        Ok((sha256, spool.finish()?))
    };
    let (sha256, payload) = hub.readers.run_for(&call.share, &hub.memory, fetch).await?;
    let mut response = reply::of_payload(since_start, "application/octet-stream", payload, slot);
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_DISPOSITION, HeaderValue::from_static("attachment"));
    headers.insert(
        header::CONTENT_SECURITY_POLICY,
        HeaderValue::from_static("default-src 'none'; sandbox"),
    );
    headers.insert(header::ETAG, format!("\"{sha256}\"").parse().map_err(crashed)?);
    Ok(response)
}

/// Sends the log. It is written to a temporary file first, so that a slow client never holds a snapshot,
/// which would keep a redaction from clearing the store's files.
pub async fn export(hub: &Hub, call: Call) -> Result<Response> {
    let slot = call.share.take(Load::Export)?;
    let redactions = hub.tail.redactions.clone();
    let write = move |client: &Client| {
        let since_start = redactions.since_now();
        let mut spool = Spool::new();
        client.export(&mut |chunk| spool.add(chunk))?;
        Ok((spool.finish()?, since_start))
    };
    let (payload, since_start) = hub.readers.run_bulk(&call.share, write).await?;
    Ok(reply::of_payload(since_start, "application/jsonl", payload, slot))
}

/// Imports the body. It is received whole first, so that a slow client never holds the write lock.
pub async fn import(hub: &Hub, call: Call) -> Result<Response> {
    let expected = Expected::Bytes(usize::try_from(IMPORT_BYTES).unwrap_or(usize::MAX));
    let Received { payload, slot: _slot, .. } =
        body::receive(call.body, expected, &call.share).await?;
    let import = move |client: &Client| {
        client.import(ImportSource::Export(match payload {
            Payload::Small(bytes) => Box::new(Cursor::new(bytes)),
            Payload::Large { file, .. } => Box::new(BufReader::with_capacity(256 << 10, file)),
        }))
    };
    Ok(reply::json(encoded(&hub.readers.run_bulk(&call.share, import).await?)))
}

pub async fn rebuild(hub: &Hub, call: Call) -> Result<Response> {
    Ok(reply::json(encoded(&hub.readers.run_bulk(&call.share, Client::rebuild).await?)))
}

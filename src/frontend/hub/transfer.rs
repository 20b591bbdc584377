//! The routes that carry raw bytes: artifacts, and the whole log.

use std::io::{self, BufReader, Seek, Write};

use axum::{
    body::Body,
    http::{HeaderValue, header},
    response::Response,
};
use futures_util::{StreamExt, stream};
use percent_encoding::percent_decode_str;
use tokio::sync::mpsc;

use super::{
    auth::Call,
    body, operations,
    reply::{self, crashed, encoded},
    request::Writing,
    state::Hub,
};
use crate::{
    client::ImportSource,
    domain::{
        ArtifactKind, Content,
        error::{Error, Result},
        limits::ARTIFACT_BYTES,
    },
    engine::ops::artifact,
};

const IMPORT_BYTES: u64 = 64 << 30;
const CHUNKS_AHEAD: usize = 4;

pub async fn upload(hub: &Hub, mut call: Call) -> Result<Response> {
    let (kind, caller) = (call.take("kind")?.unwrap_or(ArtifactKind::File), call.caller()?);
    let mut body = hub.bodies.read(call.body, ARTIFACT_BYTES).await?;
    let put =
        artifact::Put { kind, content: Content(std::mem::take(&mut body.bytes)), metadata: None };
    operations::send(hub, Box::new(Writing(put)), caller, call.grant).await
}

/// Sends an artifact. Its digest is checked before the first byte is sent.
pub async fn download(hub: &Hub, call: Call) -> Result<Response> {
    let id = call.head.uri.path().strip_prefix("/v1/artifacts/").unwrap_or_default();
    let get = artifact::Get { artifact_id: percent_decode_str(id).decode_utf8_lossy().parse()? };
    let fetched = hub.readers.run(move |client| client.service(false)?.read(&get)).await?.reply;
    let mut response = reply::of_type("application/octet-stream", fetched.content.0.into());
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_DISPOSITION, HeaderValue::from_static("attachment"));
    headers.insert(
        header::CONTENT_SECURITY_POLICY,
        HeaderValue::from_static("default-src 'none'; sandbox"),
    );
    headers.insert(
        header::ETAG,
        format!("\"{}\"", fetched.artifact.attached.sha256).parse().map_err(crashed)?,
    );
    Ok(response)
}

/// Streams the log. An error after the first chunk aborts the connection, so that the client cannot
/// mistake a partial export for a complete one.
pub async fn export(hub: &Hub) -> Result<Response> {
    let (send, mut chunks) = mpsc::channel::<Result<Vec<u8>>>(CHUNKS_AHEAD);
    let to_client = send.clone();
    let job = hub.readers.run_bulk(move |client| {
        client.export(&mut |chunk| {
            to_client.blocking_send(Ok(chunk.to_vec())).map_err(|_| Error::interrupted())
        })
    });
    tokio::spawn(async move {
        if let Err(fault) = job.await {
            let _ = send.send(Err(fault)).await;
        }
    });
    let first = chunks.recv().await.ok_or_else(|| crashed(()))??;
    let rest = stream::poll_fn(move |context| chunks.poll_recv(context));
    Ok(reply::of_type(
        "application/jsonl",
        Body::from_stream(stream::iter([Ok(first)]).chain(rest)),
    ))
}

/// Imports the body. The body is saved to a temporary file first, so that a slow client never holds
/// the write lock.
pub async fn import(hub: &Hub, call: Call) -> Result<Response> {
    let failed = |cause: io::Error| Error::io("keep the export in a temporary file", &cause);
    let mut reader =
        body::ChunkReader::new(call.body, usize::try_from(IMPORT_BYTES).unwrap_or(usize::MAX))?;
    let mut file = tempfile::tempfile().map_err(failed)?;
    while let Some(chunk) = reader.next().await? {
        file.write_all(&chunk).map_err(failed)?;
    }
    file.rewind().map_err(failed)?;
    let source = || ImportSource::Export(Box::new(BufReader::with_capacity(256 << 10, file)));
    Ok(reply::json(encoded(&hub.readers.run_bulk(move |client| client.import(source())).await?)))
}

pub async fn rebuild(hub: &Hub) -> Result<Response> {
    Ok(reply::json(encoded(&hub.readers.run_bulk(|client| client.rebuild()).await?)))
}

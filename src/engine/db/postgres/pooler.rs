//! Telling a connection to the server from a connection to a pooler.
//!
//! A pooler in transaction mode lends each transaction whichever server session is free. Settings,
//! prepared statements and `LISTEN` then stay with that session, where other clients meet them.

use std::{
    future::{Ready, ready},
    io,
    pin::Pin,
    task::{Context, Poll},
};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::{
    Client,
    tls::{ChannelBinding, TlsConnect, TlsStream},
};

/// The process id that the other end announced when the connection began. A server announces its own,
/// which `pg_backend_pid()` also gives. A pooler has no one process to name, and makes an id up.
///
/// The driver shows the id only in a request to cancel a query. So this writes such a request into
/// memory, and never sends it.
pub async fn announced_pid(client: &Client) -> Option<i32> {
    let mut written = Vec::new();
    client.cancel_token().cancel_query_raw(Recorder(&mut written), NoHandshake).await.ok()?;
    // The request ends with the id and a secret, of four bytes each.
    let (before_secret, _) = written.split_last_chunk::<4>()?;
    before_secret.last_chunk().copied().map(i32::from_be_bytes)
}

/// A stream that keeps what is written to it, and agrees to TLS if it is asked.
struct Recorder<'a>(&'a mut Vec<u8>);

struct NoHandshake;

impl<'a> TlsConnect<Recorder<'a>> for NoHandshake {
    type Stream = Recorder<'a>;
    type Error = io::Error;
    type Future = Ready<io::Result<Recorder<'a>>>;

    fn connect(self, stream: Recorder<'a>) -> Self::Future {
        ready(Ok(stream))
    }
}

impl TlsStream for Recorder<'_> {
    fn channel_binding(&self) -> ChannelBinding {
        ChannelBinding::none()
    }
}

impl AsyncRead for Recorder<'_> {
    fn poll_read(self: Pin<&mut Self>, _: &mut Context, to: &mut ReadBuf) -> Poll<io::Result<()>> {
        to.put_slice(b"S");
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Recorder<'_> {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Poll::Ready(io::Write::write(self.get_mut().0, bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

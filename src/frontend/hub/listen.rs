//! Accepting connections, limiting them, and letting them finish at shutdown.

use std::{path::PathBuf, pin::pin, sync::Arc, time::Duration};

use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde_json::json;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpSocket, TcpStream},
    sync::Semaphore,
    time::timeout,
};
use tokio_io_timeout::TimeoutStream;
use tokio_rustls::TlsAcceptor;

use super::{router, settings::Settings, state::Hub};
use crate::{
    domain::error::{Code, Error, Result},
    system,
};

/// The most open connections. Further ones wait in the operating system's backlog.
const CONNECTIONS: u32 = 4096;
/// The time allowed for a TLS handshake, for a request's headers, and between requests.
const HEAD_LIMIT: Duration = Duration::from_secs(10);
const HEAD_BYTES: usize = 128 << 10;
/// How long a client may go without reading any of a pending response.
const STALL_LIMIT: Duration = Duration::from_secs(30);
const CLOSING_LIMIT: Duration = Duration::from_secs(10);
const AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(100);

pub struct Listener {
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
    pub url: String,
}

impl Listener {
    pub fn bind(settings: &Settings) -> Result<Self> {
        let (address, tls) = (settings.address, settings.tls.as_ref().map(acceptor).transpose()?);
        let bind = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(system::REUSES_ADDRESS)?;
            socket.bind(address)?;
            Ok((socket.local_addr()?, socket.listen(CONNECTIONS)?))
        };
        let (bound, socket) = bind().map_err(|cause: std::io::Error| {
            let hint = match settings.owner {
                Some(_) => "Give --port a free port, or leave it out.",
                None => "Give --listen a free port on one of this machine's addresses.",
            };
            Error::new(Code::Io, format!("could not listen on {address}: {cause}"), hint)
        })?;
        // Raise the limit on open files. Each connection needs one, and so does each listening agent and
        // each large transfer.
        system::allow_open_files(u64::from(CONNECTIONS) * 7 / 2);
        Ok(Self {
            url: format!("{}://{bound}", if tls.is_some() { "https" } else { "http" }),
            socket,
            tls,
        })
    }

    /// Returns once the hub is closing and its requests have been answered.
    pub async fn serve(self, hub: Arc<Hub>) {
        let permits = Arc::new(Semaphore::new(CONNECTIONS as usize));
        let router = router::build(hub.clone());
        let next = || async { (permits.clone().acquire_owned().await, self.socket.accept().await) };
        while let Some((permit, accepted)) = hub.closing.run_until_cancelled(next()).await {
            match accepted {
                Ok((stream, _)) => {
                    let (hub, router, tls) = (hub.clone(), router.clone(), self.tls.clone());
                    tokio::spawn(async move {
                        hub.metrics.connections.inc();
                        open(stream, tls, &hub, router).await;
                        hub.metrics.connections.dec();
                        drop(permit);
                    });
                }
                Err(cause) => {
                    hub.logger.write(
                        "error",
                        "could not accept a connection",
                        json!({"error": cause.to_string()}),
                    );
                    tokio::time::sleep(AFTER_FAILED_ACCEPT).await;
                }
            }
        }
        drop(self.socket);
        let _ = timeout(CLOSING_LIMIT, permits.acquire_many(CONNECTIONS)).await;
    }
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

async fn open(stream: TcpStream, tls: Option<TlsAcceptor>, hub: &Hub, router: axum::Router) {
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(STALL_LIMIT));
    let stream: Box<dyn Stream> = match tls {
        None => Box::new(Box::pin(stream)),
        Some(tls) => match timeout(HEAD_LIMIT, tls.accept(Box::pin(stream))).await {
            Ok(Ok(stream)) => Box::new(stream),
            _ => return,
        },
    };
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_LIMIT).max_buf_size(HEAD_BYTES);
    let mut connection =
        pin!(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)));
    // Each connection polls a child token, because polling the parent takes a lock that they would
    // all share.
    if hub.closing.child_token().run_until_cancelled(&mut connection).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

fn acceptor([chain, key]: &[PathBuf; 2]) -> Result<TlsAcceptor> {
    let unusable = |what: String, cause: &dyn std::fmt::Display| {
        Error::invalid(
            format!("{what} cannot be used: {cause}"),
            "Give a certificate chain and its key, as PEM files.",
        )
    };
    let certificates = CertificateDer::pem_file_iter(chain).and_then(Iterator::collect);
    let certificates = certificates
        .map_err(|cause| unusable(format!("--tls-cert {}", chain.display()), &cause))?;
    let key = PrivateKeyDer::from_pem_file(key)
        .map_err(|cause| unusable(format!("--tls-key {}", key.display()), &cause))?;
    let config = rustls::ServerConfig::builder_with_provider(crate::engine::tls::provider())
        .with_safe_default_protocol_versions()
        .and_then(|config| config.with_no_client_auth().with_single_cert(certificates, key));
    Ok(Arc::new(config.map_err(|cause| unusable("--tls-cert with --tls-key".into(), &cause))?)
        .into())
}

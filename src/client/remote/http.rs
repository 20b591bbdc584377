//! The transport that sends a request to a hub over HTTP, with the token.

use std::{
    env, io,
    path::PathBuf,
    time::{Duration, Instant},
};

use ureq::{
    Proxy, RequestBuilder, SendBody, http,
    tls::{Certificate, RootCerts, TlsConfig},
};

use super::{
    hub_url::HubUrl,
    token::authorization,
    transport::{Body, Fault, Request, Response, Transport, not_a_hub},
};
use crate::{
    domain::error::{Code, Error, Result},
    system,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// An idle connection is dropped after this long, which is before the hub would close it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(5);
/// A longer body is sent with `Expect: 100-continue`. Otherwise the hub could refuse the request
/// and close the connection while the body is being sent, and the refusal would be lost.
const EXPECT_CONTINUE_BYTES: usize = 64 << 10;

pub struct HttpSettings {
    pub url: HubUrl,
    /// Without a file, the token is read from `BATONLOG_TOKEN`.
    pub token_file: Option<PathBuf>,
    pub allows_plain_http: bool,
}

pub struct Http {
    agent: ureq::Agent,
    url: HubUrl,
    authorization: http::HeaderValue,
}

impl Http {
    pub fn new(HttpSettings { url, token_file, allows_plain_http }: &HttpSettings) -> Result<Self> {
        if !(url.is_tls || url.is_loopback || *allows_plain_http) {
            let message = format!("{url} would carry the token over the network unencrypted");
            return Err(Error::invalid(
                message,
                "Use https://, or on a network that you trust, add --allow-plain-http.",
            ));
        }
        let mut config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_age(IDLE_TIMEOUT)
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .user_agent(concat!("batonlog/", env!("CARGO_PKG_VERSION")));
        config = config.proxy(proxy_for(url)?);
        if url.is_tls {
            let roots = rustls_native_certs::load_native_certs().certs;
            let roots: Vec<_> =
                roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect();

            let tls = TlsConfig::builder().root_certs(RootCerts::new_with_certs(&roots));
            config = config.tls_config(
                tls.unversioned_rustls_crypto_provider(crate::engine::tls::provider()).build(),
            );
        }
        Ok(Self {
            agent: config.build().new_agent(),
            url: url.clone(),
            authorization: authorization(url, token_file.as_deref())?,
        })
    }

    fn prepared<B>(
        &self,
        request: RequestBuilder<B>,
        silence: Option<Duration>,
        deadline: Option<Instant>,
    ) -> RequestBuilder<B> {
        let request = request.header("authorization", &self.authorization);
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let config = request.config().timeout_per_read(silence).timeout_per_write(silence);
        let connecting = CONNECT_TIMEOUT.min(left.unwrap_or(CONNECT_TIMEOUT));
        config.timeout_connect(Some(connecting)).timeout_recv_response(left).build()
    }

    fn fault(&self, cause: ureq::Error) -> Fault {
        use io::ErrorKind::*;
        use ureq::{Error::*, Timeout};
        let reason = cause.to_string();
        let is_tls =
            |cause: &io::Error| cause.get_ref().is_some_and(|inner| inner.is::<rustls::Error>());
        match cause {
            Io(cause) if is_tls(&cause) => self.tls_fault(&reason),
            Rustls(_) | Tls(_) => self.tls_fault(&reason),
            Io(cause)
                if matches!(
                    cause.kind(),
                    ConnectionRefused | HostUnreachable | NetworkUnreachable
                ) =>
            {
                Fault::Unsent(reason)
            }
            Io(cause) if system::is_lookup_failure(&cause) => Fault::Unsent(reason),
            HostNotFound
            | ConnectionFailed
            | ConnectProxyFailed(_)
            | Timeout(Timeout::Resolve | Timeout::Connect) => Fault::Unsent(reason),
            Protocol(_) | Http(_) | BadUri(_) => Fault::Lasting(not_a_hub(&self.url.text, &reason)),
            _ => Fault::Unanswered(reason),
        }
    }

    fn tls_fault(&self, reason: &str) -> Fault {
        let hint = "Check that it serves https. If its certificate's authority is your own, name that file in SSL_CERT_FILE.";
        Fault::Lasting(Error::new(
            Code::Storage,
            format!("TLS to the hub {} failed: {reason}", self.url),
            hint,
        ))
    }
}

impl Transport for Http {
    fn send(&self, Request { path, body, silence, deadline }: Request) -> Result<Response, Fault> {
        let url = format!("{}{path}", self.url);
        let post = || self.prepared(self.agent.post(&url), silence, deadline);
        let json = || post().content_type("application/json");
        let response = match body {
            Body::None => self.prepared(self.agent.get(&url), silence, deadline).call(),
            Body::Json(bytes) if bytes.len() <= EXPECT_CONTINUE_BYTES => json().send(bytes),
            Body::Json(bytes) => json().header("expect", "100-continue").send(bytes),
            Body::Stream(reader) => {
                post().header("expect", "100-continue").send(SendBody::from_reader(reader))
            }
        };
        let (head, body) = response.map_err(|cause| self.fault(cause))?.into_parts();
        Ok(Response {
            status: head.status.as_u16(),
            headers: head.headers,
            body: Box::new(body.into_reader()),
        })
    }
}

/// The proxy that the environment names for the URL's scheme, as curl chooses it. ureq alone would take
/// the first variable that is set, whatever the scheme.
fn proxy_for(url: &HubUrl) -> Result<Option<Proxy>> {
    let is_exempt = |any: Proxy| url.text.parse().is_ok_and(|uri| any.is_no_proxy(&uri));
    if url.is_loopback || Proxy::try_from_env().is_some_and(is_exempt) {
        return Ok(None);
    }
    let own =
        if url.is_tls { ["https_proxy", "HTTPS_PROXY"] } else { ["http_proxy", "HTTP_PROXY"] };
    let mut names = own.into_iter().chain(["all_proxy", "ALL_PROXY"]);
    let found =
        names.find_map(|name| Some((name, env::var(name).ok().filter(|it| !it.is_empty())?)));
    // The value may hold a password, so the error does not quote it.
    let unusable = |name| {
        Error::invalid(
            format!("{name} is not a proxy's URL"),
            "Give one such as http://HOST:PORT or socks5://HOST:PORT.",
        )
    };
    found.map(|(name, proxy)| Proxy::new(&proxy).map_err(|_| unusable(name))).transpose()
}

//! Carrying one request to a hub, with the token.

use std::{
    env, fmt, fs,
    io::{self, Read},
    net::IpAddr,
    path::Path,
    time::Duration,
};

use ureq::{
    RequestBuilder, SendBody,
    http::{self, Uri},
    tls::{Certificate, RootCerts, TlsConfig},
};

use super::not_a_hub;
use crate::{
    client::location::Location,
    domain::{
        error::{Code, Error, Result},
        text,
    },
};

const CONNECT_LIMIT: Duration = Duration::from_secs(5);
/// Shorter than a hub leaves an idle connection open.
const IDLE_LIMIT: Duration = Duration::from_secs(5);
/// A longer body asks first, or a refusal that comes before it is sent would be lost with the connection.
const UNASKED_BYTES: usize = 64 << 10;
const TOKEN_FILE_BYTES: u64 = 4096;

pub trait Transport: Send + Sync {
    fn send(&self, request: Request) -> Result<Response, Fault>;
}

pub struct Request<'a> {
    /// With its query.
    pub path: &'a str,
    pub body: Body<'a>,
    /// How long the hub may be silent.
    pub silence: Option<Duration>,
}

pub enum Body<'a> {
    /// The request is a GET.
    None,
    Json(&'a [u8]),
    Stream(&'a mut dyn Read),
}

pub struct Response {
    pub status: u16,
    pub body: Box<dyn Read + Send>,
}

pub enum Fault {
    /// The hub never saw the request.
    Unsent(String),
    /// It may have.
    Unanswered(String),
    /// Trying again would not help.
    Lasting(Error),
}

/// Without a slash at its end.
#[derive(Clone)]
pub struct HubUrl {
    text: String,
    is_tls: bool,
    is_loopback: bool,
}

pub struct Http {
    agent: ureq::Agent,
    url: HubUrl,
    authorization: http::HeaderValue,
}

impl HubUrl {
    pub fn parse(text: &str) -> Result<Self> {
        let uri = text
            .parse::<Uri>()
            .ok()
            .filter(|uri| uri.query().is_none() && !text.contains(['@', '#']));
        // It is not quoted, since it may hold a credential.
        let (uri, host) = uri.as_ref().and_then(|uri| Some((uri, uri.host().filter(|host| !host.is_empty())?))).ok_or_else(|| {
            let hint = "Write https://HOST:PORT, and give the token with --token-file or BATONLOG_TOKEN.";
            Error::invalid("the hub's URL cannot be read, or has a user, a query or a fragment", hint)
        })?;
        let is_tls = uri.scheme() == Some(&http::uri::Scheme::HTTPS);
        Ok(Self {
            text: text.trim_end_matches('/').to_owned(),
            is_tls,
            is_loopback: is_loopback(host),
        })
    }
}

impl fmt::Display for HubUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Whether a URL's host, which has no port, is this machine.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

impl Http {
    pub fn new(url: &HubUrl, location: &Location) -> Result<Self> {
        if !(url.is_tls || url.is_loopback || location.allows_plain_http) {
            let message = format!("{url} would carry the token over the network unencrypted");
            return Err(Error::invalid(
                message,
                "Use https://, or on a network that you trust, add --allow-plain-http.",
            ));
        }
        let mut config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_age(IDLE_LIMIT)
            .timeout_resolve(Some(CONNECT_LIMIT))
            .timeout_connect(Some(CONNECT_LIMIT))
            .user_agent(concat!("batonlog/", env!("CARGO_PKG_VERSION")));
        if url.is_loopback {
            config = config.proxy(None);
        }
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
            authorization: authorization(location)?,
        })
    }

    fn prepared<B>(
        &self,
        request: RequestBuilder<B>,
        silence: Option<Duration>,
    ) -> RequestBuilder<B> {
        let request = request.header("authorization", &self.authorization);
        request.config().timeout_per_read(silence).timeout_per_write(silence).build()
    }

    fn fault(&self, cause: ureq::Error) -> Fault {
        use io::ErrorKind::*;
        use ureq::{Error::*, Timeout};
        let said = cause.to_string();
        let is_tls =
            |cause: &io::Error| cause.get_ref().is_some_and(|inner| inner.is::<rustls::Error>());
        match cause {
            Io(cause) if is_tls(&cause) => self.untrusted(&said),
            Rustls(_) | Tls(_) => self.untrusted(&said),
            Io(cause)
                if matches!(
                    cause.kind(),
                    ConnectionRefused | HostUnreachable | NetworkUnreachable
                ) =>
            {
                Fault::Unsent(said)
            }
            Io(_) if said.contains("failed to lookup") => Fault::Unsent(said),
            HostNotFound
            | ConnectionFailed
            | ConnectProxyFailed(_)
            | Timeout(Timeout::Resolve | Timeout::Connect) => Fault::Unsent(said),
            Protocol(_) | Http(_) | BadUri(_) => Fault::Lasting(not_a_hub(&self.url.text, &said)),
            _ => Fault::Unanswered(said),
        }
    }

    fn untrusted(&self, said: &str) -> Fault {
        let hint = "Check that it serves https. If its certificate's authority is your own, name that file in SSL_CERT_FILE.";
        Fault::Lasting(Error::new(
            Code::Storage,
            format!("TLS to the hub {} failed: {said}", self.url),
            hint,
        ))
    }
}

impl Transport for Http {
    fn send(&self, Request { path, body, silence }: Request) -> Result<Response, Fault> {
        let url = format!("{}{path}", self.url);
        let post = || self.prepared(self.agent.post(&url), silence);
        let json = || post().content_type("application/json");
        let response = match body {
            Body::None => self.prepared(self.agent.get(&url), silence).call(),
            Body::Json(bytes) if bytes.len() <= UNASKED_BYTES => json().send(bytes),
            Body::Json(bytes) => json().header("expect", "100-continue").send(bytes),
            Body::Stream(reader) => {
                post().header("expect", "100-continue").send(SendBody::from_reader(reader))
            }
        };
        let response = response.map_err(|cause| self.fault(cause))?;
        Ok(Response {
            status: response.status().as_u16(),
            body: Box::new(response.into_body().into_reader()),
        })
    }
}

fn authorization(location: &Location) -> Result<http::HeaderValue> {
    let (source, token) = match &location.token_file {
        Some(path) => (path.display().to_string(), read_token(path)?),
        None => ("BATONLOG_TOKEN".to_owned(), env::var("BATONLOG_TOKEN").unwrap_or_default()),
    };
    let token = token.trim();
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        let message = format!(
            "the hub {} needs a token, and {source} does not hold one, alone",
            location.name()
        );
        let hint = "Give it with --token-file or BATONLOG_TOKEN. The hub's admin makes one with token create --for AGENT.";
        return Err(Error::new(Code::Unauthorized, message, hint));
    }
    let mut value =
        http::HeaderValue::try_from(format!("Bearer {token}")).expect("it is printable ASCII");
    value.set_sensitive(true);
    Ok(value)
}

pub fn read_token(path: &Path) -> Result<String> {
    // It may be the token itself that was given in place of a path.
    let is_secret =
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"btl_"));
    let name = if is_secret {
        "the token file".into()
    } else {
        format!("the token file {}", path.display())
    };
    let mut bytes = Vec::new();
    fs::File::open(path)
        .and_then(|file| file.take(TOKEN_FILE_BYTES).read_to_end(&mut bytes))
        .map_err(|cause| Error {
            code: Code::Unauthorized,
            ..Error::io(format!("read {name}"), &cause)
        })?;
    text::decode(bytes).map_err(|error| error.about(name))
}

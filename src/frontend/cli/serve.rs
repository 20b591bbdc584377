//! `batonlog serve`.

use std::{
    net::{SocketAddr, ToSocketAddrs},
    path::PathBuf,
};

use serde_json::{Value, json};

use super::{exit::Exit, output, session::Session};
use crate::{
    domain::{
        error::{Error, Result},
        excerpt,
    },
    engine::ops::token,
    frontend::hub::{self, Settings},
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog token create --for laptop-claude       # first, on the same store
  batonlog serve
  batonlog serve --listen 0.0.0.0:7461 --tls-cert chain.pem --tls-key key.pem
  batonlog serve --store 'postgres://baton@db1,db2/work?schema=shop&sslmode=verify-full'

Agents then use --store https://HOST:7461, with their token in BATONLOG_TOKEN.")]
pub struct Args {
    /// The address and port; port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7461", value_parser = address)]
    listen: SocketAddr,
    /// The certificate chain, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Accept requests from web pages of this origin, such as https://baton.example.com (repeatable)
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// Log every request, not only server errors and denied requests
    #[arg(long)]
    log_requests: bool,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let (location, tls) =
            (session.client.location().clone(), self.tls_cert.zip(self.tls_key).map(Into::into));
        if !(tls.is_some() || self.listen.ip().is_loopback() || location.allows_plain_http) {
            let message = format!("on {}, tokens would cross the network unencrypted", self.listen);
            let hint = "Give --tls-cert and --tls-key. Behind a proxy on a network that you trust, give --allow-plain-http instead.";
            return Err(Error::invalid(message, hint));
        }
        session.client.service(true)?;
        if session.read(&token::List {})?.tokens.iter().all(|token| token.revoked_at.is_some()) {
            session.warn("the store has no token yet, so nobody can use the hub");
        }
        let settings = Settings {
            location,
            address: self.listen,
            tls,
            origins: self.allow_origin,
            logs_requests: self.log_requests,
            log: output::log,
            owner: None,
        };
        let ready = |url: &str, _| {
            let shown = session.deliver(
                json!({"url": url}).into(),
                output::json_line,
                |_: &Value, text| {
                    text.line(format!("Listening on {url}, where a browser finds the board."));
                    text.next_in_shell("token create --for AGENT");
                },
            );
            output::unless_unread(shown)
        };
        hub::serve(settings, ready).map(|()| Exit::Done)
    }
}

fn address(text: &str) -> Result<SocketAddr> {
    let port_alone =
        text.trim_start_matches(':').parse().map(|port: u16| ([127, 0, 0, 1], port).into());
    port_alone.ok().or_else(|| text.to_socket_addrs().ok()?.next()).ok_or_else(|| {
        Error::invalid(
            format!("{} is not an address with a port", excerpt(text)),
            "Give one such as 127.0.0.1:7461 or [::]:7461.",
        )
    })
}

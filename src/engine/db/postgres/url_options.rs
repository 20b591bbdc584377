//! The options of a `postgres://` URL, as libpq and the managed services write them.

use std::{env, path::PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio_postgres::config::SslMode;

use crate::domain::{
    error::{Error, Result},
    excerpt,
};

/// The options that the driver takes as they are.
const PASSED: &str = "user password dbname host hostaddr port options application_name sslnegotiation \
    connect_timeout tcp_user_timeout keepalives keepalives_idle keepalives_interval keepalives_retries \
    channel_binding load_balance_hosts";

/// The options that services put in their URLs for other programs, and those of libpq that would change
/// nothing here. None of them makes a connection safer.
const IGNORED: &str = "supa workaround connection_limit pool_timeout socket_timeout statement_cache_size \
    max_connection_lifetime max_idle_connection_lifetime uselibpqcompat client_encoding sslsni \
    sslcompression fallback_application_name";

#[derive(Default)]
pub struct Options {
    pub schema: Option<String>,
    /// The driver's options, each as `name=value`.
    pub passed: Vec<String>,
    pub is_session_pooled: Option<bool>,
    ssl_mode: Option<String>,
    wants_tls: bool,
    root_file: Option<String>,
    certificate_file: Option<String>,
    key_file: Option<String>,
}

#[derive(Clone)]
pub struct TlsOptions {
    pub check: ServerCheck,
    /// A file of certificate authorities to trust instead of the system's.
    pub root_file: Option<PathBuf>,
    /// The files of the client's certificate chain and of its key.
    pub identity: Option<[PathBuf; 2]>,
}

/// What is checked of the server's certificate.
#[derive(Clone, Copy, PartialEq)]
pub enum ServerCheck {
    Nothing,
    Authority,
    AuthorityAndName,
}

impl Options {
    /// An unknown option is refused, because it may be a misspelt `schema` or `sslmode`.
    pub fn set(&mut self, name: &str, value: String) -> Result<()> {
        let is_among = |names: &str| names.split(' ').any(|known| known == name);
        match (name, &*value) {
            ("schema", _) => self.schema = Some(value),
            ("sslmode", _) => self.ssl_mode = Some(value),
            ("ssl", "true" | "1") | ("sslaccept", "accept_invalid_certs") => self.wants_tls = true,
            ("sslaccept", "strict") => self.ssl_mode = Some("verify-full".into()),
            ("sslrootcert", _) => self.root_file = Some(value),
            ("sslcert", _) => self.certificate_file = Some(value),
            ("sslkey", _) => self.key_file = Some(value),
            ("pool_mode", "session") => self.is_session_pooled = Some(true),
            ("pool_mode", "transaction") | ("pgbouncer", "true") => {
                self.is_session_pooled = Some(false)
            }
            ("ssl", "false" | "0") | ("pgbouncer", "false") => {}
            ("gssencmode", "disable" | "prefer") => {}
            ("keepalives_count", _) => self.pass("keepalives_retries", &value),
            ("target_session_attrs", "primary") => self.pass(name, "read-write"),
            ("target_session_attrs", "standby") => self.pass(name, "read-only"),
            ("target_session_attrs", "prefer-standby") => self.pass(name, "any"),
            ("target_session_attrs", _) => self.pass(name, &value),
            // Channel binding is the one way that the driver has to insist on SCRAM.
            ("require_auth", "scram-sha-256") => self.pass("channel_binding", "require"),
            _ if is_among(PASSED) => self.pass(name, &value),
            _ if is_among(IGNORED) => {}
            _ => {
                let is_known =
                    is_among("ssl sslaccept pool_mode pgbouncer gssencmode require_auth");
                let option = if is_known { format!("{name}={value}") } else { name.to_owned() };
                return Err(Error::invalid(
                    format!("batonlog does not support the option {}", excerpt(&option)),
                    "Check its spelling, or leave it out. docs/postgres.md lists the options.",
                ));
            }
        }
        Ok(())
    }

    /// Whether TLS is used, and how. The error completes a sentence about the URL.
    pub fn tls(&self) -> Result<(SslMode, TlsOptions), String> {
        let or_variable = |given: &Option<String>, variable| {
            given.clone().or_else(|| env::var(variable).ok()).filter(|value| !value.is_empty())
        };
        let mode = self.ssl_mode.clone().or_else(|| self.wants_tls.then(|| "require".into()));
        let mode = or_variable(&mode, "PGSSLMODE").unwrap_or_else(|| "prefer".into());
        let root_file = or_variable(&self.root_file, "PGSSLROOTCERT");
        let root_file = root_file.filter(|file| file != "system").map(PathBuf::from);
        let (ssl_mode, check) = match &*mode {
            "disable" => (SslMode::Disable, ServerCheck::Nothing),
            // The system's authorities sign for anybody, so with them only the name proves anything.
            "verify-ca" if root_file.is_some() => (SslMode::Require, ServerCheck::Authority),
            "verify-ca" | "verify-full" => (SslMode::Require, ServerCheck::AuthorityAndName),
            "allow" | "prefer" | "require" if self.root_file.is_some() => {
                (SslMode::Require, ServerCheck::AuthorityAndName)
            }
            "allow" | "prefer" => (SslMode::Prefer, ServerCheck::Nothing),
            "require" | "no-verify" => (SslMode::Require, ServerCheck::Nothing),
            _ => {
                return Err(
                    "its sslmode is not disable, prefer, require, verify-ca or verify-full".into(),
                );
            }
        };
        let certificate = or_variable(&self.certificate_file, "PGSSLCERT");
        let identity = match (certificate, or_variable(&self.key_file, "PGSSLKEY")) {
            (Some(certificate), Some(key)) => Some([certificate.into(), key.into()]),
            _ if self.certificate_file.is_none() && self.key_file.is_none() => None,
            _ => return Err("it needs both sslcert and sslkey, or neither".into()),
        };
        let identity = identity.filter(|_| ssl_mode != SslMode::Disable);
        Ok((ssl_mode, TlsOptions { check, root_file, identity }))
    }

    fn pass(&mut self, name: &str, value: &str) {
        self.passed.push(format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC)));
    }
}

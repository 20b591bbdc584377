//! A `postgres://` URL: where the log is, and how to name it without its password.

use std::{env, time::Duration};

use percent_encoding::percent_decode_str;
use tokio_postgres::{Config, config::TargetSessionAttrs};

use super::url_options::{Options, TlsOptions};
use crate::domain::error::{Error, Result};

/// PostgreSQL silently truncates a longer name.
const NAME_BYTES: usize = 63;
const CONNECT_LIMIT: Duration = Duration::from_secs(5);
/// How long to wait for a server that has stopped answering without closing the connection.
pub(super) const SILENCE_LIMIT: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub struct PostgresUrl {
    /// The URL as it was given. It may hold a password, so never print it.
    pub whole: String,
    /// The URL without its password, for messages.
    pub shown: String,
    /// One configuration for each host. Given all the hosts at once, the driver would let one that
    /// never answers use up the whole timeout.
    pub(super) hosts: Vec<Config>,
    pub(super) schema: String,
    pub(super) tls: TlsOptions,
    /// Whether a connection keeps its session on the server, if the URL says.
    pub(super) is_session_pooled: Option<bool>,
}

impl PostgresUrl {
    pub fn parse(whole: &str) -> Result<Self> {
        let (scheme, rest) = whole.split_once("://").unwrap_or(("postgres", whole));
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (login, place) = place.rsplit_once('@').unwrap_or(("", place));
        let (user, password) =
            login.split_once(':').map_or((login, None), |(user, it)| (user, Some(it)));
        // A password with an unescaped `?` runs on into the query, which then contains the `@`. In
        // that case the reason is left out, since it could quote part of the password.
        let unusable = |why: String| {
            let why = if query.contains('@') { String::new() } else { format!(": {why}") };
            let hint = "Write postgres://USER:PASSWORD@HOST:PORT/DATABASE?schema=NAME, with %XX for a password's special characters.";
            Error::invalid(format!("the store's URL cannot be read{why}"), hint)
        };
        let (mut options, mut shown) = (Options::default(), Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let name = decoded(name);
            if !name.ends_with("password") {
                shown.push(pair);
            }
            options.set(&name, decoded(value)).map_err(|error| match query.contains('@') {
                true => unusable(String::new()),
                false => error.about("the store's URL cannot be used"),
            })?;
        }
        let (ssl_mode, tls) = options.tls().map_err(unusable)?;
        let Options { schema, passed, is_session_pooled, .. } = options;
        let (schema, passed) = (schema.unwrap_or_else(|| "batonlog".into()), passed.join("&"));
        if schema.is_empty()
            || schema.len() > NAME_BYTES
            || schema.contains(char::is_control)
            || schema.starts_with("pg_")
        {
            return Err(unusable(format!(
                "its schema must have 1 to {NAME_BYTES} bytes, and not begin with pg_"
            )));
        }
        let (names, database) = place.split_once('/').unwrap_or((place, ""));
        let configure = |host: &str| {
            let config = format!("postgres://{host}/{database}?{passed}").parse();
            let mut config: Config =
                config.map_err(|cause| unusable(super::explain::causes(&cause)))?;
            if !user.is_empty() {
                config.user(decoded(user));
            }
            if let Some(password) = password {
                config.password(percent_decode_str(password).collect::<Vec<_>>());
            }
            fill_defaults(config.ssl_mode(ssl_mode), &passed, names.contains(','));
            Ok(config)
        };
        if database.contains(['=', '&']) {
            return Err(unusable("its options do not follow a ?".into()));
        }
        let hosts = names.split(',').map(configure).collect::<Result<_>>()?;
        let at = if user.is_empty() { "" } else { "@" };
        let mark = if shown.is_empty() { "" } else { "?" };
        let shown = format!("{scheme}://{user}{at}{place}{mark}{}", shown.join("&"));
        Ok(Self { whole: whole.to_owned(), shown, hosts, schema, tls, is_session_pooled })
    }

    /// The schema's name as SQL.
    pub(super) fn quoted_schema(&self) -> String {
        format!("\"{}\"", self.schema.replace('"', "\"\""))
    }
}

fn fill_defaults(config: &mut Config, query: &str, has_others: bool) {
    let lacks = |name: &str| !query.split('&').any(|pair| pair.split('=').next() == Some(name));
    if let (None, Ok(password)) = (config.get_password(), env::var("PGPASSWORD")) {
        config.password(password);
    }
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        config.host("localhost");
    }
    if (has_others || config.get_hosts().len() > 1) && lacks("target_session_attrs") {
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
    }
    if lacks("connect_timeout") {
        config.connect_timeout(CONNECT_LIMIT);
    }
    if lacks("tcp_user_timeout") {
        config.tcp_user_timeout(SILENCE_LIMIT);
    }
    if lacks("keepalives_idle") {
        config.keepalives_idle(SILENCE_LIMIT / 2).keepalives_interval(SILENCE_LIMIT / 4);
    }
    if lacks("application_name") {
        config.application_name("batonlog");
    }
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

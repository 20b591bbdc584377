//! A `postgres://` URL: where the log is, and how to name it without its password.

use std::{env, path::PathBuf, time::Duration};

use percent_encoding::percent_decode_str;
use tokio_postgres::{
    Config,
    config::{SslMode, TargetSessionAttrs},
};

use crate::domain::error::{Error, Result};

const DEFAULT_SCHEMA: &str = "batonlog";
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
    /// Whether the server's certificate and name are checked.
    pub(super) verifies: bool,
    /// A file of certificate authorities to trust instead of the system's.
    pub(super) root_file: Option<PathBuf>,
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
        let (mut schema, mut mode, mut root_file) = (
            DEFAULT_SCHEMA.to_owned(),
            env::var("PGSSLMODE").ok().filter(|mode| !mode.is_empty()),
            None,
        );
        let (mut passed, mut shown) = (Vec::new(), Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let (name, value) = (decoded(name), decoded(value));
            if name != "password" {
                shown.push(pair);
            }
            match &*name {
                "schema" => schema = value,
                "sslmode" => mode = Some(value),
                "sslrootcert" => root_file = Some(value),
                _ => passed.push(pair.replace('@', "%40")),
            }
        }
        if schema.is_empty()
            || schema.len() > NAME_BYTES
            || schema.contains(char::is_control)
            || schema.starts_with("pg_")
        {
            return Err(unusable(format!(
                "its schema must have 1 to {NAME_BYTES} bytes, and not begin with pg_"
            )));
        }
        let verifies =
            root_file.is_some() || mode.as_deref().is_some_and(|mode| mode.starts_with("verify-"));
        let ssl_mode = match mode.as_deref() {
            Some("disable") => SslMode::Disable,
            None | Some("allow" | "prefer") if !verifies => SslMode::Prefer,
            None | Some("allow" | "prefer" | "require" | "verify-ca" | "verify-full") => {
                SslMode::Require
            }
            Some(_) => {
                return Err(unusable(
                    "its sslmode is not disable, prefer, require or verify-full".into(),
                ));
            }
        };
        let (names, database) = place.split_once('/').unwrap_or((place, ""));
        let configure = |host: &str| {
            let config = format!("postgres://{host}/{database}?{}", passed.join("&")).parse();
            let mut config: Config =
                config.map_err(|cause| unusable(super::explain::causes(&cause)))?;
            if !user.is_empty() {
                config.user(decoded(user));
            }
            if let Some(password) = password {
                config.password(percent_decode_str(password).collect::<Vec<_>>());
            }
            fill_defaults(config.ssl_mode(ssl_mode), query, names.contains(','));
            Ok(config)
        };
        if database.contains(['=', '&']) {
            return Err(unusable("its options do not follow a ?".into()));
        }
        let hosts = names.split(',').map(configure).collect::<Result<_>>()?;
        let at = if user.is_empty() { "" } else { "@" };
        let shown = format!("{scheme}://{user}{at}{place}?{}", shown.join("&"))
            .trim_end_matches('?')
            .to_owned();
        let root_file = root_file.filter(|file| file != "system").map(PathBuf::from);
        Ok(Self { whole: whole.to_owned(), shown, hosts, schema, verifies, root_file })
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

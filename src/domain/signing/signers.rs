//! Whose key is whose: OpenSSH's `allowed_signers` file.

use glob::Pattern;
use jiff::{civil::DateTime, tz::TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ssh_key::PublicKey;

use super::signature::{NAMESPACE, fingerprint};
use crate::domain::{
    error::{Error, Result},
    names::excerpt,
    time::Timestamp,
};

pub const SIGNERS_BYTES: usize = 1 << 20;

/// The lines of an `allowed_signers` file that apply to statements.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Signers(Vec<Signer>);

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Signer {
    /// Patterns for names, parted by commas.
    principals: String,
    /// The key's fingerprint.
    key: String,
    valid_after: Option<Timestamp>,
    valid_before: Option<Timestamp>,
}

impl Signers {
    /// `local_zone` is asked for only if a time has no `Z`.
    pub fn parse(text: &str, local_zone: fn() -> TimeZone) -> Result<Self> {
        let mut signers = Vec::new();
        for (line, number) in text.lines().map(str::trim).zip(1..) {
            if !line.is_empty() && !line.starts_with('#') {
                signers.extend(Signer::parse(line, local_zone).map_err(|why| {
                    let hint =
                        "A line is a name and then a public key, as in: pat ssh-ed25519 AAAA…";
                    Error::invalid(format!("line {number}: {why}"), hint).with("line", number)
                })?);
            }
        }
        Ok(Self(signers))
    }

    /// Whether any line has this key, under whichever name.
    pub fn has_key(&self, key: &str) -> bool {
        self.0.iter().any(|signer| signer.key == key)
    }

    /// Checks that `key` was `name`'s at that time. The error goes on from "it".
    pub fn check(&self, name: &str, key: &str, at: Timestamp) -> Result<(), String> {
        let with_key = || self.0.iter().filter(|signer| signer.key == key);
        let mut own = with_key().filter(|signer| is_in_list(name, &signer.principals)).peekable();
        let is_valid = |signer: &Signer| {
            // OpenSSH counts whole seconds.
            signer.valid_after.is_none_or(|start| at >= start)
                && signer.valid_before.is_none_or(|end| at.ms_since(end) < 1000)
        };
        match (own.peek().is_some(), with_key().next()) {
            (true, _) if own.any(is_valid) => Ok(()),
            (true, _) => {
                Err(format!("was signed at {at}, when that key of {name}'s was not valid"))
            }
            (false, Some(other)) => Err(format!(
                "is signed under the name {name} with the key of {}",
                excerpt(&other.principals)
            )),
            (false, None) => Err(format!(
                "is signed under the name {name} with {key}, a key that is not among the signers"
            )),
        }
    }
}

impl Signer {
    /// `None` for a line that is for other namespaces, or for certificates.
    fn parse(line: &str, local_zone: fn() -> TimeZone) -> Result<Option<Self>, String> {
        let (principals, rest) = split_unquoted(line, char::is_whitespace);
        let read_key = |text: &str| {
            PublicKey::from_openssh(&text.split_whitespace().take(2).collect::<Vec<_>>().join(" "))
        };
        let (mut options, key) = match read_key(rest) {
            Ok(key) => ("", key),
            Err(_) => {
                let (options, key) = split_unquoted(rest, char::is_whitespace);
                (options, read_key(key).map_err(|_| "it has no public key after the name")?)
            }
        };
        let principals = principals.trim_matches('"').to_owned();
        let mut signer =
            Self { principals, key: fingerprint(&key), valid_after: None, valid_before: None };
        let mut applies = true;
        while !options.is_empty() {
            let (option, rest) = split_unquoted(options, |it| it == ',');
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            let value = value.trim_matches('"');
            let time = || {
                parse_time(value, local_zone).ok_or(format!(
                    "{} is not a time such as 20260315 or 202603151030Z",
                    excerpt(value)
                ))
            };
            match &*name.to_ascii_lowercase() {
                "cert-authority" => applies = false,
                "namespaces" => applies &= is_in_list(NAMESPACE, value),
                "valid-after" => signer.valid_after = Some(time()?),
                "valid-before" => signer.valid_before = Some(time()?),
                _ => return Err(format!("{} is not an option", excerpt(name))),
            }
            options = rest;
        }
        Ok(applies.then_some(signer))
    }
}

/// The line that allows this key for `name`.
pub fn line_for(name: &str, key: &str) -> String {
    let quote = if name.contains([' ', '#']) { "\"" } else { "" };
    format!("{quote}{name}{quote} namespaces=\"{NAMESPACE}\" {key}")
}

/// Splits at the first separator that is not between double quotes.
fn split_unquoted(text: &str, is_separator: fn(char) -> bool) -> (&str, &str) {
    let mut is_quoted = false;
    let ends_field = |it: char| {
        is_quoted ^= it == '"';
        !is_quoted && is_separator(it)
    };
    text.split_once(ends_field).map_or((text, ""), |(field, rest)| (field, rest.trim_start()))
}

/// As in OpenSSH, `*` and `?` are wildcards, and a pattern that begins with `!` excludes.
fn is_in_list(name: &str, patterns: &str) -> bool {
    let matches = |pattern: &str| {
        let mut letters: Vec<_> = pattern.chars().collect();
        letters.dedup_by(|one, other| [*one, *other] == ['*'; 2]);
        let quoted = |it: char| if "[]".contains(it) { format!("[{it}]") } else { it.to_string() };
        Pattern::new(&letters.into_iter().map(quoted).collect::<String>())
            .is_ok_and(|it| it.matches(name))
    };
    let (excluded, included): (Vec<_>, Vec<_>) =
        patterns.split(',').partition(|it| it.starts_with('!'));
    included.into_iter().any(matches) && !excluded.into_iter().any(|it| matches(&it[1..]))
}

/// `YYYYMMDD`, perhaps with `HHMM` or `HHMMSS`, and with `Z` for UTC.
fn parse_time(text: &str, local_zone: fn() -> TimeZone) -> Option<Timestamp> {
    let digits = text.trim_end_matches(['Z', 'z', 'U', 'T', 'C']);
    let zone = if digits == text { local_zone() } else { TimeZone::UTC };
    let whole = [8, 12, 14].contains(&digits.len()).then(|| format!("{digits:0<14}"))?;
    let time = DateTime::strptime("%Y%m%d%H%M%S", whole).ok()?;
    Timestamp::from_ms(zone.to_timestamp(time).ok()?.as_millisecond())
}

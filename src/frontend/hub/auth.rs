//! Who may come in: from which pages, with which token, and under which name.

use std::{
    collections::HashMap,
    sync::{OnceLock, PoisonError, RwLock},
};

use axum::{
    body::Body,
    extract::Request,
    http::{HeaderMap, HeaderValue, Uri, header, request::Parts},
};

use super::{Hub, Owner, sign_in::Pass};
use crate::{
    client::remote::is_loopback,
    domain::{
        Grant, Name, Role,
        error::{Code, Error, Result},
        excerpt, hash,
    },
    engine::{
        ops::{Caller, Mode},
        store::random_hex,
    },
    frontend::view::command_line,
};

/// Grants, by their tokens' digests.
#[derive(Default)]
pub struct Gate {
    looked_up: RwLock<HashMap<String, Grant>>,
    owners: OnceLock<(String, Grant)>,
}

/// A request that has been let in.
pub struct Call {
    pub grant: Grant,
    pub head: Parts,
    pub body: Body,
    /// The query, less `agent`.
    pub query: Vec<(String, String)>,
}

impl Hub {
    /// A hub on loopback has no other name of its own, so a page that gives it one has rebound it.
    pub(super) fn check_origin(&self, headers: &HeaderMap) -> Result<()> {
        let is_allowed = |origin: &str| {
            let Some(authority) =
                origin.parse::<Uri>().ok().and_then(|uri| uri.into_parts().authority)
            else {
                return false;
            };
            let is_own = headers.get(header::HOST).is_some_and(|host| {
                host.as_bytes().eq_ignore_ascii_case(authority.as_str().as_bytes())
            });
            (is_own && (is_loopback(authority.host()) || !self.settings.address.ip().is_loopback()))
                || self
                    .settings
                    .origins
                    .iter()
                    .any(|allowed| allowed.trim_end_matches('/').eq_ignore_ascii_case(origin))
        };
        if headers
            .get_all(header::ORIGIN)
            .iter()
            .all(|origin| origin.to_str().is_ok_and(is_allowed))
        {
            return Ok(());
        }
        Err(Error::new(
            Code::Forbidden,
            "a page of another origin may not call this hub",
            "If it is yours, name it with serve --allow-origin.",
        ))
    }

    /// `is_checked_later` is for a write whose own transaction will see if the token was revoked.
    pub(super) async fn admit(&self, request: Request, is_checked_later: bool) -> Result<Call> {
        let (head, body) = request.into_parts();
        let mut query: Vec<(String, String)> =
            form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes())
                .into_owned()
                .collect();
        let is_rehearsal = query.iter().any(|(name, _)| name == "mode");
        let grant = self
            .grant_for(head.headers.get(header::AUTHORIZATION), is_checked_later && !is_rehearsal)
            .await?;
        query
            .extract_if(.., |(name, _)| name == "agent")
            .try_for_each(|(_, agent)| grant.require_name(&agent))?;
        Ok(Call { grant, head, body, query })
    }

    /// Makes the owner's token, if the hub has an owner, and a ticket for it.
    pub(super) fn owners_ticket(&self) -> Result<Option<String>> {
        let Some(Owner { agent, role }) = &self.settings.owner else { return Ok(None) };
        let (id, token, location) =
            (Name::trusted("owner"), random_hex::<32>()?, &self.settings.location);
        let grant = Grant { id: id.clone(), agent: agent.clone(), role: *role };
        self.gate.owners.get_or_init(|| (hash::sha256(token.as_bytes()), grant));
        let store_options = Some(if location.is_default {
            String::new()
        } else {
            command_line::store_options(location)
        });
        Ok(Some(self.tickets.issue(id, Pass { token, store_options })?.ticket))
    }

    /// A write can fail before its transaction, and a revoked token must then hear only that it is.
    pub(super) async fn unless_revoked(
        &self,
        authorization: Option<&HeaderValue>,
        error: Error,
    ) -> Error {
        match self.grant_for(authorization, false).await {
            Err(revoked) if revoked.code == Code::Unauthorized => revoked,
            _ => error,
        }
    }

    async fn grant_for(
        &self,
        authorization: Option<&HeaderValue>,
        may_recall: bool,
    ) -> Result<Grant> {
        let digest = hash::sha256(bearer(authorization)?.as_bytes());
        if let Some((_, grant)) = self.gate.owners.get().filter(|(own, _)| *own == digest) {
            return Ok(grant.clone());
        }
        let known = self
            .gate
            .looked_up
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&digest)
            .cloned();
        if let Some(grant) = known.filter(|grant| may_recall && !self.tail.is_revoked(&grant.id)) {
            return Ok(grant);
        }
        let wanted = digest.clone();
        let found =
            self.readers.run(move |client| client.service(false)?.grant_of(&wanted)).await?;
        let mut grants = self.gate.looked_up.write().unwrap_or_else(PoisonError::into_inner);
        match found.clone() {
            Some(grant) => grants.insert(digest, grant),
            None => grants.remove(&digest),
        };
        found.ok_or_else(unknown_token)
    }
}

impl Call {
    /// How a write is to be made, from the query and the `Idempotency-Key` header.
    pub fn caller(&self) -> Result<Caller> {
        let key = self
            .head
            .headers
            .get("idempotency-key")
            .map(|key| String::from_utf8_lossy(key.as_bytes()).parse());
        let key = key.transpose().map_err(|error: Error| error.about("Idempotency-Key"))?;
        let mut caller = Caller {
            may_force: self.grant.role.covers(Role::Admin),
            ..Caller::new(self.grant.agent.clone(), key)
        };
        for (name, value) in &self.query {
            let about = |error: Error| error.about(name);
            match &**name {
                "key" => caller.key = Some(value.parse().map_err(about)?),
                "mode" => caller.mode = value.parse::<Mode>().map_err(about)?,
                "inferred" => caller.inferred.push(value.clone()),
                "local_option" => caller.local_options.push(value.clone()),
                _ => return Err(unknown_parameter(name)),
            }
        }
        Ok(caller)
    }

    /// Takes a parameter out of the query. An empty one counts as left out.
    pub fn take<T: std::str::FromStr<Err = Error>>(&mut self, name: &str) -> Result<Option<T>> {
        let value = self
            .query
            .extract_if(.., |(found, _)| found == name)
            .last()
            .filter(|(_, value)| !value.is_empty());
        value.map(|(_, value)| value.parse().map_err(|error: Error| error.about(name))).transpose()
    }
}

/// The secret in an `Authorization` header.
pub fn bearer(authorization: Option<&HeaderValue>) -> Result<&str> {
    let given = authorization.and_then(|value| value.to_str().ok()?.split_once(' '));
    let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    given.map(|(_, secret)| secret.trim()).ok_or_else(|| {
        let hint = "Send the header Authorization: Bearer TOKEN.";
        Error::new(Code::Unauthorized, "this hub needs a token", hint)
    })
}

pub fn unknown_token() -> Error {
    Error::new(
        Code::Unauthorized,
        "this hub does not know the token, or it has been revoked",
        "Ask the hub's admin for a new one.",
    )
}

/// A misspelt `key` or `mode` would otherwise be lost in silence.
fn unknown_parameter(name: &str) -> Error {
    let hint = "The parameters are in protocol/schemas/openapi.json.";
    Error::new(Code::Usage, format!("this route has no parameter {}", excerpt(name)), hint)
}
